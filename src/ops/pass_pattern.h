#pragma once

#include "capture/capture.h"

namespace gpuwhy::ops {

// The ids of the passes in whose name or path an ECMAScript regular expression is found. Fails if there is none.
Result<std::vector<int64_t>> passes_matching(const capture::Capture& capture, const std::string& pattern);

}  // namespace gpuwhy::ops
