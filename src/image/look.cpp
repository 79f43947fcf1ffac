#include "image/look.h"

#include <algorithm>
#include <cmath>

#include "image/decoder.h"

namespace gpuwhy::image {
namespace {

std::vector<uint8_t> slots_shown(const FormatRow& format, const Look& look) {
  if (format.channel_count == 1) return {format.channels().front().slot};
  std::vector<uint8_t> slots;
  for (uint8_t slot = 0; slot < 4; ++slot) {
    if (look.channels.contains("rgba"[slot])) slots.push_back(slot);
  }
  return slots;
}

// Leaves out the channels that the format lacks, whose constant values are no part of the picture.
std::vector<uint8_t> slots_stored(const FormatRow& format, const Look& look) {
  std::vector<uint8_t> slots = slots_shown(format, look);
  std::erase_if(slots, [&](uint8_t slot) { return !std::ranges::contains(format.channels(), slot, &Channel::slot); });
  return slots;
}

template <class Visit>
void each_texel(const Decoder& decoder, const Picture& picture, Visit visit) {
  std::vector<Texel> row(picture.width);
  for (uint32_t y = 0; y < picture.height; ++y) {
    decoder.decode_row(y, row);
    for (const Texel& texel : row) visit(texel);
  }
}

// By the linear value in steps that are fine enough for the darkest bytes.
std::vector<uint8_t> srgb_bytes() {
  std::vector<uint8_t> bytes(size_t{1} << 14);
  for (size_t step = 0; step < bytes.size(); ++step) {
    const double linear = static_cast<double>(step) / static_cast<double>(bytes.size() - 1);
    bytes[step] = std::lround(255 * linear_to_srgb(linear));
  }
  return bytes;
}

}  // namespace

Result<Picture> as_looked_at(const Picture& picture, Range range, const Look& look) {
  const Decoder decoder = TRY(Decoder::open(picture));
  const bool is_grey = slots_shown(decoder.format(), look).size() == 1;
  const std::vector<uint8_t> slots = (is_grey ? slots_shown : slots_stored)(decoder.format(), look);
  const std::vector<uint8_t> curve = look.gamma ? srgb_bytes() : std::vector<uint8_t>();
  const double steps = look.gamma ? static_cast<double>(curve.size() - 1) : 255;
  Picture shown{VK_FORMAT_R8G8B8_UNORM, VK_IMAGE_ASPECT_COLOR_BIT, picture.width, picture.height,
                Bytes(size_t{3} * picture.width * picture.height)};
  uint8_t* pixel = shown.bytes.data();
  each_texel(decoder, picture, [&](const Texel& texel) {
    for (const uint8_t slot : slots) {
      const double scaled = (texel[slot] - range.low) / (range.high - range.low) * steps + 0.5;
      const size_t step = scaled > 0 ? static_cast<size_t>(std::min(scaled, steps)) : 0;  // NaN fails the comparison
      std::fill_n(pixel + (is_grey ? 0 : slot), is_grey ? 3 : 1, look.gamma ? curve[step] : step);
    }
    pixel += 3;
  });
  return shown;
}

Result<Range> range_of_values(const Picture& picture, const Look& look) {
  const Decoder decoder = TRY(Decoder::open(picture));
  const std::vector<uint8_t> slots = slots_stored(decoder.format(), look);
  Range range{INFINITY, -INFINITY};
  each_texel(decoder, picture, [&](const Texel& texel) {
    for (const uint8_t slot : slots) {
      if (std::isfinite(texel[slot])) range = {std::min(range.low, texel[slot]), std::max(range.high, texel[slot])};
    }
  });
  if (range.low < range.high) return range;
  // One value everywhere has no spread, so it is measured from zero.
  return range.low > range.high || range.low == 0 ? Range{}
                                                  : Range{std::min(range.low, 0.0), std::max(range.high, 0.0)};
}

Result<std::vector<Histogram>> histograms_of(const Picture& picture, Range range, const Look& look) {
  const Decoder decoder = TRY(Decoder::open(picture));
  std::vector<Histogram> all;
  for (const uint8_t slot : slots_stored(decoder.format(), look)) all.push_back({slot});
  each_texel(decoder, picture, [&](const Texel& texel) {
    for (Histogram& one : all) {
      const double share = (texel[one.slot] - range.low) / (range.high - range.low);
      if (share >= 0 && share <= 1)
        ++one.counts[std::min(static_cast<size_t>(share * Histogram::bin_count), Histogram::bin_count - 1)];
    }
  });
  return all;
}

Picture shrunk_to(Picture shown, uint32_t longest_side) {
  const size_t scale = divide_up(std::max(shown.width, shown.height), longest_side);
  if (scale <= 1) return shown;
  Picture small{shown.format, shown.aspect, static_cast<uint32_t>(divide_up(shown.width, scale)),
                static_cast<uint32_t>(divide_up(shown.height, scale))};
  for (size_t top = 0; top < shown.height; top += scale) {
    for (size_t left = 0; left < shown.width; left += scale) {
      std::array<uint64_t, 3> sums{};
      uint64_t count = 0;
      for (size_t y = top; y < std::min<size_t>(top + scale, shown.height); ++y) {
        for (size_t x = left; x < std::min<size_t>(left + scale, shown.width); ++x, ++count) {
          for (size_t slot = 0; slot < 3; ++slot) sums[slot] += shown.bytes[3 * (y * shown.width + x) + slot];
        }
      }
      for (const uint64_t sum : sums) small.bytes.push_back((sum + count / 2) / count);
    }
  }
  return small;
}

}  // namespace gpuwhy::image
