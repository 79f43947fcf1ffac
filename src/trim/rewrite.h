#pragma once

// Writes the journal that the layer would have, had the program done only what is selected.
//
// Secondary command buffers are inlined and suspended renderings joined, as at replay. A pass that is cut becomes a
// piece, as in seeking, and all that is open at the end is closed.

#include "trim/timeline.h"

namespace gpuwhy::trim {

struct Rewritten {
  std::vector<EventRun> events;
  bool has_results = true;  // not if replaying it may repeat a crash
};

// The first event of a range that holds this one, and before which play can pause.
Result<EventId> possible_start(replay::Replayer& replayer, EventId first);

// Contents and results come from the replay, which it leaves anywhere.
Result<Rewritten> write_journal(replay::Replayer& replayer, const Selection& selection, const Path& journal);

}  // namespace gpuwhy::trim
