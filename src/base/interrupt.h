#pragma once

#include <array>
#include <csignal>

#include "base/result.h"

namespace gpuwhy {

// While one exists, Ctrl-C, SIGTERM and SIGHUP are noted and do not end this process, so that long work can return an
// error and have its temporary files removed. Guards may nest: the outer one sees what the inner one saw.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  // An error once a signal has come.
  static Result<void> check();

  struct Seen {
    int count = 0;
    int signal = 0;  // the last
    bool from_terminal = false;
  };
  static Seen seen();

 private:
  std::array<struct sigaction, 3> previous_actions_{};
  sigset_t previous_mask_{};
};

}  // namespace gpuwhy
