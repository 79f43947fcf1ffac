#pragma once

#include <vulkan/vk_icd.h>

#include <list>
#include <map>

#include "scheduler.h"

namespace disguise {

struct Device;

// A VkQueue points at one of these.
struct Queue {
  VK_LOADER_DATA loader_data{ICD_LOADER_MAGIC};  // The loader overwrites the first word of a dispatchable object.
  Device* device = nullptr;
  uint32_t family = 0;
  uint32_t index = 0;
  std::map<VkPrivateDataSlot, uint64_t> private_data;

  static Queue& of(VkQueue handle) { return *reinterpret_cast<Queue*>(handle); }
};

struct Device {
  using Handle = VkDevice;
  explicit Device(VkDevice device) : scheduler(device) {}

  Scheduler scheduler;
  std::list<Queue> queues;
};

}  // namespace disguise
