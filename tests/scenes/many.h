// The frames of the scene `many`, for a program that shows them in its own way.
#pragma once

#include <functional>

#include "scene.h"

namespace scenes {

struct FrameHooks {
  std::function<void(uint32_t frame)> before;  // must wait for the last frame
  std::function<void()> recorded;
  std::function<void(const Image& result)> submitted;
};

void draw_many(Gpu& gpu, const Options& options, const FrameHooks& hooks);

}  // namespace scenes
