#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "vulkan/codec/schema.h"

namespace gpuwhy::layer {

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr next_proc_address = nullptr;
  vulkan::InstanceFunctions next{};
  uint32_t api_version = VK_API_VERSION_1_0;
  std::atomic<bool> listens;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;

  // Of an instance or one of its physical devices.
  static Instance& of(const void* dispatchable);

  // The driver's extensions that we keep from the program, because replay could not reproduce them.
  [[nodiscard]] std::vector<std::string> hidden_extensions(VkPhysicalDevice physical) const;
};

// Our version of an instance-level function, or null if we have none.
PFN_vkVoidFunction instance_hook(std::string_view name);

}  // namespace gpuwhy::layer
