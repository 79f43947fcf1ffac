#include "interpreter/module.h"

#include "spirv/module.h"

namespace gpuwhy::interpreter {
namespace {

// One for each instruction. A string may hold line breaks.
std::vector<std::string> split_instructions(std::string_view text) {
  while (text.starts_with(';') && text.contains('\n')) text.remove_prefix(text.find('\n') + 1);
  std::vector<std::string> lines(1);
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '\n') {
      lines.emplace_back();
    } else if (letter != ' ' || !lines.back().empty()) {
      lines.back() += letter;
    }
  }
  return lines;
}

}  // namespace

std::string Module::spelled(Id id) const {
  return (*this)[id].name.empty() ? "%" + std::to_string(id) : (*this)[id].name;
}

Place Module::place(const Code& at, bool with_instruction) const {
  Place found{.file = std::string(at.position.line != 0 ? at.position.file : ""),
              .line = at.position.line,
              .function = std::string(at.position.function),
              .index = at.index};
  if (!with_instruction) return found;
  std::call_once(disassembled, [&] {
    const std::span<const uint32_t> words = shader.binary().words();
    if (const auto text = spirv::disassemble({reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes()}))
      disassembly = split_instructions(*text);
  });
  found.instruction = at.index < disassembly.size() ? disassembly[at.index] : name_of(at.op);
  return found;
}

bool takes_derivatives(Op op) {
  return (op >= Op::OpDPdx && op <= Op::OpFwidthCoarse) || op == Op::OpImageSampleImplicitLod ||
         op == Op::OpImageSampleDrefImplicitLod || op == Op::OpImageSampleProjImplicitLod ||
         op == Op::OpImageSampleProjDrefImplicitLod || op == Op::OpImageQueryLod;
}

bool is_subgroup_operation(Op op) {
  return (op >= Op::OpGroupNonUniformElect && op <= Op::OpGroupNonUniformQuadSwap) || op == Op::OpSubgroupBallotKHR ||
         op == Op::OpSubgroupFirstInvocationKHR ||
         (op >= Op::OpSubgroupAllKHR && op <= Op::OpSubgroupReadInvocationKHR) ||
         op == Op::OpGroupNonUniformQuadAllKHR || op == Op::OpGroupNonUniformQuadAnyKHR;
}

bool is_atomic(Op op) {
  return (op >= Op::OpAtomicLoad && op <= Op::OpAtomicXor) || op == Op::OpAtomicFAddEXT || op == Op::OpAtomicFMinEXT ||
         op == Op::OpAtomicFMaxEXT;
}

std::string name_of(Op op) {
  const std::string_view name = spv::OpToString(op);
  return name == "Unknown" ? std::format("opcode {}", static_cast<uint32_t>(op)) : std::string(name);
}

}  // namespace gpuwhy::interpreter
