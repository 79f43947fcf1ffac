#pragma once

#include "vulkan/transfer/transfer.h"

namespace gpuwhy::vulkan {

// Of the plain image through which one sample of a multisampled one is read or written.
inline VkImageCreateInfo stand_in_info(const Image& multisampled) {
  const VkImageUsageFlags attachment = multisampled.aspects == VK_IMAGE_ASPECT_COLOR_BIT
                                           ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
                                           : VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = multisampled.info.format,
          .extent = multisampled.info.extent,
          .mipLevels = 1,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .usage = attachment | VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                   VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

}  // namespace gpuwhy::vulkan
