#pragma once

#include "image/picture.h"

namespace gpuwhy::image {

// The values that become black and white. `low` may be above `high`, which inverts the picture.
struct Range {
  double low = 0;
  double high = 1;

  bool operator==(const Range&) const = default;
};

struct Encoded {
  Bytes bytes;
  Range range;  // the one that was used
};

// Eight bits a channel, with no gamma curve applied, so 8-bit unorm and sRGB keep their stored bytes by default.
// A format with one channel gives a grey PNG; others give RGB, or RGBA if they have alpha and `opaque` is false.
//
// The default range is 0..1 for unorm, float and depth, -1..1 for snorm, all that the type holds for stencil and 8-bit
// integers, and the least to the greatest value present for wider integers. Values outside the range are clamped, and
// NaN becomes 0. Alpha ignores the range: it is opaque at 1, or for an integer at 255 or at its greatest if that is
// less.
Result<Encoded> encode_png(const Picture& picture, std::optional<Range> range = std::nullopt, bool opaque = false);

// What encode_png() would show, as an opaque R8G8B8 picture to paint on.
Result<std::pair<Picture, Range>> as_shown(const Picture& picture, std::optional<Range> range);

// Channels R, G, B and A with the values of texel_at: UINT for unsigned integer formats, else 32-bit FLOAT. A format
// with one channel has it in all of R, G and B, which every viewer shows as grey. Normalised values are the nearest
// float; an integer or 64-bit float that the channel cannot hold exactly is an error.
Result<Bytes> encode_exr(const Picture& picture);

}  // namespace gpuwhy::image
