#pragma once

#include "webgpu/player/resources.h"

namespace gpuwhy::webgpu::player {

// Gives each buffer and texture that has been made what it held when the capture began. What is not known is zero.
Result<void> restore(Gpu& gpu, Recording& recording, Contents& contents, Resources& resources);

}  // namespace gpuwhy::webgpu::player
