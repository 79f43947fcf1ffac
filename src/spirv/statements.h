#pragma once

// A shader's statements, and the shader with one of them taken out, for measuring what each costs.
//
// To take one out, each of its calculations and image reads becomes the sum of its operands. So the statements that
// feed it stay alive, and those that it feeds cannot be folded to constants. Whatever decides an index, a check of
// bounds or the end of a loop is left as it is, since the shader must neither fault nor hang.

#include <unordered_set>

#include "spirv/shader.h"

namespace gpuwhy::spirv {

struct Statement {
  std::vector<size_t> instructions;  // those that can be taken out, by their place in the module
  bool is_partial = false;           // others of its calculations cannot
  bool steers = false;               // a branch depends on it, so other code may run more or less without it
  bool samples = false;
};

class Statements {
 public:
  // Each is a line of source. In code with no lines, it is a run of instructions within one block.
  explicit Statements(const Shader& shader);

  // In the order of the code.
  [[nodiscard]] const std::vector<Statement>& all() const { return all_; }
  // Lines with calculations of which none can be taken out.
  [[nodiscard]] const std::vector<size_t>& fixed() const { return fixed_; }
  [[nodiscard]] std::vector<uint32_t> without(size_t statement) const;

 private:
  struct Shape {
    Id scalar = 0;  // 0 if it is no scalar or vector of numbers
    uint32_t count = 1;
  };

  [[nodiscard]] Shape shape_of(Id type) const;
  [[nodiscard]] std::vector<Id> live_operands(const Instruction& instruction) const;
  [[nodiscard]] bool is_calculation(const Instruction& instruction) const;
  void write_stand_in(const Instruction& instruction, std::vector<uint32_t>& out) const;
  void gather(const std::unordered_set<Id>& pinned, const std::unordered_set<Id>& steering);

  const Binary& binary_;
  std::vector<Statement> all_;
  std::vector<size_t> fixed_;
};

}  // namespace gpuwhy::spirv
