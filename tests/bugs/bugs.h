// Scenes with planted bugs. Every frame is the same, so each finds what the frame before left in its images.
#pragma once

#include "scene.h"
#include "wants.h"

namespace bugs {

using namespace scenes;
using features::Feature;

// `variant` is glsl, non_semantic, stripped or hlsl, for the shader at fault, or sound for no bug.
void spread(uint32_t frames, const std::string& variant);
void meshes(uint32_t frames);
void threads(uint32_t frames);

constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

// Records the commands once, and shows the picture that they leave.
void show_frames(Gpu& gpu, uint32_t frames, const Image& picture, const auto& record) {
  Window window(gpu, size);
  VkCommandBuffer cmd = gpu.command_buffer("Frame");
  Gpu::begin(cmd, 0);
  record(cmd);
  Gpu::end(cmd);
  for (uint32_t frame = 0; frame < frames; ++frame) {
    window.acquire();
    gpu.submit({cmd});
    window.show(picture);
  }
  gpu.wait();
}

}  // namespace bugs
