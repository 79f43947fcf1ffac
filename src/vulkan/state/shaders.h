#pragma once

#include <vector>

#include "base/bytes.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// A shader in a call that creates a module, a pipeline or a shader object. It has a module or its own code.
struct ShaderUse {
  VkShaderStageFlagBits stage{};  // 0 for a module, which may serve several
  std::string_view entry_point;
  ObjectId module{};
  ByteView code;
};

std::vector<ShaderUse> shaders_in(CallRef creation);
// The pipeline libraries that a pipeline is linked from.
std::vector<ObjectId> libraries_in(CallRef creation);

// Whether SPIR-V declares that it reaches buffers through device addresses.
bool uses_device_addresses(ByteView code);

}  // namespace gpuwhy::vulkan
