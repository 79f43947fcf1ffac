#pragma once

// Runs jobs on a file in a process that stays warm for the next. It knows nothing of what the jobs are.
//
// Commands for one worker take turns. All of a user's workers share one memory budget: to make room for a new one, idle
// ones are ended and busy ones are waited for.

#include <functional>
#include <memory>

#include "base/file.h"

namespace gpuwhy::worker {

// What a job tells the process that runs it. Long work must call it now and then, or it is taken for a hang. An empty
// line is only a sign of life.
using Progress = std::function<void(std::string_view line)>;

// The state that a worker keeps between jobs.
class Service {
 public:
  virtual ~Service() = default;

  // `spare_bytes` is how much memory it may keep beyond what it cannot do without.
  virtual Result<std::string> run(std::string_view job, uint64_t spare_bytes, const Progress& progress) = 0;
  [[nodiscard]] virtual uint64_t spare_bytes_used() const = 0;
  // If not, the worker ends after the job.
  [[nodiscard]] virtual bool is_worth_keeping() const = 0;
};

struct Job {
  Path file;
  std::string variant;  // jobs share a worker only if this is equal too
  std::string request;
  uint64_t needed_bytes = 0;
  uint64_t wanted_spare_bytes = 0;
  uint64_t budget_bytes = 0;
  double hang_seconds = 0;
  std::function<std::unique_ptr<Service>()> start;  // runs in a new worker
};

// This may fork, so call it before starting threads.
Result<std::string> run(const Job& job, const Progress& progress);

// Ends the workers of one file, or all, and gives the file of each. A busy one is ended in the middle of its job.
Result<std::vector<Path>> close(const std::optional<Path>& file);

}  // namespace gpuwhy::worker
