#include "poison.h"

#include <algorithm>

#include "memory.h"
#include "profile.h"
#include "table.h"

namespace disguise {
namespace {

bool is_ycbcr(VkFormat format) {
  return (format >= VK_FORMAT_G8B8G8R8_422_UNORM && format <= VK_FORMAT_G16_B16_R16_3PLANE_444_UNORM) ||
         (format >= VK_FORMAT_G8_B8R8_2PLANE_444_UNORM && format <= VK_FORMAT_G16_B16R16_2PLANE_444_UNORM);
}

// Lavapipe's rasteriser runs behind its queue, and only a barrier waits for it.
void drain(VkCommandBuffer cmd) {
  const VkMemoryBarrier everything{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  next.vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                            &everything, 0, nullptr, 0, nullptr);
}

// Lavapipe gives the layout of tiled images too. Its `size` is not that of one subresource, but its pitches are.
void for_each_byte_range(const Image& image, const VkImageSubresourceRange& range, const auto& visit) {
  for (uint32_t mip = range.baseMipLevel; mip < range.baseMipLevel + range.levelCount; ++mip) {
    for (uint32_t layer = range.baseArrayLayer; layer < range.baseArrayLayer + range.layerCount; ++layer) {
      const VkImageSubresource which{range.aspectMask & -range.aspectMask, mip, layer};
      VkSubresourceLayout layout{};
      next.vkGetImageSubresourceLayout(image.device, image.handle, &which, &layout);
      const bool volume = image.info.imageType == VK_IMAGE_TYPE_3D;
      visit(layout.offset, volume ? layout.depthPitch * image.extent(mip).depth : layout.arrayPitch);
    }
  }
}

}  // namespace

void poison(VkCommandBuffer cmd, const Image& image, VkImageSubresourceRange range) {
  range = image.resolve(range);
  range.aspectMask &= aspects_of(image.info.format);
  if (is_ycbcr(image.info.format) || range.aspectMask == 0 || range.levelCount == 0 || range.layerCount == 0) return;
  drain(cmd);
  if (is_compressed(image.info.format)) {
    for_each_byte_range(image, range, [&](VkDeviceSize offset, VkDeviceSize size) {
      next.vkCmdFillBuffer(cmd, image.bytes, offset, size, profile().poison_byte * 0x01010101U);
    });
  } else if (range.aspectMask == VK_IMAGE_ASPECT_COLOR_BIT) {
    next.vkCmdClearColorImage(cmd, image.handle, VK_IMAGE_LAYOUT_GENERAL, &profile().poison_color, 1, &range);
  } else {
    const VkClearDepthStencilValue value{profile().poison_depth, profile().poison_byte};
    next.vkCmdClearDepthStencilImage(cmd, image.handle, VK_IMAGE_LAYOUT_GENERAL, &value, 1, &range);
  }
  drain(cmd);
}

// An empty pass that clears is the only clear that takes a rectangle and is deaf to conditional rendering.
void poison(VkCommandBuffer cmd, const Patch& patch) {
  const VkFormat format = all<View>().at(patch.view).format;
  const VkImageAspectFlags aspects = patch.aspects & aspects_of(format);
  if (aspects == 0 || is_ycbcr(format)) return;
  const bool color = aspects == VK_IMAGE_ASPECT_COLOR_BIT;
  const VkRenderingAttachmentInfo attachment{
      .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
      .imageView = patch.view,
      .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
      .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
      .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
      .clearValue = color ? VkClearValue{.color = profile().poison_color}
                          : VkClearValue{.depthStencil = {profile().poison_depth, profile().poison_byte}}};
  const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                             .renderArea = patch.area,
                             .layerCount = patch.view_mask != 0 ? 1 : patch.layers,
                             .viewMask = patch.view_mask,
                             .colorAttachmentCount = color ? 1U : 0U,
                             .pColorAttachments = &attachment,
                             .pDepthAttachment = aspects & VK_IMAGE_ASPECT_DEPTH_BIT ? &attachment : nullptr,
                             .pStencilAttachment = aspects & VK_IMAGE_ASPECT_STENCIL_BIT ? &attachment : nullptr};
  drain(cmd);
  next.vkCmdBeginRendering(cmd, &info);
  next.vkCmdEndRendering(cmd);
  drain(cmd);
}

void poison_on_host(const Image& image, VkImageSubresourceRange range) {
  // Depth and stencil share their bytes.
  if (image.memory == nullptr || is_ycbcr(image.info.format) || range.aspectMask != aspects_of(image.info.format))
    return;
  const std::span<uint8_t> bytes = all<Memory>().at(image.memory).bytes.subspan(image.offset);
  for_each_byte_range(image, image.resolve(range), [&](VkDeviceSize offset, VkDeviceSize size) {
    std::ranges::fill(bytes.subspan(offset, size), profile().poison_byte);
  });
}

}  // namespace disguise
