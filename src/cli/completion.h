#pragma once

// Scripts for shells, made from the table of operations.

#include "cli/command_line.h"

namespace gpuwhy::cli {

Result<std::string> completion_script(std::string_view shell, std::span<const Extra> extras);

}  // namespace gpuwhy::cli
