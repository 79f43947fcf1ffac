#pragma once

#include <map>
#include <set>

#include "crash/model.h"
#include "watch/live_record.h"

namespace gpuwhy::watch {

// All that one queue has in flight, with secondaries inlined, and how far the crumbs say that the GPU has got in it.
class QueueProgress {
 public:
  struct Item {
    const flight::Entry* entry;
    const LiveCommands* owner;
  };
  struct Buffer {
    const LiveBatch* batch;
    const LiveCommands* commands;  // null if the record lacks it
    size_t first;                  // of its items
    size_t end;
  };

  // One for each queue that has an unfinished batch. They point into the record's batches.
  static std::vector<QueueProgress> of_all(const LiveRecord& record);

  [[nodiscard]] const std::vector<const LiveBatch*>& batches() const { return batches_; }
  [[nodiscard]] const std::vector<Buffer>& buffers() const { return buffers_; }
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }
  [[nodiscard]] crash::Status status(size_t item) const;
  // Whether it is doing anything but waiting.
  [[nodiscard]] bool is_working() const;
  // Changes whenever a crumb does.
  [[nodiscard]] std::pair<size_t, size_t> position() const { return {begun_.value_or(SIZE_MAX), finished_}; }

 private:
  explicit QueueProgress(const LiveRecord& record) : record_(&record) {}

  const LiveCommands* commands_at(flight::Offset block);
  void add(const LiveCommands& commands, bool may_be_running, int depth);
  void find_work_in_progress();

  const LiveRecord* record_;
  std::map<flight::Offset, std::optional<LiveCommands>> read_;
  std::set<uint32_t> claimed_crumbs_;
  std::vector<const LiveBatch*> batches_;
  std::vector<Buffer> buffers_;
  std::vector<Item> items_;
  // All are places among the items. Those from `first_` up to `end_` are in progress.
  std::optional<size_t> begun_;
  size_t finished_ = 0;
  size_t first_ = 0;
  size_t end_ = 0;
};

}  // namespace gpuwhy::watch
