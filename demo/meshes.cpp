#include "meshes.h"

namespace demo {
namespace {

// A grid of columns by rows quads, whose corners `vertex(column, row)` gives.
void add_grid(Meshes& meshes, uint32_t columns, uint32_t rows, const auto& vertex) {
  const auto base = static_cast<uint32_t>(meshes.vertices.size());
  meshes.ranges.push_back({static_cast<uint32_t>(meshes.indices.size()), 6 * columns * rows});
  for (uint32_t row = 0; row <= rows; ++row)
    for (uint32_t column = 0; column <= columns; ++column) meshes.vertices.push_back(vertex(column, row));
  for (uint32_t row = 0; row < rows; ++row) {
    for (uint32_t column = 0; column < columns; ++column) {
      const uint32_t near = base + row * (columns + 1) + column;
      const uint32_t far = near + columns + 1;
      for (const uint32_t index : {near, near + 1, far + 1, near, far + 1, far}) meshes.indices.push_back(index);
    }
  }
}

float part_of_turn(uint32_t step, uint32_t steps) {
  return 2 * pi * static_cast<float>(step) / static_cast<float>(steps);
}

Vec3 direction(float longitude, float latitude) {
  return {std::cos(latitude) * std::sin(longitude), std::sin(latitude), std::cos(latitude) * std::cos(longitude)};
}

// A sphere of radius `bevel`, cut at the equator and at four meridians and pulled apart: by `core` into a box, and by
// `radius` into a cylinder. Each cut has two lines of vertices, and an extra row at each pole closes the cap.
void add_rounded(Meshes& meshes, Vec3 core, float radius, float bevel, uint32_t around, uint32_t up) {
  const uint32_t rows = 2 * up + 3;
  add_grid(meshes, 4 * (around + 1), rows, [&](uint32_t column, uint32_t row) {
    const uint32_t quarter = column / (around + 1);
    const float longitude = part_of_turn(column - quarter, 4 * around);
    const bool upper = row > up + 1;
    const float y = upper ? 1 : -1;
    if (row == 0 || row == rows) return Vertex{{0, y * (core.y + bevel), 0}, {0, y, 0}};
    const Vec3 normal = direction(longitude, part_of_turn(row - (upper ? 2 : 1), 4 * up) - pi / 2);
    const Vec3 corner{quarter % 4 < 2 ? core.x : -core.x, y * core.y, (quarter + 1) % 4 < 2 ? core.z : -core.z};
    return Vertex{corner + direction(longitude, 0) * radius + normal * bevel, normal};
  });
}

// A tube around a closed curve that is nowhere straight.
void add_tube(Meshes& meshes, float radius, uint32_t along, uint32_t around, const auto& curve) {
  add_grid(meshes, around, along, [&](uint32_t column, uint32_t row) {
    constexpr float step = 0.02F;
    const float t = part_of_turn(row % along, along);
    const Vec3 tangent = normalize(curve(t + step) - curve(t - step));
    const Vec3 side = normalize(cross(tangent, curve(t + step) + curve(t - step) - curve(t) * 2));
    const float angle = part_of_turn(column % around, around);
    const Vec3 normal = side * std::cos(angle) + cross(tangent, side) * std::sin(angle);
    return Vertex{curve(t) + normal * radius, normal};
  });
}

Vec3 trefoil(float t) {
  return Vec3{std::sin(t) + 2 * std::sin(2 * t), 2 * std::cos(2 * t) - std::cos(t), 1.25F * std::sin(3 * t)} *
         (1.0F / 3);
}

}  // namespace

Meshes make_meshes() {
  Meshes meshes;
  // In the order of Shape.
  add_grid(meshes, 1, 1, [](uint32_t column, uint32_t row) {
    return Vertex{{column == 0 ? -1.0F : 1.0F, 0, row == 0 ? 1.0F : -1.0F}, {0, 1, 0}};
  });
  add_rounded(meshes, {0, 0.06F, 0}, 0.98F, 0.02F, 24, 2);
  add_rounded(meshes, {0.2F, 2.5F, 0.2F}, 0, 0.04F, 2, 2);
  add_rounded(meshes, {}, 0, 1, 10, 10);
  add_rounded(meshes, {0.8F, 0.8F, 0.8F}, 0, 0.2F, 4, 4);
  add_tube(meshes, 0.21F, 160, 20, trefoil);
  add_tube(meshes, 0.016F, 96, 6, [](float t) { return Vec3{std::cos(t), std::sin(t), 0}; });
  add_tube(meshes, 0.007F, 96, 6, [](float t) { return Vec3{std::cos(t), 0, std::sin(t)}; });
  return meshes;
}

}  // namespace demo
