#pragma once

#include <vector>

#include "runtime.h"

struct Samples {
  VkExtent2D size{};
  uint32_t texel_bytes = 0;
  std::vector<std::vector<uint8_t>> texels;  // of each sample
};

// Eight bits a channel with no gamma curve, in grey for a format with one channel.
std::vector<uint8_t> encode_png(const Samples& samples, const PictureFormat& format);
