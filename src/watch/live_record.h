#pragma once

// Reads a live record from outside. The program may be writing it or may have died halfway, so every field is checked.

#include <memory>
#include <optional>

#include "base/file.h"
#include "flight/layout.h"

namespace gpuwhy::watch {

struct TimelinePoint {
  uint64_t semaphore = 0;
  uint64_t value = 0;
};

struct LiveBatch {
  uint64_t number = 0;
  bool finished = false;
  flight::BatchDetails details;
  std::vector<flight::Offset> commands;
  std::vector<std::string> labels;
  std::vector<TimelinePoint> waits;
  std::vector<TimelinePoint> signals;
};

struct LiveCommands {
  flight::Commands head;
  std::vector<flight::Entry> entries;
  std::string text;
};

struct LiveObject : flight::Object {
  std::vector<flight::Stage> stage_list;
};

class LiveRecord {
 public:
  // Nothing if it is not such a record, or not yet.
  static std::optional<LiveRecord> open(File file);

  // Reads the facts, batches and crumbs again.
  void refresh();
  [[nodiscard]] const flight::Facts& facts() const { return facts_; }
  [[nodiscard]] flight::Crumb crumb(uint32_t index) const {
    return index < crumbs_.size() ? crumbs_[index] : flight::Crumb{};
  }
  // In the order of submission, with those that have finished since the program last submitted.
  [[nodiscard]] const std::vector<LiveBatch>& batches() const { return batches_; }

  [[nodiscard]] std::optional<LiveCommands> commands(flight::Offset block) const;
  // In the order of creation.
  [[nodiscard]] std::vector<LiveObject> objects() const;
  // Whether something that was read so far lay past the end of the file.
  [[nodiscard]] bool is_cut_off() const { return cut_off_; }
  // So that it outlives the machine, which a hung GPU may take with it.
  void flush_to_disk() const;

 private:
  explicit LiveRecord(File file) : file_(std::move(file)) {}

  template <class T>
  bool read(uint64_t at, std::span<T> into) const;
  [[nodiscard]] Bytes contents(flight::Offset block, flight::Block::Kind kind) const;

  File file_;
  flight::Facts facts_;
  std::vector<flight::Crumb> crumbs_;
  std::vector<LiveBatch> batches_;
  mutable bool cut_off_ = false;
};

}  // namespace gpuwhy::watch
