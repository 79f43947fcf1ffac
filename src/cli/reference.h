#pragma once

#include "cli/command_line.h"

namespace gpuwhy::cli {

// The table of operations, and `view`, which is no tool for an agent.
const ops::Operations& verbs();

// A parameter's help, with its choices.
std::string help_of(const ops::Param& param);
// docs/commands.md.
std::string reference();
// The same in roff, for `man`.
std::string manual_page(std::span<const Extra> extras);

}  // namespace gpuwhy::cli
