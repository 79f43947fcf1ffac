// Programs with planted mistakes, and one that prints. None presents. In each, submit 0 only sets up.
#pragma once

#include "scene.h"

namespace faults {

using namespace scenes;

void invalid();
void meshes();
void prints();
void races();
void wasteful();

constexpr VkFormat target_format = VK_FORMAT_R8G8B8A8_UNORM;

// Clears the target, which must be in the general layout. It orders nothing, and sets no state.
void begin_rendering(VkCommandBuffer cmd, const Image& target);

// The push constants of copy.comp.
struct Copy {
  uint32_t from = 0;
  uint32_t to = 0;
};

}  // namespace faults
