#include "picture.h"

#include <math.h>  // NOLINT(modernize-deprecated-headers): <cmath> takes longer to compile than all of this file

namespace {

using Bytes = std::vector<uint8_t>;

constexpr int alpha = 3;

struct Color {
  double values[4] = {0, 0, 0, 1};
};

// The values that become 0 and 255.
struct Range {
  double low = 0;
  double high = 1;
};

uint64_t all_ones(int bits) {
  return ~uint64_t{0} >> (64 - bits);
}

uint64_t stored_bits(const uint8_t* texel, const Channel& channel) {
  uint64_t word = 0;
  for (int byte = (channel.first_bit + channel.bits - 1) / 8; byte >= channel.first_bit / 8; --byte)
    word = word << 8 | texel[byte];
  return word >> channel.first_bit % 8 & all_ones(channel.bits);
}

// With five bits of exponent and no sign.
double small_float(uint64_t stored, int mantissa_bits) {
  const int exponent = static_cast<int>(stored >> mantissa_bits);
  const uint64_t mantissa = stored & all_ones(mantissa_bits);
  if (exponent == 31) return mantissa == 0 ? INFINITY : NAN;
  if (exponent == 0) return ldexp(static_cast<double>(mantissa), -14 - mantissa_bits);
  return ldexp(static_cast<double>(mantissa | uint64_t{1} << mantissa_bits), exponent - 15 - mantissa_bits);
}

double value_of(uint64_t stored, const Channel& channel) {
  const int unused_bits = 64 - channel.bits;
  const auto with_sign = static_cast<double>(static_cast<int64_t>(stored << unused_bits) >> unused_bits);
  switch (channel.numeric) {
    case Numeric::unorm:
    case Numeric::srgb: return static_cast<double>(stored) / static_cast<double>(all_ones(channel.bits));
    case Numeric::snorm: return fmax(with_sign / static_cast<double>(all_ones(channel.bits - 1)), -1.0);
    case Numeric::uscaled:
    case Numeric::uinteger: return static_cast<double>(stored);
    case Numeric::sscaled:
    case Numeric::sinteger: return with_sign;
    case Numeric::sfixed5: return with_sign / 32;
    case Numeric::ufloat: return small_float(stored, channel.bits - 5);
    case Numeric::sfloat: break;
  }
  if (channel.bits == 64) return std::bit_cast<double>(stored);
  if (channel.bits == 32) return float_of(static_cast<uint32_t>(stored));
  return small_float(stored & 0x7fff, 10) * (with_sign < 0 ? -1 : 1);
}

Color decode(const uint8_t* texel, const PictureFormat& format) {
  Color color;
  for (const Channel& channel : format.channels) {
    const uint64_t stored = stored_bits(texel, channel);
    color.values[channel.slot] =
        format.shared_exponent ? ldexp(static_cast<double>(stored), (texel[3] >> 3) - 24) : value_of(stored, channel);
  }
  return color;
}

// sRGB is averaged as light, as a resolve would.
Color color_at(const Samples& samples, const PictureFormat& format, size_t pixel) {
  const size_t offset = pixel * samples.texel_bytes;
  if (samples.texels.size() == 1) return decode(&samples.texels[0][offset], format);
  const int curved = format.channels.begin()->numeric == Numeric::srgb ? alpha : 0;
  float sums[4] = {};
  for (const Bytes& texels : samples.texels) {
    const Color color = decode(&texels[offset], format);
    for (int slot = 0; slot < 4; ++slot) {
      double value = color.values[slot];
      if (slot < curved) value = value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
      sums[slot] += static_cast<float>(value / static_cast<double>(samples.texels.size()));
    }
  }
  for (int slot = 0; slot < curved; ++slot)
    sums[slot] = sums[slot] <= 0.0031308F ? 12.92F * sums[slot] : 1.055F * powf(sums[slot], 1 / 2.4F) - 0.055F;
  return {{sums[0], sums[1], sums[2], sums[3]}};
}

bool is_signed_integer(Numeric numeric) {
  return numeric == Numeric::sinteger || numeric == Numeric::sscaled;
}

bool is_integer(Numeric numeric) {
  return is_signed_integer(numeric) || numeric == Numeric::uinteger || numeric == Numeric::uscaled;
}

// Wide integers are shown from the least value present to the greatest.
Range range_of(const Samples& samples, const PictureFormat& format) {
  const Channel& first = *format.channels.begin();
  if (first.numeric == Numeric::snorm) return {-1, 1};
  if (!is_integer(first.numeric) && first.numeric != Numeric::sfixed5) return {};
  if (first.bits <= 8) return is_signed_integer(first.numeric) ? Range{-128, 127} : Range{0, 255};
  Range range{INFINITY, -INFINITY};
  for (size_t pixel = 0; pixel < size_t{samples.size.width} * samples.size.height; ++pixel) {
    const Color color = color_at(samples, format, pixel);
    for (const Channel& channel : format.channels) {
      if (channel.slot == alpha && format.channels.size() > 1) continue;
      range = {fmin(range.low, color.values[channel.slot]), fmax(range.high, color.values[channel.slot])};
    }
  }
  if (range.low != range.high) return range;
  return range.low == 0 ? Range{} : Range{fmin(range.low, 0.0), fmax(range.high, 0.0)};
}

Range alpha_range(const Channel& channel) {
  if (!is_integer(channel.numeric)) return {};
  const int bits = channel.bits - (is_signed_integer(channel.numeric) ? 1 : 0);
  return {0, static_cast<double>(all_ones(bits < 8 ? bits : 8))};
}

uint8_t to_byte(double value, const Range& range) {
  const double scaled = (value - range.low) / (range.high - range.low) * 255 + 0.5;
  return scaled > 0 ? static_cast<uint8_t>(scaled < 255 ? scaled : 255) : 0;  // NaN fails the comparison
}

void put_word(Bytes& out, uint32_t word) {
  for (int shift = 24; shift >= 0; shift -= 8) out.push_back(static_cast<uint8_t>(word >> shift));
}

void put_chunk(Bytes& out, const char* type, const Bytes& body) {
  uint32_t table[256];
  for (uint32_t byte = 0; byte < 256; ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ ((table[byte] & 1) != 0 ? 0xedb88320 : 0);
  }
  put_word(out, static_cast<uint32_t>(body.size()));
  const size_t start = out.size();
  out.insert(out.end(), type, type + 4);
  out.insert(out.end(), body.begin(), body.end());
  uint32_t crc = ~0U;
  for (const uint8_t *byte = &out[start], *end = byte + 4 + body.size(); byte != end; ++byte)
    crc = table[(crc ^ *byte) & 0xff] ^ crc >> 8;
  put_word(out, ~crc);
}

// A zlib stream of blocks that are not compressed.
Bytes zlib_stream(const Bytes& plain) {
  constexpr size_t longest_block = 0xffff;
  Bytes out{0x78, 0x01};
  for (size_t done = 0; done < plain.size(); done += longest_block) {
    const bool is_last = plain.size() - done <= longest_block;
    const size_t size = is_last ? plain.size() - done : longest_block;
    for (const size_t byte : {size_t{is_last}, size, size >> 8, ~size, ~size >> 8})
      out.push_back(static_cast<uint8_t>(byte));
    out.insert(out.end(), plain.data() + done, plain.data() + done + size);
  }
  uint32_t low = 1;
  uint32_t high = 0;
  for (const uint8_t *byte = plain.data(), *end = byte + plain.size(); byte != end; ++byte) {
    low = (low + *byte) % 65521;
    high = (high + low) % 65521;
  }
  put_word(out, high << 16 | low);
  return out;
}

}  // namespace

