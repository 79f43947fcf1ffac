#pragma once

// The recorder in one tab, as a command sees it.

#include "browser/session.h"

namespace gpuwhy::browser {

using Progress = std::function<void(std::string_view line)>;

class Tab {
 public:
  // `plan` is a capture to make from the page's start, or null.
  static Result<Tab> open(const Ask& ask, const std::string& url, const Json& plan);
  // By its id, or else the only one.
  static Result<Tab> find(const Ask& ask, std::optional<int64_t> id);

  [[nodiscard]] int64_t id() const { return id_; }
  // `id`, `url`, `recorder` (whether it is there), `webgpu`, `frames` and `submits`.
  Result<Json> describe();
  // Waits for the page to make a device, and calls the recorder in the frame or worker that has submitted most.
  Result<Json> call(std::string_view method, const Json& argument = nullptr, double seconds = 60);
  // What the last call has read back.
  Result<Bytes> offered(uint64_t size);
  // Waits for a capture that was planned, and writes it. With no limit, it gives up when the page makes no progress.
  Result<void> save_capture(const Path& file, std::optional<double> seconds, const Progress& progress);

 private:
  // Of the realm that has come furthest.
  struct Status {
    Json page;
    Json recorder;
    int64_t realm = 0;
  };

  Tab(Ask ask, int64_t id) : ask_(std::move(ask)), id_(id) {}

  Result<Status> status();
  Result<Status> await(const std::function<bool(Json& recorder)>& is_ready, std::optional<double> seconds,
                       const Progress& progress);
  Result<void> download(uint64_t size, bool of_capture, const std::function<Result<void>(ByteView)>& take);

  Ask ask_;
  int64_t id_;
  int64_t realm_ = 0;
};

}  // namespace gpuwhy::browser
