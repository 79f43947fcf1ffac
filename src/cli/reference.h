#pragma once

#include "ops/operation.h"

namespace gpuwhy::cli {

// A parameter's help, with its choices.
std::string help_of(const ops::Param& param);
// docs/commands.md.
std::string reference();

}  // namespace gpuwhy::cli
