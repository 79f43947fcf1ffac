#pragma once

// The ways in which a capture's calls are put before the layer. Each needs a process of its own.

#include <set>

#include "validate/listener.h"

namespace gpuwhy::validate {

// Records each of the program's primary command buffers into one of its own, and submits none.
Result<void> record_apart(const Job& job, File& log);
// Records all into one, with a barrier only where the program waited. The layer then sees a race between two submits
// as it sees one between two commands.
Result<void> record_together(const Job& job, File& log);
// Replays, but for the events in `left_out`.
Result<void> execute(const Job& job, const std::set<capture::EventId>& left_out, File& log);

}  // namespace gpuwhy::validate
