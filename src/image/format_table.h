#pragma once

#include <array>
#include <span>

#include "image/format.h"

namespace gpuwhy::image {

// One number in a texel block.
struct Channel {
  uint8_t slot;       // its index in a Texel
  uint8_t first_bit;  // counted through the block as one little-endian number
  uint8_t bits;
  Numeric numeric;
  uint8_t texels;  // bit 0 for even columns, bit 1 for odd: the two texels of a 4:2:2 block each have their own green
};

// One aspect of one format. A plane has the channels of the format that a view of it would have.
struct FormatRow {
  VkFormat format;
  const char* name;
  VkImageAspectFlagBits aspect;
  AspectLayout layout;
  bool shared_exponent;   // in the top five bits of a 32-bit block
  uint8_t channel_count;  // 0 if the texels cannot be decoded
  std::array<Channel, 4> channel_storage;

  // In the order of their slots.
  [[nodiscard]] std::span<const Channel> channels() const { return std::span(channel_storage).first(channel_count); }
};

std::span<const FormatRow> format_table();

// Null if the format is unknown or lacks the aspect.
const FormatRow* find_row(VkFormat format, VkImageAspectFlagBits aspect);

}  // namespace gpuwhy::image
