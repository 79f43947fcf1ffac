#pragma once

// Keeps what has been imported, so that only the first command on an export pays for reading it.

#include <chrono>

#include "import/exports/source.h"

namespace gpuwhy::import {

// The capture of an export, from the user's cache. It is keyed by the export's bytes and by this very program, so
// neither a changed file nor a new version of gpuwhy meets an old import.
Result<capture::Capture> open_export(const ExportSource& source);

// Writes a capture at `draft`, in a folder that is its own until it returns.
using MakeCapture = std::function<Result<void>(const Path& draft)>;
// Any other capture that is worth keeping. `name` must change with all that it is made from. Use is noted in the file's
// time.
Result<capture::Capture> cached_capture(std::string_view name, const MakeCapture& make,
                                        std::chrono::seconds time_between_touches = {});

}  // namespace gpuwhy::import
