#pragma once

// Ways to look at a picture other than whole and as it is stored.

#include "image/encode.h"

namespace gpuwhy::image {

struct Look {
  std::string channels = "rgb";  // some of r, g and b, or a alone; one alone is shown as grey
  bool gamma = false;            // applies the sRGB curve after the range
};

// As R8G8B8. A format with one channel shows that one, whatever `look` names.
Result<Picture> as_looked_at(const Picture& picture, Range range, const Look& look);

// From the least to the greatest finite value of those channels. Its ends always differ.
Result<Range> range_of_values(const Picture& picture, const Look& look);

struct Histogram {
  static constexpr size_t bin_count = 128;

  uint8_t slot = 0;
  std::array<uint64_t, bin_count> counts{};
};

// One for each channel that is shown. What lies outside the range, or is not finite, is not counted.
Result<std::vector<Histogram>> histograms_of(const Picture& picture, Range range, const Look& look);

// An R8G8B8 picture with no side over `longest_side`, each of whose pixels is the mean of a square.
Picture shrunk_to(Picture shown, uint32_t longest_side);

}  // namespace gpuwhy::image
