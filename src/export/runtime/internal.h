#pragma once

// What the runtime's files share. It has a namespace, since the exported calls declare the same Vulkan functions.

#include <vector>

#include "runtime.h"

// clang-format off
#define INSTANCE_CALLS(X) \
  X(vkCmdBeginDebugUtilsLabelEXT) X(vkCmdEndDebugUtilsLabelEXT) X(vkCmdInsertDebugUtilsLabelEXT) X(vkCreateDevice) \
  X(vkDestroyInstance) X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkGetDeviceProcAddr) \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceProperties) \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkSetDebugUtilsObjectNameEXT)
#define DEVICE_CALLS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateMemory) X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkBindImageMemory) \
  X(vkCmdCopyBuffer) X(vkCmdCopyBufferToImage) X(vkCmdCopyImageToBuffer) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) \
  X(vkCreateBuffer) X(vkCreateCommandPool) X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyDevice) \
  X(vkEndCommandBuffer) X(vkFreeMemory) X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) \
  X(vkGetImageMemoryRequirements) X(vkGetImageSubresourceLayout) X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) \
  X(vkResetCommandPool)
// clang-format on

namespace runtime {

#define DECLARE(function) inline PFN_##function function;
INSTANCE_CALLS(DECLARE)
DEVICE_CALLS(DECLARE)

inline const char* picture_path = "picture.png";
inline const char* wanted_gpu = "";

inline VkPhysicalDevice physical;
inline bool has_addresses;
inline bool has_capture_replay;
// How much of the staging buffer the commands that are not yet submitted use.
inline VkDeviceSize staged;

// Part of an allocation.
struct Place {
  VkDeviceMemory memory;
  VkBuffer whole;  // covers the allocation, where its memory type allows
  char* mapped;    // likewise, or null
  VkDeviceSize offset;
};

// A buffer that only took another's place, at an offset that this device does not allow.
struct Stray {
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceSize size;
  Place place;
};

// The host's view of it, or null if it has memory that the host cannot write.
char* bytes_of(VkImage linear);
VkSubresourceLayout rows_of(VkImage image, VkImageSubresource part);
// In a block of its own, which `whole` covers from its start.
Place allocate_staging(VkDeviceSize size);
// For a device that gives addresses through capture-replay.
void release_addresses();
void free_memory();

constexpr VkDeviceSize round_up(VkDeviceSize value, VkDeviceSize unit) {
  return (value + unit - 1) / unit * unit;
}

constexpr VkDeviceSize greater(VkDeviceSize a, VkDeviceSize b) {
  return a > b ? a : b;
}

constexpr VkDeviceSize lesser(VkDeviceSize a, VkDeviceSize b) {
  return a < b ? a : b;
}

}  // namespace runtime

struct SharedMemory {
  runtime::Place place;
  std::vector<runtime::Stray> strays;
};
