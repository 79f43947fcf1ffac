#pragma once

// How `gpuwhy trigger` reaches the gpuwhy that waits with `--on-demand`: a local socket named after the latter's
// process. To connect is to ask for the capture, and the answer comes when it has been written or has failed. Each end
// deals only with its own user, or with root.

#include <sys/types.h>

#include <functional>
#include <optional>
#include <vector>

#include "base/result.h"

namespace gpuwhy::launch {

class DemandListener {
 public:
  static Result<DemandListener> open();

  DemandListener(DemandListener&& other) noexcept;
  DemandListener& operator=(DemandListener&&) = delete;
  ~DemandListener();

  // Whether anyone has asked so far. Does not wait.
  bool was_asked();
  // Tells all who have asked.
  void answer(const Result<std::string>& outcome);

 private:
  explicit DemandListener(int socket) : socket_(socket) {}

  int socket_;
  std::vector<int> askers_;
};

// Asks, and waits for the answer. `process` is the listener's own, or any that descends from it. `progress` is told
// once if the wait is long.
Result<std::string> demand_capture(pid_t process, std::optional<double> timeout_seconds,
                                   const std::function<void(std::string_view)>& progress);

}  // namespace gpuwhy::launch
