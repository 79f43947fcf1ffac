#pragma once

// WebGPU Inspector's captures: .wgpuc, and the JSON and NDJSON before it. Our own recorder writes the same container,
// with more in it.

#include "base/file.h"

namespace gpuwhy::import {

bool is_wgpuc(std::string_view head);

// Its memory grows by a few bytes for each command and object, and not with their contents. `shown` are names for
// errors.
Result<void> import_wgpuc(const Path& input, const std::string& shown_input, const Path& output,
                          const Path& shown_output);

}  // namespace gpuwhy::import
