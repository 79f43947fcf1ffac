#include "mcp/picture.h"

#include <png.h>

#include <algorithm>
#include <array>

#include "base/base64.h"

namespace gpuwhy::mcp {
namespace {

Bytes shrunk(const png_image& from, ByteView pixels, const SentPicture& to) {
  const size_t channels = PNG_IMAGE_PIXEL_CHANNELS(from.format);
  Bytes result;
  for (size_t top = 0; top < from.height; top += to.scale) {
    for (size_t left = 0; left < from.width; left += to.scale) {
      std::array<uint64_t, 4> sums{};
      uint64_t count = 0;
      for (size_t y = top; y < std::min<size_t>(top + to.scale, from.height); ++y) {
        for (size_t x = left; x < std::min<size_t>(left + to.scale, from.width); ++x, ++count) {
          for (size_t channel = 0; channel < channels; ++channel)
            sums[channel] += pixels[(y * from.width + x) * channels + channel];
        }
      }
      for (size_t channel = 0; channel < channels; ++channel) result.push_back((sums[channel] + count / 2) / count);
    }
  }
  return result;
}

std::unexpected<Error> failure(const png_image& image) {
  return fail("the picture cannot be sent ({}); write it to a file with `output`", &image.message[0]);
}

}  // namespace

Result<SentPicture> picture_to_send(const Path& path) {
  const File file = TRY(File::open(path));
  Bytes png(TRY(file.size()));
  TRY(file.read_at(0, png));
  png_image image{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_memory(&image, png.data(), png.size()) == 0) return failure(image);
  SentPicture sent{.width = image.width, .height = image.height};
  sent.scale = divide_up(std::max(image.width, image.height), longest_picture_side);
  if (sent.scale == 1 && png.size() <= most_picture_bytes) {
    png_image_free(&image);
    sent.base64 = to_base64(png);
    return sent;
  }

  image.format &= PNG_FORMAT_FLAG_ALPHA | PNG_FORMAT_FLAG_COLOR;
  Bytes pixels(size_t{image.width} * image.height * PNG_IMAGE_PIXEL_CHANNELS(image.format));
  if (png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) == 0) return failure(image);
  for (sent.scale = std::max(sent.scale, 2U);; ++sent.scale) {
    sent.width = divide_up(image.width, sent.scale);
    sent.height = divide_up(image.height, sent.scale);
    png_image smaller{.version = PNG_IMAGE_VERSION, .width = sent.width, .height = sent.height, .format = image.format};
    png.resize(PNG_IMAGE_PNG_SIZE_MAX(smaller));
    png_alloc_size_t size = png.size();
    if (png_image_write_to_memory(&smaller, png.data(), &size, 0, shrunk(image, pixels, sent).data(), 0, nullptr) == 0)
      return failure(smaller);
    if (size > most_picture_bytes) continue;
    sent.base64 = to_base64(ByteView(png).first(size));
    return sent;
  }
}

}  // namespace gpuwhy::mcp
