#pragma once

#include "base/json.h"
#include "flight/layout.h"

namespace gpuwhy::watch {

// The report's `system`, which names neither the machine nor its user.
Json describe_system();
// Its `driver`, `gpu` and `breadcrumbs`.
Json describe_device(const flight::Facts& facts);

enum class ProcessState : uint8_t { running, paused, gone };
struct ProcessFacts {
  ProcessState state = ProcessState::gone;
  uint64_t processor_ticks = 0;
};
ProcessFacts look_at_process(int process);

}  // namespace gpuwhy::watch
