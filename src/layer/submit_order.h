#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "vulkan/codec/schema.h"

namespace gpuwhy::layer {

struct Queue;

struct TimelineValue {
  vulkan::ObjectId semaphore;
  uint64_t value;
};

// One VkSubmitInfo.
struct SubmittedBatch {
  Queue* queue = nullptr;
  uint64_t submit = 0;  // among the capture's submit calls
  std::vector<vulkan::ObjectId> command_buffers;
  std::vector<TimelineValue> waits;
  std::vector<TimelineValue> signals;
  std::vector<vulkan::ObjectId> host_events;   // which it waits for, and the host has yet to set
  std::optional<vulkan::ObjectId> ends_frame;  // by VK_EXT_frame_boundary, with this image or with none
};

// Puts batches in an order in which they can run. A program may submit a wait before anything signals it; that batch,
// and those behind it on its queue, are held here until then. Binary semaphores need no care: their signal must come
// first.
class SubmitOrder {
 public:
  void add_timeline(vulkan::ObjectId semaphore, uint64_t value) { reached_[semaphore] = value; }
  // Another process may signal it from now on, so a wait for it holds nothing here.
  void share(vulkan::ObjectId semaphore) {
    if (reached_.erase(semaphore) > 0) awaited_shared_[semaphore] = 0;
  }
  void forget(vulkan::ObjectId semaphore) {
    reached_.erase(semaphore);
    awaited_shared_.erase(semaphore);
  }

  void add(SubmittedBatch batch) { held_.push_back(std::move(batch)); }
  void signal(TimelineValue signalled);
  void set_event(vulkan::ObjectId event);
  // Removes the batches that will now run without more help from the host.
  std::vector<SubmittedBatch> take_runnable();

  [[nodiscard]] bool holds_any() const { return !held_.empty(); }
  [[nodiscard]] bool holds(const Queue& queue) const;
  // The highest value of each shared timeline that a runnable batch waits for.
  [[nodiscard]] const std::unordered_map<vulkan::ObjectId, uint64_t>& awaited_shared() const { return awaited_shared_; }

 private:
  [[nodiscard]] bool can_run(const SubmittedBatch& batch) const;

  std::unordered_map<vulkan::ObjectId, uint64_t> reached_;  // what each timeline will reach without more help
  std::unordered_map<vulkan::ObjectId, uint64_t> awaited_shared_;
  std::list<SubmittedBatch> held_;
};

}  // namespace gpuwhy::layer
