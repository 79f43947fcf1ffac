#pragma once

#include "timing/file.h"

namespace gpuwhy::timing {

// Writes all frames in the JSON form of the Trace Event Format, which Perfetto opens. Each device is a process, with a
// track for its frames, for each thread and for each queue. Gives the number of slices.
Result<uint64_t> write_perfetto(const FileReader& capture, const Path& output);

}  // namespace gpuwhy::timing
