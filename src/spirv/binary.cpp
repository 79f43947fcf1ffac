#include "spirv/binary.h"

#include <bit>

namespace gpuwhy::spirv {
namespace {

struct Shape {
  bool has_result = false;
  bool has_type = false;
};

Shape shape_of(spv::Op op) {
  Shape shape;
  spv::HasResultAndType(op, &shape.has_result, &shape.has_type);
  return shape;
}

}  // namespace

std::unexpected<Error> damaged(std::string_view cause) {
  return fail("the shader's SPIR-V is damaged ({}); run the program under the validation layer, or capture it again",
              cause);
}

std::string_view Instruction::string_at(size_t index) const {
  const auto rest = from(index);
  const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  return text.substr(0, text.find('\0'));
}

Result<Binary> Binary::parse(ByteView bytes) {
  if (bytes.size() < header_words * 4 || bytes.size() % 4 != 0)
    return damaged(std::format("{} bytes are not a header and whole words", bytes.size()));

  Binary binary;
  std::vector<uint32_t>& words = binary.words_;
  words.resize(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] == std::byteswap(spv::MagicNumber))
    for (uint32_t& word : words) word = std::byteswap(word);
  if (words[0] != spv::MagicNumber) return damaged("it does not start with the magic number");

  for (size_t at = header_words; at < words.size();) {
    const size_t length = words[at] >> spv::WordCountShift;
    if (length == 0 || length > words.size() - at)
      return damaged(
          std::format("the instruction at word {} claims {} words, of {} left", at, length, words.size() - at));
    const Instruction instruction{.op = static_cast<spv::Op>(words[at] & spv::OpCodeMask),
                                  .operands = std::span(words).subspan(at + 1, length - 1)};

    // The disassembler names an array after both its operands, so types used as lengths would double the name each
    // time.
    if (instruction.op == spv::Op::OpTypeArray) {
      const Shape count = shape_of(binary.definition(instruction[2]).op);
      if (count.has_result && !count.has_type)
        return damaged(std::format("the array at word {} has a length that is not a value", at));
    }

    const Shape shape = shape_of(instruction.op);
    const Id result = shape.has_result ? instruction[shape.has_type ? 1 : 0] : 0;
    if (result != 0) binary.definitions_.emplace(result, instruction);
    binary.instructions_.push_back(instruction);
    at += length;
  }
  return binary;
}

Instruction Binary::definition(Id id) const {
  const auto found = definitions_.find(id);
  return found == definitions_.end() ? Instruction{} : found->second;
}

std::optional<uint32_t> Binary::constant(Id id) const {
  const Instruction instruction = definition(id);
  if (instruction.op != spv::Op::OpConstant || instruction[3] != 0) return std::nullopt;
  return instruction[2];
}

}  // namespace gpuwhy::spirv
