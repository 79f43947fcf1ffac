#pragma once

#include <functional>

#include "spirv/shader.h"

namespace gpuwhy::spirv {

// Gives the offset and the bytes of each floating-point number of a block whose memory has `size` bytes.
void each_float(const Shader& shader, Id block, uint64_t size,
                const std::function<void(uint64_t offset, uint32_t bytes)>& visit);

}  // namespace gpuwhy::spirv
