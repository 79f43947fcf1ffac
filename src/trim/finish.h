#pragma once

#include "trim/timeline.h"

namespace gpuwhy::trim {

// Makes a capture of the journal, with what `original` says of the kept events and of itself. `file` holds the
// original's call stacks. `note` is for `info`, and `shown` is the name that errors give the output.
struct Finishing {
  const capture::Capture& original;
  Path file;
  std::vector<EventRun> events;
  std::string note;
  Path shown;
};
Result<void> finish(const Finishing& job, const Path& journal, const Path& output);

}  // namespace gpuwhy::trim
