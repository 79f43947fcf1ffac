#include "vulkan/transfer/usage.h"

#include "image/format.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {

VkImageUsageFlags widened(VkImageUsageFlags usage, VkSampleCountFlagBits samples, Reach reach) {
  usage &= ~VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
  usage |= samples != VK_SAMPLE_COUNT_1_BIT ? VK_IMAGE_USAGE_SAMPLED_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  if (reach == Reach::read_and_write) usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  return usage;
}

VkBufferCreateInfo widened(VkBufferCreateInfo info, Reach reach, Arena& arena) {
  const VkBufferUsageFlags extra =
      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | (reach == Reach::read_and_write ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : 0);
  info.usage |= extra;
  if (void* wide = copy_chain_to(info.pNext, VK_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS_2_CREATE_INFO, arena)) {
    static_cast<VkBufferUsageFlags2CreateInfo*>(wide)->usage |= extra;
  }
  return info;
}

VkImageCreateInfo widened(VkImageCreateInfo info, Reach reach, Arena& arena) {
  // Samples are restored by drawing. An image that lacks this usage cannot be in any framebuffer.
  VkImageUsageFlags drawn = 0;
  if (info.samples != VK_SAMPLE_COUNT_1_BIT && reach == Reach::read_and_write) {
    drawn = image::format_aspects(info.format) == VK_IMAGE_ASPECT_COLOR_BIT
                ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
                : VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
  }
  info.usage = widened(info.usage, info.samples, reach) | drawn;
  if (void* stencil = copy_chain_to(info.pNext, VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO, arena)) {
    VkImageUsageFlags& usage = static_cast<VkImageStencilUsageCreateInfo*>(stencil)->stencilUsage;
    usage = widened(usage, info.samples, reach) | drawn;
  }
  return info;
}

VkFramebufferCreateInfo widened(VkFramebufferCreateInfo info, const PassLayout& pass, Reach reach, Arena& arena) {
  auto* imageless = static_cast<VkFramebufferAttachmentsCreateInfo*>(
      copy_chain_to(info.pNext, VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO, arena));
  if (imageless == nullptr) return info;
  const std::span images = arena.copy(items(imageless->pAttachmentImageInfos, imageless->attachmentImageInfoCount));
  for (size_t index = 0; index < std::min(images.size(), pass.attachments.size()); ++index) {
    images[index].usage = widened(images[index].usage, pass.attachments[index].samples, reach);
  }
  imageless->pAttachmentImageInfos = images.data();
  return info;
}

}  // namespace gpuwhy::vulkan
