#pragma once

#include <span>
#include <variant>

#include "ops/operation.h"

namespace gpuwhy::cli {

// A command of this front alone, which is no operation.
struct Extra {
  std::string_view name;
  std::string_view summary;  // empty to keep it out of the help
  Result<void> (*run)();
  // In place of `run`, for another tool's command line, which is not ours to parse. It gives the exit status.
  Result<int> (*run_with)(const std::vector<std::string>& words) = nullptr;
};

struct Invocation {
  const ops::Operation* operation;
  Json arguments;
  bool json;
};

struct Foreign {
  const Extra* extra;
  std::vector<std::string> words;
};

struct Help {
  std::string text;
};

using Command = std::variant<Invocation, const Extra*, Foreign, Help>;

// `words` are without the program's name.
Result<Command> parse_command_line(std::vector<std::string> words, std::span<const Extra> extras);

struct ForeignOption {
  std::string_view names;  // such as "-p,--parse"
  std::string_view key;
  std::string_view value;  // empty for a flag
  std::string_view help;
};

// Gives each option's text, or true for a flag, under its key.
Result<std::variant<Json, Help>> parse_foreign(std::string_view name, std::string_view summary,
                                               std::span<const ForeignOption> options, std::vector<std::string> words);

}  // namespace gpuwhy::cli
