#pragma once

// The two steps of `trim` that need a device. The second has a worker of its own, as a capture with device addresses
// cannot be replayed twice in one process.

#include "ops/operation.h"

namespace gpuwhy::ops {

// From the leanest to the surest. A range takes the first and the last.
inline constexpr auto trim_attempts = std::to_array<std::string_view>({"texels", "resources", "range"});

// Writes the journal of one attempt.
const Operation& trim_drafting();
// Replays the capture that was made of that.
const Operation& trim_checking();

}  // namespace gpuwhy::ops
