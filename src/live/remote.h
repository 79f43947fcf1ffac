#pragma once

#include <sys/types.h>

#include "base/daemon.h"
#include "feed/layout.h"
#include "feed/questions.h"
#include "live/watched.h"

namespace gpuwhy::live {

// A program that another gpuwhy is timing.
class Remote {
 public:
  struct Contents {
    feed::Reply reply;
    Bytes bytes;
  };

  // `process` is that gpuwhy, or any that descends from it.
  static Result<Remote> find(pid_t process);

  // Of the last second, or of the next `ms` milliseconds.
  [[nodiscard]] Result<Json> statistics(uint32_t ms = 0) const;
  [[nodiscard]] Result<Contents> ask(const feed::Question& question) const;
  // Writes a capture that holds the program's objects, and nothing else.
  Result<void> save_objects(const Path& capture) const;

 private:
  Remote(pid_t process, Path folder) : process_(process), folder_(std::move(folder)) {}

  // The answer's file is ours while the lock lasts.
  [[nodiscard]] Result<Locks> put(const feed::Question& question) const;
  [[nodiscard]] std::unexpected<Error> gone() const;

  pid_t process_;
  Path folder_;
};

// Follows it for `seconds`, or until it ends.
Result<std::unique_ptr<Watched>> attach(pid_t process, std::optional<double> seconds, Tell tell);

}  // namespace gpuwhy::live
