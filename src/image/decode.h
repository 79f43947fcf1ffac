#pragma once

// Reads the picture files that users keep as references.

#include "image/picture.h"

namespace gpuwhy::image {

struct Decoded {
  // Always with four channels: 8-bit or 16-bit unorm from a PNG, and 32-bit floats or unsigned integers from an EXR.
  // Grey is in all of red, green and blue. No gamma curve or colour profile is applied.
  Picture picture;
  bool has_alpha = false;
};

// A few bytes can claim any size, so a picture with more pixels than this gives its size and no texels.
Result<Decoded> decode_png(ByteView file, uint64_t most_pixels);
Result<Decoded> decode_exr(ByteView file, uint64_t most_pixels);

// Either, by its first bytes.
inline Result<Decoded> decode_picture(ByteView file, uint64_t most_pixels) {
  if (as_text(file).starts_with("\x89PNG")) return decode_png(file, most_pixels);
  if (as_text(file).starts_with("\x76\x2f\x31\x01")) return decode_exr(file, most_pixels);
  return fail("it is neither a PNG nor an EXR; write one with `gpuwhy image`");
}

}  // namespace gpuwhy::image
