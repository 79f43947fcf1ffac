#pragma once

#include "base/arena.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

using BuildCall = args::vkCmdBuildAccelerationStructuresKHR;

// The program's call in the form that the codec takes: geometries and ranges in plain arrays.
BuildCall flattened(BuildCall call, Arena& arena);
// A decoded call in the form that a driver takes. Nothing if it lacks its geometries.
std::optional<BuildCall> unflattened(BuildCall call, Arena& arena);

// What a device needs for one structure of a call in the driver's form.
VkAccelerationStructureBuildSizesInfoKHR build_sizes(const DeviceFunctions& vk, VkDevice device, const BuildCall& call,
                                                     uint32_t index);

}  // namespace gpuwhy::vulkan
