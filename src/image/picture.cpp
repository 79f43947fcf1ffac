#include "image/picture.h"

#include <cmath>

#include "image/decoder.h"

namespace gpuwhy::image {

Result<Texel> texel_at(const Picture& picture, uint32_t x, uint32_t y) {
  const Decoder decoder = TRY(Decoder::open(picture));
  if (x >= picture.width || y >= picture.height)
    return fail("pixel {},{} is outside the picture; choose one within {}x{}", x, y, picture.width, picture.height);
  return decoder.texel(x, y);
}

Result<void> decode_row(const Picture& picture, uint32_t y, std::span<Texel> into) {
  const Decoder decoder = TRY(Decoder::open(picture));
  if (into.size() > picture.width || y >= picture.height)
    return fail("{} texels of row {} reach outside the picture; keep within {}x{}", into.size(), y, picture.width,
                picture.height);
  decoder.decode_row(y, into);
  return {};
}

double srgb_to_linear(double stored) {
  return stored <= 0.04045 ? stored / 12.92 : std::pow((stored + 0.055) / 1.055, 2.4);
}

double linear_to_srgb(double linear) {
  return linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
}

}  // namespace gpuwhy::image
