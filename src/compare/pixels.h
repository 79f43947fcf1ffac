#pragma once

// The final pictures of two frames.

#include "compare/side.h"
#include "image/picture.h"

namespace gpuwhy::compare {

// 0 for equal values, and infinite where only one is NaN.
double gap_between(double a, double b);

// From a replay, of a frame of what is replayed. Nothing if the frame has none.
Result<std::optional<image::Picture>> replayed_picture(Side& side, const capture::Frame& frame);
// Of a WebGPU file, if it stores one.
Result<std::optional<image::Picture>> browser_picture(Side& side, const capture::Frame& frame);

struct PixelChanges {
  // `width`, `height`, `changed`, `largest`, `first`, `box`
  Json about;
  image::Picture shown;  // the second picture, faded, with the changed pixels in colour
};
// A window shows no alpha, so with `opaque` that is left out. Sizes must be equal.
Result<PixelChanges> compare_pixels(const Both<image::Picture>& pictures, bool opaque, bool wants_picture);

}  // namespace gpuwhy::compare
