#pragma once

#include "launch/control_file.h"
#include "launch/process_tree.h"

namespace gpuwhy::launch {

struct WatchOptions {
  std::vector<std::string> command;
  std::optional<Path> cwd;
  std::vector<std::string> environment;  // NAME=VALUE, on top of ours
  bool gl = false;
  bool precise = false;
  std::optional<uint64_t> capture_from;  // a frame
  bool stdout_to_stderr = false;
  Path folder;  // exists, is empty and is absolute
};

struct WatchSetup {
  Command command;
  MappedControl control;  // of the rolling capture, if there is one
};

// How to start a program under the flight recorder.
Result<WatchSetup> set_up_watch(const WatchOptions& options);

}  // namespace gpuwhy::launch
