#pragma once

#include <sys/types.h>

#include <optional>

#include "base/child.h"
#include "base/file.h"
#include "launch/environment.h"

namespace gpuwhy::launch {

struct Command {
  std::vector<std::string> arguments;  // the first is the program, which is looked up in the environment's PATH
  Environment environment;
  std::optional<Path> cwd;
  bool stdout_to_stderr = false;
  std::optional<Path> log;     // takes both of its streams
  std::optional<int> channel;  // a descriptor that it gets as both 3 and 4
};

// Nothing if there is no such process, and 0 if it has no parent.
std::optional<pid_t> parent_of(pid_t process);

// A running program and every process that descends from it.
//
// A process group would not do: the program would lose the terminal, and daemons leave their group. So a keeper process
// stands between us and the program, and adopts its orphans. The tree is exactly the keeper's descendants, and the
// keeper ends them when its socket to us closes, which happens even if we are killed.
class ProcessTree {
 public:
  static Result<ProcessTree> start(const Command& command);

  ProcessTree(ProcessTree&& other) noexcept;
  ProcessTree& operator=(ProcessTree&&) = delete;
  // Sends SIGTERM to all that still run, and SIGKILL after a grace. Returns when they are gone.
  ~ProcessTree();

  // Waits for news, for at most this long.
  void wait(int milliseconds);
  // Lets the processes run on after this is destroyed.
  void release();

  [[nodiscard]] pid_t first() const { return first_; }
  [[nodiscard]] bool running() const { return running_; }
  // Set once the first process has ended. If it ended cleanly, as a wrapper does, a later orphan's failure replaces it.
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

 private:
  ProcessTree(pid_t keeper, int socket) : keeper_(keeper), socket_(socket) {}

  pid_t keeper_;
  pid_t first_ = 0;
  int socket_;
  bool running_ = true;
  std::optional<Ending> ending_;
};

}  // namespace gpuwhy::launch
