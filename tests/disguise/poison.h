// Overwrites texels whose contents Vulkan calls undefined. Lavapipe heeds neither layouts nor usage, so plain clears
// serve. YCbCr images are left alone.
#pragma once

#include "resources.h"

namespace disguise {

// A rectangle of some layers of an attachment.
struct Patch {
  VkImageView view{};
  VkImageAspectFlags aspects = 0;
  VkRect2D area{};
  uint32_t layers = 1;
  uint32_t view_mask = 0;  // in place of `layers`, unless 0
};

// Both are recorded outside a render pass.
void poison(VkCommandBuffer cmd, const Image& image, VkImageSubresourceRange range);
void poison(VkCommandBuffer cmd, const Patch& patch);

void poison_on_host(const Image& image, VkImageSubresourceRange range);

}  // namespace disguise
