#pragma once

#include "driver.h"

namespace disguise {

// Of one mip level of one layer.
struct Owner {
  uint32_t family = VK_QUEUE_FAMILY_IGNORED;
  uint32_t released_to = VK_QUEUE_FAMILY_IGNORED;
};

struct Image {
  using Handle = VkImage;
  VkDevice device{};
  VkImage handle{};
  VkImageCreateInfo info{};  // without its pointers
  VkSwapchainKHR swapchain{};
  VkDeviceMemory memory{};  // null for swapchain and disjoint images
  VkDeviceSize offset = 0;
  VkBuffer bytes{};           // over a compressed image's memory, since such an image cannot be cleared
  std::vector<Owner> owners;  // by layer, then mip; empty where ownership does not matter

  [[nodiscard]] VkExtent3D extent(uint32_t mip) const;
  // With true counts in place of "remaining", and within the image.
  [[nodiscard]] VkImageSubresourceRange resolve(VkImageSubresourceRange range) const;
};

struct View {
  using Handle = VkImageView;
  VkImage image{};
  VkFormat format{};
  VkImageSubresourceRange range{};
};

VkImageAspectFlags aspects_of(VkFormat format);
bool is_compressed(VkFormat format);

}  // namespace disguise
