#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/control.h"
#include "launch/installation.h"

namespace gpuwhy::launch {

struct CaptureRequest {
  std::vector<std::string> command;
  std::optional<Path> cwd;
  std::vector<std::string> environment;  // NAME=VALUE, on top of ours
  journal::Trigger trigger;
  std::string label;  // the glob, where the trigger's cue is a label
  std::string end_label;
  std::function<bool()> demanded;  // asked again and again, where the trigger is on demand
  std::optional<std::string> gpu;  // part of the name of the only device that the program sees
  bool gl = false;                 // runs OpenGL over Zink
  bool callstacks = false;
  bool validate = false;
  bool keep_running = false;      // once the layer has finished or given up; a timeout or Ctrl-C still ends it
  bool stdout_to_stderr = false;  // keeps the program's output out of our JSON
  std::optional<Path> log;        // takes all of its output
  std::optional<double> timeout_seconds;
  Path folder;  // exists, is empty and is absolute

  // Gets one line, without a newline, when the wait looks as if it may never end. Each hint comes once.
  std::function<void(std::string_view hint)> progress;
  double hint_after_seconds = 5;
};

struct CaptureRun {
  Path journal;                    // inside the request's folder
  std::optional<Error> cut_short;  // why the journal is not complete, if it is not
  bool ended_cleanly = true;       // the program, as far as we saw
};

std::optional<Path> latest_journal(const Path& folder);

// Runs the program under the layer until the capture is complete, then ends it and everything that it started.
// Ctrl-C and SIGTERM do the same, and give an error. This forks, so call it before starting threads.
Result<CaptureRun> run_under_layer(const CaptureRequest& request,
                                   const Installation& installation = Installation::find());

}  // namespace gpuwhy::launch
