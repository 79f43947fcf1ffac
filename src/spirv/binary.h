#pragma once

#include <optional>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace gpuwhy::spirv {

using Id = uint32_t;

constexpr size_t header_words = 5;

// Operands past the end read as 0, which is never an id, and an unknown id gives OpNop. So code that follows a damaged
// module finds nothing, and needs no check at each step.
struct Instruction {
  spv::Op op = spv::Op::OpNop;
  std::span<const uint32_t> operands;  // with the result's type and id, where it has them

  uint32_t operator[](size_t index) const { return index < operands.size() ? operands[index] : 0; }

  template <class Enum>
  [[nodiscard]] Enum as(size_t index) const {
    return static_cast<Enum>((*this)[index]);
  }

  [[nodiscard]] std::span<const uint32_t> from(size_t index) const {
    return operands.subspan(std::min(index, operands.size()));
  }

  [[nodiscard]] std::string_view string_at(size_t index) const;
};

// A module split into instructions.
class Binary {
 public:
  static Result<Binary> parse(ByteView bytes);

  // Not copyable, since the instructions point into the words.
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  Binary(Binary&&) = default;
  Binary& operator=(Binary&&) = default;
  ~Binary() = default;

  [[nodiscard]] std::span<const uint32_t> words() const { return words_; }
  [[nodiscard]] std::span<const Instruction> instructions() const { return instructions_; }
  [[nodiscard]] Instruction definition(Id id) const;
  // The value of an OpConstant that fits in 32 bits.
  [[nodiscard]] std::optional<uint32_t> constant(Id id) const;

 private:
  Binary() = default;

  std::vector<uint32_t> words_;
  std::vector<Instruction> instructions_;
  std::unordered_map<Id, Instruction> definitions_;  // not an array, since a damaged header can claim any bound
};

// The error for a module that cannot be read.
std::unexpected<Error> damaged(std::string_view cause);

}  // namespace gpuwhy::spirv
