#include "structures.h"

#include <algorithm>

namespace features {
namespace {

// No device may ask more of a scratch address.
constexpr VkDeviceSize scratch_alignment = 256;

VkAccelerationStructureBuildGeometryInfoKHR build_info(const Structure& structure) {
  const bool top = structure.geometry.description.geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR;
  return {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
          .type = top ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
          .flags = structure.flags,
          .dstAccelerationStructure = structure.handle,
          .geometryCount = 1,
          .pGeometries = &structure.geometry.description,
          .scratchData = {align_up(structure.scratch.address, scratch_alignment)}};
}

void record(const Gpu& gpu, VkCommandBuffer cmd, const VkAccelerationStructureBuildGeometryInfoKHR& info,
            const VkAccelerationStructureBuildRangeInfoKHR* range) {
  PROC(vkCmdBuildAccelerationStructuresKHR)(cmd, 1, &info, &range);
  barrier(cmd);
}

// The structure starts part of the way into its buffer.
void place(Gpu& gpu, Structure& structure, const std::string& name, VkDeviceSize bytes) {
  constexpr VkDeviceSize offset = 512;
  structure.storage =
      make_addressed(gpu, name + " storage", offset + bytes, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR);
  structure.handle = gpu.create(PROC(vkCreateAccelerationStructureKHR), PROC(vkDestroyAccelerationStructureKHR),
                                {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
                                 .buffer = structure.storage.handle,
                                 .offset = offset,
                                 .size = bytes,
                                 .type = build_info(structure).type});
  const VkDebugUtilsObjectNameInfoEXT label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                            .objectType = VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR,
                                            .objectHandle = reinterpret_cast<uint64_t>(structure.handle),
                                            .pObjectName = name.c_str()};
  check(PROC(vkSetDebugUtilsObjectNameEXT)(gpu.device, &label));
  const VkAccelerationStructureDeviceAddressInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR,
      .accelerationStructure = structure.handle};
  structure.address = PROC(vkGetAccelerationStructureDeviceAddressKHR)(gpu.device, &info);
}

// The input is written, used and overwritten within one command buffer, so it is right only during the build.
Structure bake(Gpu& gpu, const std::string& name, const auto& contents, const auto& geometry_at,
               VkBuildAccelerationStructureFlagsKHR flags = 0) {
  const Addressed input = make_input(gpu, name + " input", sizeof contents, Memory::device);
  Structure structure = make_structure(gpu, name, geometry_at(input.address), flags);
  gpu.run([&](VkCommandBuffer cmd) {
    update(cmd, input, contents);
    structure.build(gpu, cmd);
    vkCmdFillBuffer(cmd, input.handle, 0, VK_WHOLE_SIZE, 0);
  });
  destroy(gpu, input);
  destroy(gpu, structure.scratch);
  structure.scratch = {};
  return structure;
}

Geometry geometry_of(VkGeometryTypeKHR type, const VkAccelerationStructureGeometryDataKHR& data, uint32_t primitives) {
  return {{.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
           .geometryType = type,
           .geometry = data,
           .flags = VK_GEOMETRY_OPAQUE_BIT_KHR},
          {.primitiveCount = primitives}};
}

VkTransformMatrixKHR moved(float distance) {
  return {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, distance}}};
}

}  // namespace

Wants ray_wants(const char* extension, std::vector<Feature> features) {
  features.push_back(FEATURE_1_2(bufferDeviceAddress));
  features.push_back(
      FEATURE(AccelerationStructureFeaturesKHR, ACCELERATION_STRUCTURE_FEATURES_KHR, accelerationStructure));
  return {.extensions = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME,
                         extension},
          .features = features};
}

std::array<float, 18> triangle_vertices(float distance) {
  return {10, 0, 0.5, 14, 0, 0.5, 10, 4, 0.5, 0, 0, distance, 4, 0, distance, 0, 4, distance};
}

VkAccelerationStructureInstanceKHR instance_of(VkDeviceAddress bottom, uint32_t custom_index, float distance,
                                               uint32_t hit_record) {
  return {.transform = moved(distance),
          .instanceCustomIndex = custom_index,
          .mask = 0xff,
          .instanceShaderBindingTableRecordOffset = hit_record,
          .accelerationStructureReference = bottom};
}

Addressed make_input(Gpu& gpu, const std::string& name, VkDeviceSize bytes, Memory memory) {
  return make_addressed(gpu, name, bytes, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR, memory);
}

Geometry triangles_at(VkDeviceAddress vertices) {
  return geometry_of(VK_GEOMETRY_TYPE_TRIANGLES_KHR,
                     {.triangles = {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
                                    .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
                                    .vertexData = {vertices},
                                    .vertexStride = 12,
                                    .maxVertex = 5,
                                    .indexType = VK_INDEX_TYPE_NONE_KHR}},
                     2);
}

Geometry instances_at(VkDeviceAddress instances, uint32_t number) {
  return geometry_of(VK_GEOMETRY_TYPE_INSTANCES_KHR,
                     {.instances = {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
                                    .data = {instances}}},
                     number);
}

