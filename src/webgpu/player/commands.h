#pragma once

#include "webgpu/player/resources.h"

namespace gpuwhy::webgpu::player {

// Encodes all that the page submitted, with its uploads as copies, so that every effect has a labelled command. A
// command buffer that wgpu finds invalid is left out, as a browser would leave it.
Result<std::vector<WGPUCommandBuffer>> encode(Gpu& gpu, Recording& recording, Contents& contents, Resources& resources);

}  // namespace gpuwhy::webgpu::player
