#pragma once

#include "live/monitor.h"
#include "live/watched.h"

namespace gpuwhy::live {

struct HitchOptions {
  double ms = 0;
  uint64_t first_frame = 0;
  uint64_t most_captures = 1;
};

struct SessionOptions {
  std::vector<std::string> command;
  std::optional<Path> cwd;
  std::vector<std::string> environment;  // NAME=VALUE, on top of ours
  bool gl = false;
  bool stdout_to_stderr = false;
  bool holds_output = false;  // the program's, until it has ended
  MonitorOptions monitor;
  std::optional<Path> recording;
  // Captures are NAME.frame-N.gpuwhy beside it, but for the first with `first_capture`.
  Path capture_name;
  std::optional<Path> first_capture;
  std::optional<HitchOptions> hitch;
  std::optional<uint64_t> frames;
  std::optional<double> seconds;
  Tell tell;
};

// Runs a program under the timer. With `recording`, finish() gives that file's summary.
Result<std::unique_ptr<Watched>> start_session(SessionOptions options);

}  // namespace gpuwhy::live
