// Acceleration structures for the two ray scenes. Rays leave 0.5, 0.5, 0 along z, and meet what lies across them.
#pragma once

#include "allocations.h"
#include "stage.h"

namespace features {

// What both scenes want, with one more extension and its features.
Wants ray_wants(const char* extension, std::vector<Feature> features);

// Three of its own for each triangle. Triangle 0 lies aside, and triangle 1 across the rays at this distance.
std::array<float, 18> triangle_vertices(float distance);
// Moved along the rays by `distance`.
VkAccelerationStructureInstanceKHR instance_of(VkDeviceAddress bottom, uint32_t custom_index, float distance,
                                               uint32_t hit_record = 0);
Addressed make_input(Gpu& gpu, const std::string& name, VkDeviceSize bytes, Memory memory);

struct Geometry {
  VkAccelerationStructureGeometryKHR description{};
  VkAccelerationStructureBuildRangeInfoKHR range{};
};
Geometry triangles_at(VkDeviceAddress vertices);
Geometry instances_at(VkDeviceAddress instances, uint32_t number);

struct Structure {
  VkAccelerationStructureKHR handle{};
  VkDeviceAddress address = 0;
  Addressed storage;
  Addressed scratch;
  Geometry geometry;
  VkBuildAccelerationStructureFlagsKHR flags = 0;

  // Each is followed by a barrier.
  void build(const Gpu& gpu, VkCommandBuffer cmd) const;
  void refit(const Gpu& gpu, VkCommandBuffer cmd) const;
};

// Not yet built.
Structure make_structure(Gpu& gpu, const std::string& name, const Geometry& geometry,
                         VkBuildAccelerationStructureFlagsKHR flags = 0);

// These are built at once, and their inputs and scratch are then overwritten and destroyed.
//
// Indexed triangles whose vertices are at distance 1, and whose transform adds 2.
Structure bake_triangles(Gpu& gpu, const std::string& name);
// A compacted copy of triangles at distance 5. The original is destroyed too.
Structure bake_compacted(Gpu& gpu, const std::string& name);
// Boxes 0 and 1 lie aside, and box 2 spans the distances 1 to 9.
Structure bake_boxes(Gpu& gpu, const std::string& name);
Structure bake_instance(Gpu& gpu, const std::string& name, const VkAccelerationStructureInstanceKHR& instance);

// Writes them to consecutive elements of binding 0.
void write_structures(const Gpu& gpu, const Set& set, const std::vector<VkAccelerationStructureKHR>& structures);

}  // namespace features
