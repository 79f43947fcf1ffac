// The mistakes that `--bug NAME` plants, for docs/recipes.md. Those in data are made here, the rest by Renderer.
#pragma once

#include "world.h"

namespace demo {

enum class Bug : uint8_t { none, black, missing, nan, slow, hitch, crash, regression };

// The frame in which `hitch` and `crash` strike.
constexpr uint32_t unlucky_frame = 8;

// Ends the program unless `name` is a bug's.
Bug parse_bug(const char* name);

void plant(Bug bug, Meshes& meshes);
void plant(Bug bug, World& world);

}  // namespace demo
