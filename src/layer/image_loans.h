#pragma once

#include "layer/device.h"
#include "vulkan/transfer/transfer.h"

namespace gpuwhy::layer {

// We read on one queue, and an exclusive image that another family owns loses its contents if it is touched there. So
// it is handed to our family for the reads, and then handed back. A transfer that the program has only begun is
// finished first and begun anew afterwards, so the program's own acquire still finds its release.
class ImageLoans {
 public:
  using Reads = std::function<Result<void>()>;

  ImageLoans(Device& device, vulkan::Transfer& transfer) : device_(device), transfer_(transfer) {}

  // False, with nothing read, if a queue that this takes is busy or waiting.
  Result<bool> borrow(const vulkan::Image& image, const Reads& reads);
  // Until this is called, our caller has all queues locked, as it does for the snapshot.
  void lock_queues_from_now_on() { must_lock_ = true; }

 private:
  struct Helper {
    explicit Helper(const vulkan::Gpu& on) : gpu(on), batch(gpu) {}
    vulkan::Gpu gpu;
    vulkan::Batch batch;
  };
  struct Step {
    uint32_t family;
    VkImageMemoryBarrier barrier;
  };
  struct Plan;

  [[nodiscard]] Plan plan_for(const vulkan::Image& image) const;
  Result<vulkan::Batch*> batch_on(Queue& queue);
  Result<void> run(std::span<const std::vector<Step>> phases, const std::map<uint32_t, Queue*>& queues);

  Device& device_;
  vulkan::Transfer& transfer_;
  std::map<const Queue*, Helper> helpers_;
  bool must_lock_ = false;
};

}  // namespace gpuwhy::layer
