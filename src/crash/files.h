#pragma once

#include "base/file.h"
#include "crash/model.h"

namespace gpuwhy::crash {

// Whether a file that starts so is a record of `watch` or an AMD dump.
bool is_crash_file(std::string_view head);
// Nothing if it is neither.
Result<std::optional<Crash>> read_crash_file(const File& file, std::string_view shown);

}  // namespace gpuwhy::crash