void Structure::build(const Gpu& gpu, VkCommandBuffer cmd) const {
  record(gpu, cmd, build_info(*this), &geometry.range);
}

void Structure::refit(const Gpu& gpu, VkCommandBuffer cmd) const {
  VkAccelerationStructureBuildGeometryInfoKHR info = build_info(*this);
  info.mode = VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
  info.srcAccelerationStructure = handle;
  record(gpu, cmd, info, &geometry.range);
}

Structure make_structure(Gpu& gpu, const std::string& name, const Geometry& geometry,
                         VkBuildAccelerationStructureFlagsKHR flags) {
  Structure structure{.geometry = geometry, .flags = flags};
  const VkAccelerationStructureBuildGeometryInfoKHR info = build_info(structure);
  VkAccelerationStructureBuildSizesInfoKHR sizes{.sType =
                                                     VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
  const auto get_sizes = PROC(vkGetAccelerationStructureBuildSizesKHR);
  get_sizes(gpu.device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &info, &geometry.range.primitiveCount, &sizes);
  place(gpu, structure, name, sizes.accelerationStructureSize);
  structure.scratch = make_addressed(gpu, name + " scratch",
                                     std::max(sizes.buildScratchSize, sizes.updateScratchSize) + scratch_alignment,
                                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  return structure;
}

Structure bake_triangles(Gpu& gpu, const std::string& name) {
  struct Input {
    VkTransformMatrixKHR transform;
    std::array<float, 18> vertices;
    std::array<uint16_t, 8> indices;
  };
  // The build skips the first two indices.
  const Input input{moved(2), triangle_vertices(1), {5, 5, 2, 1, 0, 4, 5, 3}};
  return bake(gpu, name, input, [](VkDeviceAddress address) {
    Geometry geometry = triangles_at(address + offsetof(Input, vertices));
    VkAccelerationStructureGeometryTrianglesDataKHR& triangles = geometry.description.geometry.triangles;
    triangles.indexType = VK_INDEX_TYPE_UINT16;
    triangles.indexData = {address + offsetof(Input, indices)};
    triangles.transformData = {address};
    geometry.range.primitiveOffset = 2 * sizeof(uint16_t);
    return geometry;
  });
}

Structure bake_compacted(Gpu& gpu, const std::string& name) {
  const Structure original = bake(gpu, name + " original", triangle_vertices(5), triangles_at,
                                  VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR);
  constexpr VkQueryType type = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
  VkQueryPool pool =
      gpu.create(vkCreateQueryPool, vkDestroyQueryPool,
                 {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = type, .queryCount = 1});
  gpu.run([&](VkCommandBuffer cmd) {
    vkCmdResetQueryPool(cmd, pool, 0, 1);
    PROC(vkCmdWriteAccelerationStructuresPropertiesKHR)(cmd, 1, &original.handle, type, pool, 0);
  });
  VkDeviceSize bytes = 0;
  check(vkGetQueryPoolResults(gpu.device, pool, 0, 1, sizeof bytes, &bytes, sizeof bytes,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  Structure compacted{.geometry = original.geometry};
  place(gpu, compacted, name, bytes);
  gpu.run([&](VkCommandBuffer cmd) {
    const VkCopyAccelerationStructureInfoKHR copy{.sType = VK_STRUCTURE_TYPE_COPY_ACCELERATION_STRUCTURE_INFO_KHR,
                                                  .src = original.handle,
                                                  .dst = compacted.handle,
                                                  .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
    PROC(vkCmdCopyAccelerationStructureKHR)(cmd, &copy);
    barrier(cmd);
  });
  gpu.destroy(pool);
  gpu.destroy(original.handle);
  destroy(gpu, original.storage);
  return compacted;
}

Structure bake_boxes(Gpu& gpu, const std::string& name) {
  const std::array<VkAabbPositionsKHR, 3> boxes{{{10, 0, 1, 11, 1, 9}, {20, 0, 1, 21, 1, 9}, {0, 0, 1, 1, 1, 9}}};
  return bake(gpu, name, boxes, [](VkDeviceAddress address) {
    return geometry_of(VK_GEOMETRY_TYPE_AABBS_KHR,
                       {.aabbs = {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR,
                                  .data = {address},
                                  .stride = sizeof(VkAabbPositionsKHR)}},
                       3);
  });
}

Structure bake_instance(Gpu& gpu, const std::string& name, const VkAccelerationStructureInstanceKHR& instance) {
  return bake(gpu, name, instance, [](VkDeviceAddress address) { return instances_at(address, 1); });
}

void write_structures(const Gpu& gpu, const Set& set, const std::vector<VkAccelerationStructureKHR>& structures) {
  const VkWriteDescriptorSetAccelerationStructureKHR handles{
      .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR,
      .accelerationStructureCount = count(structures),
      .pAccelerationStructures = structures.data()};
  const VkWriteDescriptorSet all{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                 .pNext = &handles,
                                 .dstSet = set.handle,
                                 .descriptorCount = count(structures),
                                 .descriptorType = VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR};
  vkUpdateDescriptorSets(gpu.device, 1, &all, 0, nullptr);
}

}  // namespace features
