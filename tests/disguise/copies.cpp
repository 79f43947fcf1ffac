// Notes the images that copies and blits touch, for the ownership check.
#include "ownership.h"

namespace disguise {
namespace {

void note_layers(VkCommandBuffer cmd, VkImage image, const VkImageSubresourceLayers& layers) {
  note(cmd, {image, {layers.aspectMask, layers.mipLevel, 1, layers.baseArrayLayer, layers.layerCount}});
}

void note_one(VkCommandBuffer cmd, VkImage image, uint32_t count, const auto* regions) {
  for (const auto& region : items(regions, count)) note_layers(cmd, image, region.imageSubresource);
}

void note_both(VkCommandBuffer cmd, VkImage from, VkImage to, uint32_t count, const auto* regions) {
  for (const auto& region : items(regions, count)) {
    note_layers(cmd, from, region.srcSubresource);
    note_layers(cmd, to, region.dstSubresource);
  }
}

void vkCmdCopyImageToBuffer(VkCommandBuffer cmd, VkImage image, VkImageLayout layout, VkBuffer buffer, uint32_t count,
                            const VkBufferImageCopy* regions) {
  note_one(cmd, image, count, regions);
  next.vkCmdCopyImageToBuffer(cmd, image, layout, buffer, count, regions);
}

void vkCmdCopyImageToBuffer2(VkCommandBuffer cmd, const VkCopyImageToBufferInfo2* info) {
  note_one(cmd, info->srcImage, info->regionCount, info->pRegions);
  next.vkCmdCopyImageToBuffer2(cmd, info);
}

void vkCmdCopyBufferToImage(VkCommandBuffer cmd, VkBuffer buffer, VkImage image, VkImageLayout layout, uint32_t count,
                            const VkBufferImageCopy* regions) {
  note_one(cmd, image, count, regions);
  next.vkCmdCopyBufferToImage(cmd, buffer, image, layout, count, regions);
}

void vkCmdCopyBufferToImage2(VkCommandBuffer cmd, const VkCopyBufferToImageInfo2* info) {
  note_one(cmd, info->dstImage, info->regionCount, info->pRegions);
  next.vkCmdCopyBufferToImage2(cmd, info);
}

void vkCmdCopyImage(VkCommandBuffer cmd, VkImage from, VkImageLayout from_layout, VkImage to, VkImageLayout to_layout,
                    uint32_t count, const VkImageCopy* regions) {
  note_both(cmd, from, to, count, regions);
  next.vkCmdCopyImage(cmd, from, from_layout, to, to_layout, count, regions);
}

void vkCmdCopyImage2(VkCommandBuffer cmd, const VkCopyImageInfo2* info) {
  note_both(cmd, info->srcImage, info->dstImage, info->regionCount, info->pRegions);
  next.vkCmdCopyImage2(cmd, info);
}

void vkCmdBlitImage(VkCommandBuffer cmd, VkImage from, VkImageLayout from_layout, VkImage to, VkImageLayout to_layout,
                    uint32_t count, const VkImageBlit* regions, VkFilter filter) {
  note_both(cmd, from, to, count, regions);
  next.vkCmdBlitImage(cmd, from, from_layout, to, to_layout, count, regions, filter);
}

void vkCmdBlitImage2(VkCommandBuffer cmd, const VkBlitImageInfo2* info) {
  note_both(cmd, info->srcImage, info->dstImage, info->regionCount, info->pRegions);
  next.vkCmdBlitImage2(cmd, info);
}

}  // namespace

Hooks copy_hooks() {
  return {HOOK(vkCmdCopyImageToBuffer),  HOOK(vkCmdCopyImageToBuffer2), HOOK(vkCmdCopyBufferToImage),
          HOOK(vkCmdCopyBufferToImage2), HOOK(vkCmdCopyImage),          HOOK(vkCmdCopyImage2),
          HOOK(vkCmdBlitImage),          HOOK(vkCmdBlitImage2)};
}

}  // namespace disguise
