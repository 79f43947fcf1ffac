#pragma once

#include "replay/read.h"

namespace gpuwhy::probe {

// Where a value is kept: a texel, or else a byte of a buffer.
struct Site {
  std::optional<replay::PictureRequest> texel;  // with its pixel
  vulkan::ObjectId buffer{};
  uint64_t offset = 0;

  [[nodiscard]] vulkan::ObjectId resource() const { return texel ? texel->image : buffer; }
};

}  // namespace gpuwhy::probe
