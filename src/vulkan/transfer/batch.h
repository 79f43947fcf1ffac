#pragma once

#include "vulkan/state/image.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::vulkan {

// A command buffer of our own that is filled, run to its end, and filled again.
class Batch {
 public:
  explicit Batch(const Gpu& gpu) : gpu_(gpu), owner_(gpu), scratch_(gpu) {}

  Result<void> create();
  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  // Begins recording if need be. A failure to begin shows in run().
  VkCommandBuffer commands();
  // Submits what was recorded, if anything, and waits for it.
  Result<void> run();
  // For objects that are needed until the next run() has ended.
  Owner& scratch() { return scratch_; }

  // Everything before is finished and visible to everything after, the host included.
  void barrier();
  // Moves subresources from their tracked layouts, and tracks the new one.
  void transition(Image& image, const VkImageSubresourceRange& range, VkImageLayout layout);
  // The same for a whole image, with a layout for each subresource. Those that are UNDEFINED stay as they are.
  void transition(Image& image, std::span<const VkImageLayout> layouts);

 private:
  void transition(Image& image, const VkImageSubresourceRange& range,
                  const std::function<VkImageLayout(const Subresource&)>& wanted);
  friend class BorrowedLayout;

  const Gpu& gpu_;
  Owner owner_;
  Owner scratch_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  bool recording_ = false;
  VkResult begun_ = VK_SUCCESS;
};

// Holds one mip level of one layer, with all its aspects, in a layout for as long as it lives.
class BorrowedLayout {
 public:
  BorrowedLayout(Batch& batch, Image& image, const Subresource& subresource, VkImageLayout layout);
  BorrowedLayout(const BorrowedLayout&) = delete;
  BorrowedLayout& operator=(const BorrowedLayout&) = delete;
  ~BorrowedLayout();

 private:
  Batch& batch_;
  Image& image_;
  VkImageSubresourceRange range_;
  std::vector<std::pair<VkImageAspectFlagBits, VkImageLayout>> before_;
};

}  // namespace gpuwhy::vulkan
