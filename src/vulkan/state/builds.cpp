#include "vulkan/state/builds.h"

#include "vulkan/codec/conditions.h"

namespace gpuwhy::vulkan {
namespace {

using Range = VkAccelerationStructureBuildRangeInfoKHR;

}  // namespace

BuildCall flattened(BuildCall call, Arena& arena) {
  const std::span infos = arena.copy(items(call.pInfos, call.infoCount));
  const std::span<Range> ranges = arena.array<Range>(schema::geometry_total(call));
  Range* next = ranges.data();
  for (size_t index = 0; auto& info : infos) {
    next = std::copy_n(call.ppBuildRangeInfos[index++], info.geometryCount, next);
    if (info.pGeometries != nullptr) continue;
    const std::span geometries = arena.array<VkAccelerationStructureGeometryKHR>(info.geometryCount);
    std::ranges::transform(items(info.ppGeometries, info.geometryCount), geometries.begin(),
                           [](const auto* geometry) { return *geometry; });
    info.pGeometries = geometries.data();
  }
  call.pInfos = infos.data();
  call.ppBuildRangeInfos = reinterpret_cast<const Range* const*>(ranges.data());
  return call;
}

std::optional<BuildCall> unflattened(BuildCall call, Arena& arena) {
  const std::span<const Range*> starts = arena.array<const Range*>(call.infoCount);
  const auto* next = reinterpret_cast<const Range*>(call.ppBuildRangeInfos);
  for (size_t index = 0; const auto& info : items(call.pInfos, call.infoCount)) {
    if (info.geometryCount > 0 && info.pGeometries == nullptr) return std::nullopt;
    starts[index++] = next;
    next += info.geometryCount;
  }
  call.ppBuildRangeInfos = starts.data();
  return call;
}

VkAccelerationStructureBuildSizesInfoKHR build_sizes(const DeviceFunctions& vk, VkDevice device, const BuildCall& call,
                                                     uint32_t index) {
  // Its handles are ignored here, and may be ids.
  VkAccelerationStructureBuildGeometryInfoKHR info = call.pInfos[index];
  info.srcAccelerationStructure = info.dstAccelerationStructure = VK_NULL_HANDLE;
  std::vector<uint32_t> counts;
  for (const Range& range : items(call.ppBuildRangeInfos[index], info.geometryCount))
    counts.push_back(range.primitiveCount);
  VkAccelerationStructureBuildSizesInfoKHR sizes{VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
  vk.vkGetAccelerationStructureBuildSizesKHR(device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &info,
                                             counts.data(), &sizes);
  return sizes;
}

}  // namespace gpuwhy::vulkan
