#pragma once

#include <functional>

#include "crash/model.h"
#include "launch/process_tree.h"

namespace gpuwhy::watch {

inline constexpr int hang_status = 124;

struct WatchRequest {
  launch::Command command;  // with the recorder enabled, and told of `folder`
  Path folder;
  double hang_seconds = 0;
  std::function<void(std::string_view)> progress;
  // Called at most once. The program is dead by then, unless it has lost its device and runs on.
  std::function<Result<void>(crash::Crash)> report;
};

// Runs the program to its end, or to a hang. Gives the status that a shell would.
Result<int> run_watched(const WatchRequest& request);

// From the folder of a watch that was itself ended.
Result<crash::Crash> read_recording(const Path& folder);

}  // namespace gpuwhy::watch
