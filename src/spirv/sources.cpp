#include "spirv/sources.h"

#include <ranges>
#include <set>

#include "base/text.h"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <algorithm>

namespace gpuwhy::spirv {
namespace {

// An OpExtInst's own operands follow its type, result, set and number.
constexpr size_t first_argument = 4;

bool is_debug_info(const Binary& binary, const Instruction& instruction, uint32_t number) {
  return instruction.op == spv::Op::OpExtInst && instruction[3] == number &&
         binary.definition(instruction[2]).string_at(1).starts_with("NonSemantic.Shader.DebugInfo.");
}

std::string_view string_of(const Binary& binary, Id id) {
  const Instruction instruction = binary.definition(id);
  return instruction.op == spv::Op::OpString ? instruction.string_at(1) : std::string_view();
}

// SPIR-V 1.0 has no OpModuleProcessed, so glslang writes its options as comments, and then resets the line number.
void strip_preamble(std::string& text) {
  std::string_view rest = text;
  while (rest.starts_with("// OpModuleProcessed") && rest.contains('\n')) rest.remove_prefix(rest.find('\n') + 1);
  constexpr std::string_view reset = "#line 1\n";
  if (rest.size() != text.size() && rest.starts_with(reset)) text.erase(0, text.size() - rest.size() + reset.size());
}

std::vector<Source> every_mention(const Binary& binary) {
  std::vector<Source> sources;
  const auto start = [&](Id file, std::string_view text) {
    sources.push_back({.file = std::string(string_of(binary, file)), .text = std::string(text)});
  };
  const auto extend = [&](std::string_view text) {
    if (!sources.empty()) sources.back().text += text;
  };
  for (const Instruction& instruction : binary.instructions()) {
    if (instruction.op == spv::Op::OpSource) {
      start(instruction[2], instruction.string_at(3));
    } else if (instruction.op == spv::Op::OpSourceContinued) {
      extend(instruction.string_at(0));
    } else if (is_debug_info(binary, instruction, NonSemanticShaderDebugInfo100DebugSource)) {
      start(instruction[first_argument], string_of(binary, instruction[first_argument + 1]));
    } else if (is_debug_info(binary, instruction, NonSemanticShaderDebugInfo100DebugSourceContinued)) {
      extend(string_of(binary, instruction[first_argument]));
    }
  }
  return sources;
}

}  // namespace

std::string source_language(const Binary& binary) {
  for (const Instruction& instruction : binary.instructions()) {
    uint32_t language = 0;
    if (instruction.op == spv::Op::OpSource) {
      language = instruction[0];
    } else if (is_debug_info(binary, instruction, NonSemanticShaderDebugInfo100DebugCompilationUnit)) {
      language = binary.constant(instruction[first_argument + 3]).value_or(0);
    }
    if (language != 0) return spv::SourceLanguageToString(static_cast<spv::SourceLanguage>(language));
  }
  return {};
}

std::vector<Source> embedded_sources(const Binary& binary) {
  // A compiler may name a file in both kinds of instruction, and give its text in either or both.
  std::vector<Source> sources;
  for (Source& source : every_mention(binary)) {
    strip_preamble(source.text);
    if (source.file.empty() && source.text.empty()) continue;
    const auto same = std::ranges::find_if(sources, [&](const Source& known) {
      return known.file == source.file && (known.text.empty() || source.text.empty() || known.text == source.text);
    });
    if (same == sources.end()) {
      sources.push_back(std::move(source));
    } else if (same->text.empty()) {
      same->text = std::move(source.text);
    }
  }
  return sources;
}

std::map<uint32_t, std::string> numbered_lines(std::string_view text) {
  std::map<uint32_t, std::string> lines;
  std::set<uint32_t> ambiguous;
  uint32_t number = 1;
  for (const auto piece : std::views::split(text, '\n')) {
    std::string_view line(piece);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (constexpr std::string_view directive = "#line "; trimmed(line).starts_with(directive)) {
      const std::string_view rest = trimmed(trimmed(line).substr(directive.size()));
      number = parse_number<uint32_t>(rest.substr(0, rest.find(' '))).value_or(number + 1);
      continue;
    }
    if (!lines.emplace(number, line).second) ambiguous.insert(number);
    ++number;
  }
  for (const uint32_t twice : ambiguous) lines.erase(twice);
  return lines;
}

}  // namespace gpuwhy::spirv
