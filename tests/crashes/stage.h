// One frame, in which a fault can be planted. Every command stores through a pointer, and each draw adds 10 to red.
//
//   Frame
//     Before    a dispatch
//     Compute   a dispatch
//     Pass      Sky, Rock and Water, which are draws
//     After     a dispatch
#pragma once

#include <functional>

#include "scene.h"

namespace crashes {

using namespace kit;

// The push constants of poke.glsl.
struct Poke {
  VkDeviceAddress words = 0;
  uint32_t index = 0;
  uint32_t spins = 0;
};

enum class Style : uint8_t { plain, dynamic, secondary };

struct Plant {
  std::string marker;  // of the command that gets `poke`, or that `before` goes before
  Poke poke;
  std::function<void(VkCommandBuffer)> before;
};

class Stage {
 public:
  explicit Stage(Style style);

  // With memory of its own, which is the program's own pages if they are given.
  Buffer pointed_buffer(const std::string& name, VkDeviceSize size, void* pages = nullptr);
  [[nodiscard]] VkDeviceAddress address_of(const Buffer& buffer) const;
  void name(VkObjectType type, void* handle, const char* text) const;

  void record(const Plant& plant, VkCommandBufferUsageFlags flags = 0);
  // Records, submits, presents and waits.
  void frame(const Plant& plant = {});

  Gpu gpu;
  VkCommandBuffer cmd;
  Image target;
  Buffer scratch;

 private:
  void step(VkCommandBuffer into, const Plant& plant, const std::string& marker, bool draws);
  void pass(const Plant& plant);

  Style style_;
  Window window_;
  VkCommandBuffer secondary_;
  Pass pass_;
  Pipeline compute_;
  Pipeline graphics_;
};

}  // namespace crashes
