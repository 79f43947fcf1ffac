#pragma once

#include "base/file.h"
#include "base/json.h"

namespace gpuwhy::import {

// Makes a capture at `output` from the layer's journal. `shown` is the name that errors give the output, and `command`
// is how the program was started.
Result<void> import_journal(const Path& journal, const Path& output, const Path& shown, const Json& command);

}  // namespace gpuwhy::import
