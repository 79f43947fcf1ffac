#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "image/decoder.h"
#include "image/encode.h"

namespace gpuwhy::image {
namespace {

constexpr uint8_t alpha_slot = 3;

bool is_integer(Numeric numeric) {
  return numeric == Numeric::uint || numeric == Numeric::sint || numeric == Numeric::uscaled ||
         numeric == Numeric::sscaled;
}

bool is_grey(const FormatRow& format) {
  return format.channel_count == 1;
}

// An alpha channel that stands alone is shown as grey, since black with transparency would show nothing.
bool is_transparency(const FormatRow& format, const Channel& channel) {
  return channel.slot == alpha_slot && !is_grey(format);
}

Range range_of_data(const Decoder& decoder, const Picture& picture) {
  Range range{.low = std::numeric_limits<double>::max(), .high = std::numeric_limits<double>::lowest()};
  for (uint32_t y = 0; y < picture.height; ++y) {
    for (uint32_t x = 0; x < picture.width; ++x) {
      const Texel texel = decoder.texel(x, y);
      for (const Channel& channel : decoder.format().channels()) {
        if (is_transparency(decoder.format(), channel)) continue;
        range.low = std::min(range.low, texel[channel.slot]);
        range.high = std::max(range.high, texel[channel.slot]);
      }
    }
  }
  if (range.low != range.high) return range;
  // One value everywhere has no spread, so it is measured from zero.
  return range.low == 0 ? Range{} : Range{.low = std::min(range.low, 0.0), .high = std::max(range.high, 0.0)};
}

Range default_range(const Decoder& decoder, const Picture& picture) {
  const Channel& first = decoder.format().channels().front();
  if (first.numeric == Numeric::snorm) return {.low = -1, .high = 1};
  if (!is_integer(first.numeric) && first.numeric != Numeric::sfixed5) return {};
  if (first.bits > 8) return range_of_data(decoder, picture);
  const bool is_signed = first.numeric == Numeric::sint || first.numeric == Numeric::sscaled;
  return is_signed ? Range{.low = -128, .high = 127} : Range{.low = 0, .high = 255};
}

Range alpha_range(const Channel& alpha) {
  if (!is_integer(alpha.numeric)) return {};
  const bool is_signed = alpha.numeric == Numeric::sint || alpha.numeric == Numeric::sscaled;
  const int value_bits = std::min(alpha.bits - (is_signed ? 1 : 0), 8);
  return {.low = 0, .high = static_cast<double>((1 << value_bits) - 1)};
}

uint8_t to_byte(double value, const Range& range) {
  const double scaled = (value - range.low) / (range.high - range.low) * 255 + 0.5;
  return scaled > 0 ? static_cast<uint8_t>(std::min(scaled, 255.0)) : 0;  // NaN fails the comparison
}

// Turns rows of texels into rows of PNG samples.
class RowMapper {
 public:
  RowMapper(const Decoder& decoder, uint32_t width, Range range, bool opaque) : decoder_(decoder), width_(width) {
    const FormatRow& format = decoder.format();
    samples_per_pixel_ = is_grey(format) ? 1 : 3;
    copies_bytes_ = range == Range{} && format.layout.block.width == 1;
    for (const Channel& channel : format.channels()) {
      const bool transparency = is_transparency(format, channel);
      if (transparency && opaque) continue;
      if (transparency) samples_per_pixel_ = 4;
      samples_.push_back({.channel = channel,
                          .place = is_grey(format) ? 0U : channel.slot,
                          .range = transparency ? alpha_range(channel) : range});
      copies_bytes_ &= channel.bits == 8 && (channel.numeric == Numeric::unorm || channel.numeric == Numeric::srgb);
    }
    row_.resize(width * samples_per_pixel_);
  }

  [[nodiscard]] int colour_type() const {
    if (samples_per_pixel_ == 1) return PNG_COLOR_TYPE_GRAY;
    return samples_per_pixel_ == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA;
  }

  // Valid until the next call. A channel that the format lacks stays 0, whatever the range.
  const uint8_t* map(uint32_t y) {
    if (copies_bytes_) {
      copy_bytes(y);
    } else {
      map_values(y);
    }
    return row_.data();
  }

 private:
  struct Sample {
    Channel channel;
    size_t place;
    Range range;
  };

