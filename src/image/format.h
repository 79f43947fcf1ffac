#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <string_view>

namespace gpuwhy::image {

// How a channel's bits become a number.
enum class Numeric : uint8_t { unorm, snorm, uscaled, sscaled, uint, sint, ufloat, sfloat, srgb, sfixed5 };

// One aspect of a format, as vkCmdCopyImageToBuffer lays it out.
struct AspectLayout {
  uint32_t block_bytes = 0;  // 0 if the format is unknown or lacks the aspect
  VkExtent3D block{1, 1, 1};
  uint32_t width_divisor = 1;  // above 1 for a subsampled plane
  uint32_t height_divisor = 1;
  Numeric numeric = Numeric::unorm;  // of the first channel
  bool compressed = false;
};

// `aspect` is a single bit: colour, depth, stencil or a plane.
AspectLayout aspect_layout(VkFormat format, VkImageAspectFlagBits aspect);

// The aspects that are copied one by one: planes for a multi-planar format, else colour, or depth and stencil.
// 0 for an unknown format.
VkImageAspectFlags format_aspects(VkFormat format);

// Such as "VK_FORMAT_R8G8B8A8_UNORM"; empty for an unknown format.
std::string_view format_name(VkFormat format);

}  // namespace gpuwhy::image
