#pragma once

// What a module that the user has written needs before it can take another's place.

#include "spirv/binary.h"

namespace gpuwhy::spirv {

// Versions are as a module's header has them.
inline constexpr uint32_t version_1_4 = 0x10400;
uint32_t version_of(ByteView code);

// From the text that disassemble() gives. The error is the assembler's message alone.
Result<Bytes> assemble(std::string_view text, uint32_t version);
// Why Vulkan 1.`minor` would not take the module, if it would not. Optional features are taken to be on.
std::optional<std::string> fault_in(ByteView code, uint32_t minor);
// Gives this name to the stage's entry point, unless one has it already. Nothing unless there is just one to choose.
std::optional<Bytes> with_entry_point(const Binary& binary, std::string_view stage, std::string_view name);

// Whether it is an extended instruction of a set whose name starts so.
bool is_of_set(const Binary& binary, const Instruction& instruction, std::string_view set);
// Whether a module must have this instruction before its first type.
bool precedes_types(spv::Op op);
void append(std::vector<uint32_t>& words, spv::Op op, std::span<const uint32_t> operands);
std::vector<uint32_t> string_words(std::string_view text);
Bytes as_bytes(std::span<const uint32_t> words);

}  // namespace gpuwhy::spirv
