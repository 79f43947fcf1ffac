#pragma once

#include "image/picture.h"

namespace gpuwhy::image {

struct Difference {
  uint64_t pixels = 0;
  std::optional<std::array<uint32_t, 2>> first;  // x and y, in reading order
  // In one channel, in a Texel's units. Infinite where only one side is NaN. It can be 0 though pixels differ, since
  // 0 and -0, or two NaNs, can have different bits.
  double largest = 0;
};

// Pictures of one format are compared by their bits, padding apart; those of two formats by their values.
// Fails if the sizes differ or either cannot be decoded.
Result<Difference> compare(const Picture& a, const Picture& b);

// Zeroes the bits that a copy leaves undefined, so that texels can be hashed. `texels` must start at a block's start.
// Does nothing for a format without padding or an unknown one.
void clear_padding(VkFormat format, VkImageAspectFlagBits aspect, std::span<uint8_t> texels);

}  // namespace gpuwhy::image
