#pragma once

// Runs each question in a process of its own. Operations fork, which a process with threads cannot do safely, so one
// process is set aside before the server starts any, and that one forks for each job.

#include <functional>
#include <memory>

#include "base/file.h"
#include "base/json.h"

namespace gpuwhy::web {

struct Reply {
  std::string json;
  std::string bytes;  // such as a picture
};

// Gets each line of progress, and an empty one now and then. It gives false once nobody waits for the answer.
using Listen = std::function<bool(std::string_view line)>;

class Jobs {
 public:
  // `scratch` is an empty folder that lasts as long as the job.
  using Work = std::function<Result<Reply>(const Json& job, const Path& scratch,
                                           const std::function<void(std::string_view)>& progress)>;

  // Call this before starting threads. `folder` must be private, and is removed if this process is killed.
  static Result<std::unique_ptr<Jobs>> start(const Path& folder, const Work& work);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  // From any thread. A job that nobody waits for is ended.
  [[nodiscard]] Result<Reply> run(const Json& job, const Listen& listen) const;

 private:
  Jobs(Path socket, int process) : socket_(std::move(socket)), process_(process) {}

  Path socket_;
  int process_;
};

}  // namespace gpuwhy::web
