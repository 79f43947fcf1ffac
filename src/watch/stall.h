#pragma once

#include <map>

#include "watch/live_record.h"

namespace gpuwhy::watch {

// Finds how long one device has been stuck. Only time for which the program was free to run counts.
class StallClock {
 public:
  explicit StallClock(double limit_seconds) : limit_(limit_seconds) {}

  // With a record that has just been refreshed. Gives 0 for a device that is idle or getting on. The host
  // is not stuck in a wait while the process's time on the processor grows.
  double stuck_seconds(const LiveRecord& record, double elapsed_seconds, uint64_t processor_ticks);

 private:
  struct Queue {
    uint64_t head = 0;  // the first batch that has not finished
    std::pair<size_t, size_t> position{};
    bool working = false;
    double since = 0;
  };

  void look_closely(const LiveRecord& record);

  double limit_;
  double clock_ = 0;
  double last_look_ = 0;
  std::map<uint64_t, Queue> queues_;
  double last_progress_ = 0;  // of any queue
  std::array<uint64_t, 3> host_state_{};
  double host_since_ = 0;
  uint64_t host_ticks_ = 0;  // at that time
};

}  // namespace gpuwhy::watch
