#include "image/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "image/decoder.h"

namespace gpuwhy::image {
namespace {

// How far apart two texels are; nothing if they are the same.
using Distance = std::optional<double>;

Distance value_distance(const Texel& a, const Texel& b) {
  Distance largest;
  for (size_t slot = 0; slot < a.size(); ++slot) {
    if (a[slot] == b[slot] || (std::isnan(a[slot]) && std::isnan(b[slot]))) continue;
    const double gap = std::abs(a[slot] - b[slot]);
    largest = std::max(largest.value_or(0), std::isnan(gap) ? std::numeric_limits<double>::infinity() : gap);
  }
  return largest;
}

// Subtracts before rounding, since neighbouring 64-bit integers can be the same double.
double integer_gap(uint64_t a, uint64_t b, Numeric numeric) {
  const bool a_is_less = numeric == Numeric::sint ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  return static_cast<double>(a_is_less ? b - a : a - b);
}

Distance bit_distance(const Decoder& a, const Decoder& b, uint32_t x, uint32_t y) {
  const FormatRow& format = a.format();
  const size_t exponent_byte = size_t{x} * 4 + 3;
  bool differs = format.shared_exponent && a.row_bytes(y)[exponent_byte] != b.row_bytes(y)[exponent_byte];
  Distance wide_gap;
  for (const Channel& channel : format.channels()) {
    const uint64_t bits_a = a.stored_bits(channel, x, y);
    const uint64_t bits_b = b.stored_bits(channel, x, y);
    if (bits_a == bits_b || !belongs_to_column(channel, x)) continue;
    differs = true;
    if (channel.bits == 64 && channel.numeric != Numeric::sfloat)
      wide_gap = std::max(wide_gap.value_or(0), integer_gap(bits_a, bits_b, channel.numeric));
  }
  if (!differs) return std::nullopt;
  return wide_gap ? *wide_gap : value_distance(a.texel(x, y), b.texel(x, y)).value_or(0);
}

}  // namespace

Result<Difference> compare(const Picture& a, const Picture& b) {
  if (a.width != b.width || a.height != b.height)
    return fail("one picture is {}x{} and the other {}x{}; compare pictures of one size", a.width, a.height, b.width,
                b.height);
  const Decoder left = TRY(Decoder::open(a));
  const Decoder right = TRY(Decoder::open(b));
  const bool one_format = &left.format() == &right.format();

  Difference difference;
  for (uint32_t y = 0; y < a.height; ++y) {
    if (one_format && std::ranges::equal(left.row_bytes(y), right.row_bytes(y))) continue;
    for (uint32_t x = 0; x < a.width; ++x) {
      const Distance distance =
          one_format ? bit_distance(left, right, x, y) : value_distance(left.texel(x, y), right.texel(x, y));
      if (!distance) continue;
      if (difference.pixels++ == 0) difference.first = {x, y};
      difference.largest = std::max(difference.largest, *distance);
    }
  }
  return difference;
}

void clear_padding(VkFormat format, VkImageAspectFlagBits aspect, std::span<uint8_t> texels) {
  const FormatRow* row = find_row(format, aspect);
  if (!row || row->channels().empty() || row->shared_exponent) return;

  Bytes keep(row->layout.block_bytes);
  for (const Channel& channel : row->channels())
    for (int bit = channel.first_bit; bit < channel.first_bit + channel.bits; ++bit) keep[bit / 8] |= 1 << (bit % 8);

  for (size_t byte = 0; byte < keep.size(); ++byte) {
    const uint8_t mask = keep[byte];
    if (mask == 0xff) continue;
    for (size_t at = byte; at < texels.size(); at += keep.size()) texels[at] &= mask;
  }
}

}  // namespace gpuwhy::image
