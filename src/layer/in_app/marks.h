#pragma once

// What the layer offers to the library in this folder, through which a program asks for captures.

#include <cstdint>

namespace gpuwhy::layer {

// Each that gives a bool says whether it took effect.
struct Marks {
  // `instance` is the first word of a VkInstance, or null for any.
  bool (*begin)(const void* instance) noexcept;
  bool (*end)() noexcept;
  bool (*discard)() noexcept;
  void (*capture_frames)(uint32_t count) noexcept;
  bool (*is_capturing)() noexcept;
};

// Loads the layer if Vulkan has yet to. If it cannot be loaded, none of the marks takes effect.
const Marks& marks();

}  // namespace gpuwhy::layer
