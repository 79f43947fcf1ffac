#pragma once

#include <map>

#include "spirv/annotations.h"

namespace gpuwhy::spirv {

// The bytes given for each constant, by its number.
using Specialization = std::map<uint32_t, Bytes>;

// One entry point of a module, as a pipeline specialises it.
class Shader {
 public:
  // `stage` is spelled as in EntryPoint.
  static Result<Shader> load(ByteView code, std::string_view stage, std::string_view entry_point,
                             Specialization specialization);

  [[nodiscard]] const Binary& binary() const { return binary_; }
  [[nodiscard]] const Annotations& annotations() const { return annotations_; }
  [[nodiscard]] Id function() const { return function_; }
  // The value of an integer constant. Nothing for any other id, or for one that is computed in an unusual way.
  [[nodiscard]] std::optional<uint32_t> integer(Id id) const;
  // The bits of a scalar specialisation constant.
  [[nodiscard]] uint64_t bits_of(const Instruction& constant) const;

 private:
  Shader(Binary binary, Id function, Specialization specialization);

  [[nodiscard]] std::optional<uint32_t> evaluate(const Instruction& constant) const;

  Binary binary_;
  Annotations annotations_;
  Id function_;
  Specialization specialization_;
  std::unordered_map<Id, uint32_t> integers_;
};

}  // namespace gpuwhy::spirv