std::vector<uint8_t> encode_png(const Samples& samples, const PictureFormat& format) {
  const PictureFormat of_mean{{{0, 0, 32, Numeric::sfloat},
                               {1, 0, 32, Numeric::sfloat},
                               {2, 0, 32, Numeric::sfloat},
                               {alpha, 0, 32, Numeric::sfloat}}};
  const bool is_mean = samples.texels.size() > 1;
  const std::initializer_list<Channel> channels = is_mean ? of_mean.channels : format.channels;
  const Range range = is_mean ? Range{} : range_of(samples, format);
  const Channel& last = *(channels.end() - 1);
  const size_t pixel_bytes = channels.size() == 1 ? 1 : last.slot == alpha && !format.opaque ? 4 : 3;

  // Each row starts with a zero, for no filter.
  const auto [width, height] = samples.size;
  Bytes rows((1 + width * pixel_bytes) * height);
  uint8_t* out = rows.data();
  for (size_t pixel = 0; pixel < size_t{width} * height; ++pixel, out += pixel_bytes) {
    if (pixel % width == 0) ++out;
    const Color color = color_at(samples, format, pixel);
    for (const Channel& channel : channels) {
      const double value = color.values[channel.slot];
      if (pixel_bytes == 1 || channel.slot != alpha) {
        out[pixel_bytes == 1 ? 0 : channel.slot] = to_byte(value, range);
      } else if (pixel_bytes == 4) {
        out[alpha] = to_byte(value, alpha_range(channel));
      }
    }
  }

  Bytes header;
  put_word(header, width);
  put_word(header, height);
  const uint8_t color_type = pixel_bytes == 1 ? 0 : pixel_bytes == 3 ? 2 : 6;
  header.insert(header.end(), {8, color_type, 0, 0, 0});
  Bytes png{0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  put_chunk(png, "IHDR", header);
  put_chunk(png, "IDAT", zlib_stream(rows));
  put_chunk(png, "IEND", {});
  return png;
}
