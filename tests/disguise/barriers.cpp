// A transition from UNDEFINED poisons the image.
#include "ownership.h"
#include "poison.h"
#include "table.h"

namespace disguise {
namespace {

// Equal layouts mean no transition, even when both are UNDEFINED.
bool discards(const auto& change) {
  return change.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED && change.newLayout != VK_IMAGE_LAYOUT_UNDEFINED;
}

// With maintenance9, the layers of such an image's barrier are some of its slices, which a clear cannot pick out.
bool may_name_slices(const Image& image, const VkImageSubresourceRange& range) {
  return (image.info.flags & VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT) &&
         (range.baseArrayLayer != 0 || range.layerCount < image.extent(range.baseMipLevel).depth);
}

void after_barriers(VkCommandBuffer cmd, uint32_t count, const auto* barriers) {
  for (const auto& barrier : items(barriers, count)) {
    const VkImageSubresourceRange& range = barrier.subresourceRange;
    note(cmd, {barrier.image, range, discards(barrier), barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex});
    const Image& image = all<Image>().at(barrier.image);
    if (discards(barrier) && !may_name_slices(image, range)) poison(cmd, image, range);
  }
}

void vkCmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags before, VkPipelineStageFlags after,
                          VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier* memory,
                          uint32_t buffer_count, const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                          const VkImageMemoryBarrier* images) {
  next.vkCmdPipelineBarrier(cmd, before, after, flags, memory_count, memory, buffer_count, buffers, image_count,
                            images);
  after_barriers(cmd, image_count, images);
}

void vkCmdPipelineBarrier2(VkCommandBuffer cmd, const VkDependencyInfo* info) {
  next.vkCmdPipelineBarrier2(cmd, info);
  after_barriers(cmd, info->imageMemoryBarrierCount, info->pImageMemoryBarriers);
}

void vkCmdWaitEvents(VkCommandBuffer cmd, uint32_t count, const VkEvent* events, VkPipelineStageFlags before,
                     VkPipelineStageFlags after, uint32_t memory_count, const VkMemoryBarrier* memory,
                     uint32_t buffer_count, const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                     const VkImageMemoryBarrier* images) {
  next.vkCmdWaitEvents(cmd, count, events, before, after, memory_count, memory, buffer_count, buffers, image_count,
                       images);
  after_barriers(cmd, image_count, images);
}

void vkCmdWaitEvents2(VkCommandBuffer cmd, uint32_t count, const VkEvent* events, const VkDependencyInfo* infos) {
  next.vkCmdWaitEvents2(cmd, count, events, infos);
  for (const VkDependencyInfo& info : items(infos, count))
    after_barriers(cmd, info.imageMemoryBarrierCount, info.pImageMemoryBarriers);
}

VkResult vkTransitionImageLayout(VkDevice device, uint32_t count, const VkHostImageLayoutTransitionInfo* changes) {
  for (const VkHostImageLayoutTransitionInfo& change : items(changes, count)) {
    const Image& image = all<Image>().at(change.image);
    if (discards(change) && !may_name_slices(image, change.subresourceRange))
      poison_on_host(image, change.subresourceRange);
  }
  return next.vkTransitionImageLayout(device, count, changes);
}

}  // namespace

Hooks barrier_hooks() {
  return {HOOK(vkCmdPipelineBarrier), HOOK(vkCmdPipelineBarrier2), HOOK(vkCmdWaitEvents), HOOK(vkCmdWaitEvents2),
          HOOK(vkTransitionImageLayout)};
}

}  // namespace disguise
