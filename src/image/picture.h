#pragma once

#include <array>
#include <optional>

#include "base/bytes.h"
#include "base/result.h"
#include "image/format.h"

namespace gpuwhy::image {

// Red, green, blue and alpha. A double holds any 32-bit channel exactly. Missing channels are 0, and missing alpha
// is 1. Depth and stencil are in red. sRGB formats give the stored value, not the linear one.
using Texel = std::array<double, 4>;

// One aspect of one 2D slice, uncompressed, in tightly packed rows from the top.
struct Picture {
  VkFormat format = VK_FORMAT_UNDEFINED;
  VkImageAspectFlagBits aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  uint32_t width = 0;
  uint32_t height = 0;
  Bytes bytes;
};

// Fails for a format that cannot be decoded, a place outside the picture, or too few bytes.
Result<Texel> texel_at(const Picture& picture, uint32_t x, uint32_t y);

// Decodes `into.size()` texels of row `y` from its start.
Result<void> decode_row(const Picture& picture, uint32_t y, std::span<Texel> into);

double srgb_to_linear(double stored);
double linear_to_srgb(double linear);

}  // namespace gpuwhy::image
