#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuwhy {

// Runs `work` in a forked copy of this process and brings back its text or its error. A crash, an exit or a timeout
// becomes an error that starts with `what`, such as "the replay". The text may hold any bytes.
//
// The child dies with this process, and runs no destructors or exit handlers of what it inherited. Only the calling
// thread exists in it, so call this before starting others. Under an InterruptGuard, Ctrl-C ends the child and gives
// the guard's error.
Result<std::string> run_in_child(const std::function<Result<std::string>()>& work, std::string_view what,
                                 std::optional<double> timeout_seconds = std::nullopt);

// How a process ended.
struct Ending {
  int status = 0;  // what it passed to exit
  int signal = 0;  // or what ended it

  static Ending from_wait_status(int wait_status);
  [[nodiscard]] bool clean() const { return status == 0 && signal == 0; }
  // "exited with status 3", "was ended by SIGSEGV (Segmentation fault)"
  [[nodiscard]] std::string describe() const;
};

// Undoes an inherited order to ignore SIGCHLD, under which the system discards how children ended.
void keep_child_statuses();

}  // namespace gpuwhy
