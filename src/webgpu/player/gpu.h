#pragma once

// A wgpu device. The player runs once and is ended, so it releases little.

#include <wgpu.h>

#include "webgpu/objects.h"

namespace gpuwhy::webgpu::player {

inline WGPUStringView view_of(std::string_view text) {
  return {text.data(), text.size()};
}

inline uint32_t u32_in(const Json& value, uint32_t otherwise = 0) {
  return static_cast<uint32_t>(whole_in(value, otherwise));
}

class Gpu {
 public:
  static Result<std::unique_ptr<Gpu>> open();

  // Notes something that keeps the replay from being the page's.
  void refuse(const std::string& why);
  // Puts `what` before the errors that came since there were that many.
  void blame(size_t errors_before, const std::string& what);

  // webgpu.h numbers the values of an enumeration in a row, from `first`. `names` has them with spaces between.
  template <class Enum>
  Enum pick(const Json& given, std::string_view usual, std::string_view names, Enum first) {
    return static_cast<Enum>(first + index_of(text_in(given, usual), names));
  }
  WGPUTextureFormat format_named(std::string_view name);
  WGPUCompareFunction comparison(const Json& given);
  WGPUTextureViewDimension view_dimension(const Json& given);
  WGPUTextureAspect aspect(const Json& given);

  [[nodiscard]] WGPUShaderModule compile(std::string_view code, std::string_view label) const;
  // It is filled with the next submit.
  [[nodiscard]] WGPUBuffer buffer_with(ByteView bytes, WGPUBufferUsage usage) const;
  void submit_and_wait(std::span<const WGPUCommandBuffer> buffers) const;

  WGPUDevice device = nullptr;
  WGPUQueue queue = nullptr;
  std::vector<std::string> errors;

 private:
  size_t index_of(std::string_view name, std::string_view names);
};

}  // namespace gpuwhy::webgpu::player
