#pragma once

// pixtool's command line: options of its own, then verbs that run from left to right, each with its arguments.

#include <map>
#include <optional>
#include <vector>

#include "base/result.h"

namespace gpuwhy::cli::pixtool {

struct Step {
  std::string verb;  // empty for the options before the first
  std::string argument;
  std::multimap<std::string, std::string, std::less<>> flags;  // without their hyphens, and in lower case

  [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
  [[nodiscard]] std::vector<std::string> all(std::string_view flag) const;
  [[nodiscard]] std::optional<std::string> last(std::string_view flag) const;
  // Of a flag whose value is N, which the parser has checked.
  [[nodiscard]] std::optional<int64_t> number(std::string_view flag) const;
};

struct Chain {
  Step options;
  std::vector<Step> steps;
  std::string help;  // if that was asked for, and then there are no steps
};

// Refuses all that is known to be wrong or impossible before anything has run.
Result<Chain> parse_chain(const std::vector<std::string>& words);

// As a Windows program splits its command line.
std::vector<std::string> split_command_line(std::string_view line);

}  // namespace gpuwhy::cli::pixtool
