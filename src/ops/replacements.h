#pragma once

#include "edit/replace.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

// Those that `replace` asks for, compiled. None if it is not given.
Result<edit::Replacements> replacements_in(const Args& args);
// The capture that `file` names, with those in place.
Result<capture::Capture> open_capture(const Args& args);

}  // namespace gpuwhy::ops
