#pragma once

#include "edit/replace.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

// Of one SHADER=SOURCE.
Result<edit::ReplacementRequest> replacement_request_in(const std::string& text);
// Those that `replace` asks for, compiled. None if it is not given.
Result<edit::Replacements> replacements_in(const Args& args);
// The capture that `file` names, with those in place.
Result<capture::Capture> open_capture(const Args& args);

}  // namespace gpuwhy::ops
