#pragma once

#include <deque>
#include <map>

#include "base/wire.h"
#include "recorder/commands.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::recorder {

struct TimelinePoint {
  uint64_t semaphore;
  uint64_t value;
};

// One element of a submit call.
struct Submitted {
  std::vector<VkCommandBuffer> commands;
  std::vector<TimelinePoint> waits;
  std::vector<TimelinePoint> signals;
};

// The batches in flight. Each gets a slot of the record, and a last command buffer of ours that writes the slot's
// crumb.
class Queues {
 public:
  struct Slot {
    uint32_t index = 0;
    VkCommandBuffer tail = VK_NULL_HANDLE;
    std::vector<std::shared_ptr<const Recording>> recordings;
    std::vector<TimelinePoint> signals;
  };

  explicit Queues(Device& device);

  void create(const VkDeviceCreateInfo& info, std::span<const VkQueueFamilyProperties> families);
  [[nodiscard]] bool takes_marks(uint32_t family) const { return pools_.contains(family); }
  [[nodiscard]] std::vector<VkQueue> handles() const;

  // Gives the command buffer to add to the batch, or null if it goes unwatched.
  VkCommandBuffer watch(VkQueue handle, Submitted batch);
  // The driver has refused the last batches that were watched.
  void take_back(VkQueue handle, size_t batches);
  void label(VkQueue handle, vulkan::CallRef call);
  void reached(TimelinePoint point) const;

 private:
  struct Queue {
    uint32_t family = 0;
    uint32_t index = 0;
    VkQueueFlags flags = 0;
    std::vector<std::string> own_labels;
    std::vector<std::string> command_labels;
    std::deque<Slot*> in_flight;
    std::vector<Slot*> free_slots;  // its own, as nothing would order two queues' writes to one crumb
  };

  void retire();
  void release(Queue& queue, Slot& slot);
  Slot* take_slot(Queue& queue);
  VkCommandBuffer tail_of(Slot& slot, uint32_t family);
  void clear_crumbs(const Recording& recording) const;
  flight::Offset describe(VkQueue handle, const Queue& queue, const Slot& slot, const Submitted& batch);

  Device& device_;
  vulkan::Owner owner_;
  std::map<uint32_t, VkCommandPool> pools_;  // by family
  std::mutex mutex_;                         // guards all below
  std::map<VkQueue, Queue> queues_;
  std::deque<Slot> slots_;
  WireWriter details_;
};

}  // namespace gpuwhy::recorder
