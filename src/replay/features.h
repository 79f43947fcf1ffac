#pragma once

#include <string>
#include <vector>

#include "base/arena.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::replay {

// Takes from a decoded VkDeviceCreateInfo the extensions and features that only presenting, sharing or hinting needed.
void keep_what_replay_needs(VkDeviceCreateInfo& info, Arena& arena);

struct CaptureReplay {
  bool buffers = false;
  bool structures = false;
};
CaptureReplay capture_replay_on(const vulkan::InstanceFunctions& vk, VkPhysicalDevice physical);
// In those structures of a decoded VkDeviceCreateInfo that have these features.
void set_capture_replay(VkDeviceCreateInfo& info, CaptureReplay wanted);

// The names of the extensions and features in `info` that a device lacks.
std::vector<std::string> missing_from(const vulkan::InstanceFunctions& vk, VkPhysicalDevice physical,
                                      const VkDeviceCreateInfo& info);

}  // namespace gpuwhy::replay