  // The same result as map_values, without the arithmetic, for the formats that nearly every swapchain has.
  void copy_bytes(uint32_t y) {
    const size_t from_step = decoder_.format().layout.block_bytes;
    const size_t to_step = samples_per_pixel_;
    for (const Sample& sample : samples_) {
      const uint8_t* from = decoder_.row_bytes(y).data() + sample.channel.first_bit / 8;
      uint8_t* to = row_.data() + sample.place;
      for (size_t x = 0; x < width_; ++x) to[x * to_step] = from[x * from_step];
    }
  }

  void map_values(uint32_t y) {
    for (uint32_t x = 0; x < width_; ++x) {
      const Texel texel = decoder_.texel(x, y);
      for (const Sample& sample : samples_)
        row_[x * samples_per_pixel_ + sample.place] = to_byte(texel[sample.channel.slot], sample.range);
    }
  }

  Decoder decoder_;
  uint32_t width_;
  size_t samples_per_pixel_;
  bool copies_bytes_;
  std::vector<Sample> samples_;
  Bytes row_;
};

struct Output {
  Bytes bytes;
  std::string error;
};

void append_output(png_structp png, png_bytep data, size_t size) {
  Bytes& bytes = static_cast<Output*>(png_get_io_ptr(png))->bytes;
  bytes.insert(bytes.end(), data, data + size);
}

void keep_error(png_structp png, png_const_charp message) {
  static_cast<Output*>(png_get_error_ptr(png))->error = message;
  png_longjmp(png, 1);
}

// libpng reports errors by longjmp, so nothing in this function may have a destructor.
bool write_rows(png_structp png, png_infop info, const Picture& picture, RowMapper& mapper) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // Several times faster than the default, and little larger for rendered pictures.
  png_set_compression_strategy(png, Z_RLE);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
  png_set_IHDR(png, info, picture.width, picture.height, 8, mapper.colour_type(), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
  png_write_info(png, info);
  for (uint32_t y = 0; y < picture.height; ++y) png_write_row(png, mapper.map(y));
  png_write_end(png, info);
  return true;
}

Result<Range> range_for(const Decoder& decoder, const Picture& picture, std::optional<Range> range) {
  if (picture.width == 0 || picture.height == 0)
    return fail("a PNG cannot be {}x{}; choose a picture with at least one pixel", picture.width, picture.height);
  if (range && (range->low == range->high || !std::isfinite(range->high - range->low)))
    return fail("the range {}..{} cannot be mapped to black and white; give two different finite numbers", range->low,
                range->high);
  return range ? *range : default_range(decoder, picture);
}

}  // namespace

Result<std::pair<Picture, Range>> as_shown(const Picture& picture, std::optional<Range> range) {
  const Decoder decoder = TRY(Decoder::open(picture));
  const Range used = TRY(range_for(decoder, picture, range));
  RowMapper mapper(decoder, picture.width, used, true);
  const size_t repeats = mapper.colour_type() == PNG_COLOR_TYPE_GRAY ? 3 : 1;
  Picture shown{VK_FORMAT_R8G8B8_UNORM, VK_IMAGE_ASPECT_COLOR_BIT, picture.width, picture.height};
  for (uint32_t y = 0; y < picture.height; ++y) {
    const uint8_t* row = mapper.map(y);
    for (size_t byte = 0; byte < size_t{3} * picture.width; ++byte) shown.bytes.push_back(row[byte / repeats]);
  }
  return std::pair(std::move(shown), used);
}

Result<Encoded> encode_png(const Picture& picture, std::optional<Range> range, bool opaque) {
  const Decoder decoder = TRY(Decoder::open(picture));
  const Range used = TRY(range_for(decoder, picture, range));
  RowMapper mapper(decoder, picture.width, used, opaque);

  Output output{.error = "out of memory"};
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &output, keep_error, nullptr);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(png, &output, append_output, [](png_structp) {});
  const bool written = info != nullptr && write_rows(png, info, picture, mapper);
  png_destroy_write_struct(&png, &info);
  if (!written) return fail("libpng could not encode the picture ({}); try a smaller one, or EXR", output.error);
  return Encoded{.bytes = std::move(output.bytes), .range = used};
}

}  // namespace gpuwhy::image
