#pragma once

#include "image/picture.h"

namespace gpuwhy::webgpu {

struct TextureFormat {
  std::string_view name;
  VkFormat vulkan;
};

// In the order of webgpu.h, and then those that it lacks.
std::span<const TextureFormat> texture_formats();
// Undefined for a name that is unknown.
VkFormat vulkan_format(std::string_view name);

// A vertex format, as a row of texels.
struct VertexFormat {
  static std::optional<VertexFormat> named(std::string_view name);
  [[nodiscard]] std::vector<double> decode(ByteView stored) const;

  VkFormat texel;
  uint32_t texels;
  uint32_t channels;
  uint32_t bytes;
};

}  // namespace gpuwhy::webgpu
