#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "base/json.h"
#include "base/result.h"

namespace gpuwhy::mcp {

using Clock = std::chrono::steady_clock;

// Writes a value and a newline. False if the reader has gone.
bool write_line(int descriptor, const Json& value);

// Splits what arrives on a descriptor into lines.
class LineReader {
 public:
  static constexpr size_t longest_line = 16 << 20;

  explicit LineReader(int descriptor) : descriptor_(descriptor) {}

  // Reads once, so it waits only if nothing has arrived. A line that is too long is given without its end.
  std::vector<std::string> read();
  // -1 once all has been read, which poll() ignores.
  [[nodiscard]] int descriptor() const { return ended_ ? -1 : descriptor_; }

 private:
  int descriptor_;
  bool ended_ = false;
  std::string line_;
};

// Work in a forked child, which sends values back as it goes. Unlike run_in_child, it does not wait.
class Job {
 public:
  using Send = std::function<void(const Json&)>;

  // The child closes `not_inherited`, so that nothing that it starts can keep them open.
  static Result<std::unique_ptr<Job>> start(const std::function<void(const Send&)>& work,
                                            std::span<const int> not_inherited);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] int descriptor() const { return lines_.descriptor(); }
  // What has arrived. It never waits.
  std::vector<Json> receive();
  // Asks the child to stop, so that it can end a program that it started. It is killed if it does not.
  void stop();
  // How it ended, once it has and all that it sent has been received.
  [[nodiscard]] const std::optional<std::string>& ending() const { return ending_; }

 private:
  Job(int process, int pipe) : process_(process), pipe_(pipe), lines_(pipe) {}

  int process_;
  int pipe_;
  LineReader lines_;
  std::optional<Clock::time_point> kill_at_;
  std::optional<std::string> ending_;
};

}  // namespace gpuwhy::mcp
