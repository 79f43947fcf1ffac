#pragma once

// A timing capture: a .gpuwhy file with no events, and with the tables of capture/timing_views.h.

#include "capture/capture.h"
#include "timing/model.h"

namespace gpuwhy::timing {

// Streams, so it needs the same memory for any number of frames.
class FileWriter {
 public:
  static Result<FileWriter> create(const Path& path, const Path& shown);

  Result<void> add(uint32_t device, const Frame& frame);
  // Drops the frames of the device that follow that many.
  Result<void> keep_first(uint32_t device, uint64_t count);
  // `summary` is what `info` gives. Its `devices[]` are those that the frames name.
  Result<void> finish(const Json& summary);

 private:
  explicit FileWriter(capture::Database database) : database_(std::move(database)) {}

  Result<int64_t> string_id(const std::string& text);

  capture::Database database_;
  std::unordered_map<std::string, int64_t> strings_;
  int64_t last_string_ = 0;
  int64_t last_frame_ = 0;
};

class FileReader {
 public:
  using Visit = std::function<Result<void>(Frame)>;

  static Result<bool> is_timing(const capture::Capture& capture);
  static Result<FileReader> open(const capture::Capture& capture);

  // Its `devices` is an array of objects.
  [[nodiscard]] const Json& summary() const { return summary_; }
  Result<void> each_frame(uint32_t device, const Visit& visit) const;
  // That frame, after at most `earlier` of those before it.
  [[nodiscard]] Result<std::vector<Frame>> frames_up_to(uint32_t device, int64_t id, int64_t earlier) const;

 private:
  FileReader(capture::Database database, Json summary) : database_(std::move(database)), summary_(std::move(summary)) {}

  Result<void> read(std::string_view clause, capture::Database::Values values, const Visit& visit) const;

  capture::Database database_;
  Json summary_;
};

}  // namespace gpuwhy::timing
