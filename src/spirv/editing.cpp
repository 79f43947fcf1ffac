#include "spirv/editing.h"

#include <algorithm>
#include <array>
#include <spirv-tools/libspirv.hpp>

#include "spirv/variables.h"

namespace gpuwhy::spirv {
namespace {

spvtools::MessageConsumer first_line_into(std::string& cause, bool with_place) {
  return [&cause, with_place](spv_message_level_t, const char*, const spv_position_t& at, const char* message) {
    const std::string_view lines = message;
    cause = with_place ? std::format("line {}: ", at.line + 1) : "";
    cause += lines.substr(0, lines.find('\n'));
  };
}

}  // namespace

uint32_t version_of(ByteView code) {
  return code.size() >= 8 && load<uint32_t>(code.data()) == spv::MagicNumber ? load<uint32_t>(&code[4]) : 0x10000;
}

Result<Bytes> assemble(std::string_view text, uint32_t version) {
  std::string cause = "the assembler gave no reason";
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  tools.SetMessageConsumer(first_line_into(cause, true));
  std::vector<uint32_t> words;
  if (!tools.Assemble(text.data(), text.size(), &words)) return std::unexpected(Error{cause});
  words.at(1) = version;
  return as_bytes(words);
}

std::optional<std::string> fault_in(ByteView code, uint32_t minor) {
  // Up to Vulkan 1.1, an extension may have allowed SPIR-V 1.4.
  constexpr std::array environments{SPV_ENV_VULKAN_1_1_SPIRV_1_4, SPV_ENV_VULKAN_1_1_SPIRV_1_4, SPV_ENV_VULKAN_1_2,
                                    SPV_ENV_VULKAN_1_3, SPV_ENV_VULKAN_1_4};
  std::string cause = "the validator gave no reason";
  spvtools::SpirvTools tools(environments[std::min<size_t>(minor, environments.size() - 1)]);
  tools.SetMessageConsumer(first_line_into(cause, false));
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  std::vector<uint32_t> words(divide_up(code.size(), 4));
  std::ranges::copy(code, reinterpret_cast<uint8_t*>(words.data()));
  return tools.Validate(words.data(), words.size(), options) ? std::nullopt : std::optional(cause);
}

std::optional<Bytes> with_entry_point(const Binary& binary, std::string_view stage, std::string_view name) {
  std::vector<const Instruction*> entries;
  for (const Instruction& one : binary.instructions()) {
    if (one.op != spv::Op::OpEntryPoint || stage_name(one.as<spv::ExecutionModel>(0)) != stage) continue;
    if (one.string_at(2) == name) return as_bytes(binary.words());
    entries.push_back(&one);
  }
  if (entries.size() != 1) return std::nullopt;

  std::vector words(binary.words().begin(), binary.words().begin() + header_words);
  for (const Instruction& one : binary.instructions()) {
    std::vector operands(one.operands.begin(), one.operands.end());
    if (&one == entries[0]) {
      const std::span<const uint32_t> variables = one.from(2 + one.string_at(2).size() / 4 + 1);
      operands = string_words(name);
      operands.insert(operands.begin(), {one[0], one[1]});
      operands.insert(operands.end(), variables.begin(), variables.end());
    }
    append(words, one.op, operands);
  }
  return as_bytes(words);
}

bool precedes_types(spv::Op op) {
  using spv::Op;
  constexpr std::array early{Op::OpCapability,
                             Op::OpExtension,
                             Op::OpExtInstImport,
                             Op::OpMemoryModel,
                             Op::OpEntryPoint,
                             Op::OpExecutionMode,
                             Op::OpExecutionModeId,
                             Op::OpString,
                             Op::OpSourceExtension,
                             Op::OpSource,
                             Op::OpSourceContinued,
                             Op::OpName,
                             Op::OpMemberName,
                             Op::OpModuleProcessed,
                             Op::OpDecorate,
                             Op::OpMemberDecorate,
                             Op::OpDecorationGroup,
                             Op::OpGroupDecorate,
                             Op::OpGroupMemberDecorate,
                             Op::OpDecorateId,
                             Op::OpDecorateString,
                             Op::OpMemberDecorateString};
  return std::ranges::contains(early, op);
}

bool is_of_set(const Binary& binary, const Instruction& instruction, std::string_view set) {
  return instruction.op == spv::Op::OpExtInst && binary.definition(instruction[2]).string_at(1).starts_with(set);
}

void append(std::vector<uint32_t>& words, spv::Op op, std::span<const uint32_t> operands) {
  words.push_back(static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift | std::to_underlying(op));
  words.insert(words.end(), operands.begin(), operands.end());
}

std::vector<uint32_t> string_words(std::string_view text) {
  std::vector<uint32_t> words(text.size() / 4 + 1);
  text.copy(reinterpret_cast<char*>(words.data()), text.size());
  return words;
}

Bytes as_bytes(std::span<const uint32_t> words) {
  const auto* first = reinterpret_cast<const uint8_t*>(words.data());
  return {first, first + words.size_bytes()};
}

}  // namespace gpuwhy::spirv
