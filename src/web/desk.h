#pragma once

// Answers the page: from a job, or from what is kept of each file. It knows nothing of HTTP.

#include <mutex>

#include "web/event_index.h"
#include "web/questions.h"

namespace gpuwhy::web {

class Desk {
 public:
  Desk(std::vector<Path> files, const Jobs& jobs) : files_(std::move(files)), jobs_(jobs), kept_(files_.size()) {}

  [[nodiscard]] bool offers(std::string_view verb, size_t file) const;
  // Changes when any of the files does.
  [[nodiscard]] std::string version() const;
  // From any thread.
  Result<Reply> ask(const std::string& verb, size_t file, const Json& arguments, const Listen& listen);

 private:
  struct Kept {
    std::mutex mutex;
    std::string identity;  // of the file that the rest is from
    std::optional<EventIndex> index;
    std::string profile;  // empty until the index has times
  };

  // With the mutex held.
  Result<EventIndex*> index_of(size_t file);
  Result<Reply> times(size_t file, Json arguments, const Listen& listen);

  std::vector<Path> files_;
  const Jobs& jobs_;
  std::vector<Kept> kept_;
};

}  // namespace gpuwhy::web
