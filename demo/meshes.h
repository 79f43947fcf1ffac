// The demo's shapes, computed at start-up into one vertex and one index list.
#pragma once

#include <cstdint>
#include <vector>

#include "geometry.h"

namespace demo {

enum class Shape : uint8_t { floor, step, pillar, sphere, cube, knot, halo, rim };

struct Vertex {
  Vec3 position;
  Vec3 normal;
};

struct Meshes {
  struct Range {
    uint32_t first_index = 0;
    uint32_t index_count = 0;
  };

  std::vector<Vertex> vertices;
  std::vector<uint32_t> indices;  // counter-clockwise seen from outside
  std::vector<Range> ranges;      // by Shape
};

Meshes make_meshes();

}  // namespace demo
