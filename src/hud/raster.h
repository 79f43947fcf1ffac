#pragma once

#include <imgui.h>

#include <cstdint>
#include <span>

namespace gpuwhy::hud {

// Blends Dear ImGui's triangles into rows of `pitch` opaque pixels, on the CPU. So the program's device needs no
// pipeline of ours, only a copy.
void rasterise(const ImDrawData& drawing, std::span<uint32_t> pixels, uint32_t pitch);

}  // namespace gpuwhy::hud
