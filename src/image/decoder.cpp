#include "image/decoder.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace gpuwhy::image {
namespace {

static_assert(std::endian::native == std::endian::little, "Channel::first_bit assumes it");

constexpr uint64_t all_ones(unsigned bits) {
  return ~uint64_t{0} >> (64 - bits);
}

// Only for exponents in a double's normal range, where it is much faster than ldexp.
double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

uint64_t extract(const uint8_t* block, const Channel& channel) {
  const uint8_t* at = block + channel.first_bit / 8;
  const unsigned shift = channel.first_bit % 8;
  const unsigned end = shift + channel.bits;
  uint64_t word = 0;
  if (end <= 8) {
    word = *at;
  } else if (end <= 16) {
    word = load<uint16_t>(at);
  } else if (end <= 24) {
    word = load<uint16_t>(at) | (uint32_t{at[2]} << 16);
  } else if (end <= 32) {
    word = load<uint32_t>(at);
  } else {
    word = load<uint64_t>(at);
  }
  return (word >> shift) & all_ones(channel.bits);
}

double as_signed(uint64_t stored, unsigned bits) {
  return static_cast<double>(static_cast<int64_t>(stored << (64 - bits)) >> (64 - bits));
}

// Half floats without their sign, and the 11- and 10-bit floats, all have five bits of exponent with a bias of 15.
double small_float(uint64_t stored, int mantissa_bits) {
  const int exponent = static_cast<int>(stored >> mantissa_bits);
  const uint64_t mantissa = stored & all_ones(mantissa_bits);
  if (exponent == 31)
    return mantissa == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  const uint64_t leading_one = exponent == 0 ? 0 : uint64_t{1} << mantissa_bits;
  return static_cast<double>(leading_one | mantissa) * power_of_two(std::max(exponent, 1) - 15 - mantissa_bits);
}

double signed_float(uint64_t stored, unsigned bits) {
  if (bits == 64) return std::bit_cast<double>(stored);
  if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(stored));
  const double magnitude = small_float(stored & 0x7fff, 10);
  return (stored & 0x8000) != 0 ? -magnitude : magnitude;
}

double value_of(uint64_t stored, const Channel& channel) {
  switch (channel.numeric) {
    case Numeric::unorm:
    case Numeric::srgb: return static_cast<double>(stored) / static_cast<double>(all_ones(channel.bits));
    case Numeric::snorm:
      return std::max(as_signed(stored, channel.bits) / static_cast<double>(all_ones(channel.bits - 1)), -1.0);
    case Numeric::uscaled:
    case Numeric::uint: return static_cast<double>(stored);
    case Numeric::sscaled:
    case Numeric::sint: return as_signed(stored, channel.bits);
    case Numeric::ufloat: return small_float(stored, channel.bits - 5);
    case Numeric::sfloat: return signed_float(stored, channel.bits);
    case Numeric::sfixed5: return as_signed(stored, channel.bits) / 32;
  }
  std::unreachable();
}

// These mantissas have no implied leading one, and no exponent stands for infinity.
double shared_exponent_value(uint64_t mantissa, const uint8_t* block) {
  const int exponent = block[3] >> 3;
  return static_cast<double>(mantissa) * power_of_two(exponent - 15 - 9);
}

}  // namespace

Result<Decoder> Decoder::open(const Picture& picture) {
  const std::string_view name = format_name(picture.format);
  if (name.empty())
    return fail("format {} is unknown to this build; use a gpuwhy built with newer Vulkan headers",
                static_cast<int>(picture.format));
  const FormatRow* format = find_row(picture.format, picture.aspect);
  if (!format)
    return fail("{} has no aspect {:#x}; choose one of the bits of {:#x}", name, static_cast<unsigned>(picture.aspect),
                format_aspects(picture.format));
  if (format->channels().empty())
    return fail("{} is {}; convert the image to a plain format on the device first", name,
                format->layout.compressed ? "compressed" : "in an encoding that gpuwhy cannot decode");

  const uint64_t row_size = divide_up(picture.width, format->layout.block.width) * format->layout.block_bytes;
  if (row_size != 0 && picture.bytes.size() / row_size < picture.height)
    return fail("{} bytes are too few for {}x{} texels of {}; the data is damaged, so capture it again",
                picture.bytes.size(), picture.width, picture.height, name);
  return Decoder(format, picture.bytes, row_size);
}

const uint8_t* Decoder::block_at(uint32_t x, uint32_t y) const {
  const size_t block = format_->layout.block.width == 1 ? x : x / 2;
  return bytes_.data() + y * row_size_ + block * format_->layout.block_bytes;
}

uint64_t Decoder::stored_bits(const Channel& channel, uint32_t x, uint32_t y) const {
  return extract(block_at(x, y), channel);
}

Texel Decoder::texel(uint32_t x, uint32_t y) const {
  const uint8_t* block = block_at(x, y);
  Texel texel{0, 0, 0, 1};
  for (const Channel& channel : format_->channels()) {
    if (!belongs_to_column(channel, x)) continue;
    const uint64_t stored = extract(block, channel);
    texel[channel.slot] = format_->shared_exponent ? shared_exponent_value(stored, block) : value_of(stored, channel);
  }
  return texel;
}

void Decoder::decode_row(uint32_t y, std::span<Texel> into) const {
  for (uint32_t x = 0; x < into.size(); ++x) into[x] = texel(x, y);
}

}  // namespace gpuwhy::image
