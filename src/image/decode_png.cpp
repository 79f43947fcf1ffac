#include <png.h>

#include "image/decode.h"

namespace gpuwhy::image {
namespace {

struct PngInput {
  ByteView rest;
  uint64_t most_pixels;
  Decoded decoded;
  std::string error = "out of memory";
};

void take_input(png_structp png, png_bytep into, size_t size) {
  ByteView& rest = static_cast<PngInput*>(png_get_io_ptr(png))->rest;
  if (size > rest.size()) png_error(png, "it is cut short");
  std::memcpy(into, rest.data(), size);
  rest = rest.subspan(size);
}

void keep_reading_error(png_structp png, png_const_charp message) {
  static_cast<PngInput*>(png_get_error_ptr(png))->error = message;
  png_longjmp(png, 1);
}

// libpng reports errors by longjmp, so nothing in this function may have a destructor.
bool read_png_rows(png_structp png, png_infop info, PngInput& input) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
  png_read_info(png, info);
  const bool wide = png_get_bit_depth(png, info) == 16;
  Picture& picture = input.decoded.picture;
  picture.format = wide ? VK_FORMAT_R16G16B16A16_UNORM : VK_FORMAT_R8G8B8A8_UNORM;
  picture.width = png_get_image_width(png, info);
  picture.height = png_get_image_height(png, info);
  input.decoded.has_alpha =
      (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (uint64_t{picture.width} * picture.height > input.most_pixels) return true;

  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
  if (wide) png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const size_t row_bytes = png_get_rowbytes(png, info);
  picture.bytes.resize(row_bytes * picture.height);
  for (int pass = 0; pass < passes; ++pass) {
    for (uint32_t y = 0; y < picture.height; ++y) png_read_row(png, &picture.bytes[y * row_bytes], nullptr);
  }
  png_read_end(png, nullptr);
  return true;
}

}  // namespace

Result<Decoded> decode_png(ByteView file, uint64_t most_pixels) {
  PngInput input{file, most_pixels};
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, &input, keep_reading_error, [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &input, take_input);
  const bool read = info != nullptr && read_png_rows(png, info, input);
  png_destroy_read_struct(&png, &info, nullptr);
  if (!read) return fail("it is a damaged PNG ({}); copy it again from its source, or write it again", input.error);
  return std::move(input.decoded);
}

}  // namespace gpuwhy::image
