// What the demo shows: a gold knot on a dais at sunset, with a glowing halo and three orbs that circle it.
#pragma once

#include <string>

#include "meshes.h"

namespace demo {

constexpr uint32_t picture_width = 960;
constexpr uint32_t picture_height = 540;

// The push constants of the shadow and lighting shaders.
struct Instance {
  Mat4 model;
  Vec3 color;
  float roughness = 0.5F;
  float metallic = 0;
  float glow = 0;  // Above 0, the object only emits: this many times its colour.
  float tile_size = 0;
};

struct Object {
  std::string name;
  Shape shape{};
  Instance instance;
};

// The uniform block of the same name in the shaders.
struct Scene {
  Mat4 camera;
  Mat4 sun_camera;
  Vec4 eye;
  Vec4 to_sun;
  Vec4 forward, right, down;  // The ray through x,y in clip space is forward + x * right + y * down.
  Vec4 halo;                  // centre and radius
  Vec4 halo_color;
  std::array<Vec4, 3> orbs;
  std::array<Vec4, 3> orb_colors;
  std::array<Vec4, 4> props;  // centres and radii of what lies on the floor
};

struct World {
  Scene scene;
  std::vector<Object> objects;  // roughly front to back
};

World world_at(uint32_t frame);

}  // namespace demo
