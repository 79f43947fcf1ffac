#pragma once

// Finds the thread of a dispatch that stores to one texel or one byte.

#include "probe/site.h"
#include "probe/subjects.h"

namespace gpuwhy::probe {

struct FoundThread {
  Thread thread{};
  Subject subject;
  interpreter::Outcome outcome;  // of the runner's last run
  size_t store = 0;
};

// The last of the stores that reaches the target. The outcome must be that of the host's last run.
std::optional<size_t> store_to(const Site& target, const interpreter::Outcome& outcome, const WorkHost& host);

// It guesses from how the first threads' stores move with their ids, and then tries threads in order, up to a limit.
// Nothing if none of those stores there.
Result<std::optional<FoundThread>> find_thread(ShaderRunner& runner, const Site& target);

}  // namespace gpuwhy::probe
