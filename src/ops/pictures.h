#pragma once

// The answers of `image` and `pixel`, wherever the texels come from.

#include "ops/spot.h"

namespace gpuwhy::ops {

struct Reading {
  image::Picture picture;
  VkFormat format{};
  Json about;
  bool srgb = false;
  bool presented = false;
};

// Of a picture that is in its own format.
Reading reading_of(image::Picture picture);

// Fails if `screenshot` comes with a flag that chooses something else.
Result<void> check_screenshot_flags(const Args& args);
// `read` is called once the flags have been checked.
Result<Answer> image_answer(const Request& request, const std::function<Result<Reading>()>& read);
// The reading is of the whole picture.
Result<Answer> pixel_answer(Pixel at, const Reading& read);

}  // namespace gpuwhy::ops
