#pragma once

#include "base/child.h"
#include "crash/model.h"
#include "watch/live_record.h"

namespace gpuwhy::watch {

// What the watchdog saw of the program. All of it is unknown for a record that outlived the watchdog.
struct Witnessed {
  std::optional<Ending> ending;
  double stuck_seconds = 0;
  bool timed_out = false;
  bool interrupted = false;
  bool was_paused = false;
};

// How much a record has to say of its process's end, for choosing among several.
enum class Evidence : uint8_t { none, work_in_flight, cpu_crash, gpu_fault, device_lost };
Evidence evidence_in(const LiveRecord& record, const std::optional<Ending>& ending);

// The signal that ended a program, also where a shell turned it into a status. 0 for none.
int signal_of(const Ending& ending, bool through_shell);

// `record` is null if the program had no device at the time.
crash::Crash diagnose(const LiveRecord* record, const Witnessed& witnessed);

}  // namespace gpuwhy::watch
