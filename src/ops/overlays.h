#pragma once

// What `image` can paint over a picture, and tell about it.

#include "ops/spot.h"

namespace gpuwhy::ops {

Params overlay_params();
// Paints the overlay that the request names on `shown`, which is `picture` as R8G8B8. Gives its counts of pixels.
Result<Json> paint_overlay(const Request& request, const image::Picture& picture, image::Picture& shown);
// For each channel that the picture has.
Result<Json> statistics_of(const image::Picture& picture, VkFormat format);

}  // namespace gpuwhy::ops
