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
};

struct Invocation {
  const ops::Operation* operation;
  Json arguments;
  bool json;
};

struct Help {
  std::string text;
};

using Command = std::variant<Invocation, const Extra*, Help>;

// `words` are without the program's name.
Result<Command> parse_command_line(std::vector<std::string> words, std::span<const Extra> extras);

}  // namespace gpuwhy::cli
