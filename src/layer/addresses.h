#pragma once

// Device addresses may hide anywhere, so replay must have the same ones. A driver with capture-replay gives them again
// only to what was created with its flags, so we set those from the program's first allocation on.

#include "layer/device.h"
#include "vulkan/state/records.h"

namespace gpuwhy::layer {

// Turns on capture-replay in a chain of VkDeviceCreateInfo, as far as the program uses addresses and the driver has it.
Repeatable enable_repeatable(const Instance& instance, VkPhysicalDevice physical, const void*& chain, Arena& arena);

// What the driver gets in place of the program's own. The changed parts are in `arena`.
VkBufferCreateInfo for_driver(const Device& device, const VkBufferCreateInfo& info, Arena& arena);
VkMemoryAllocateInfo for_driver(const Device& device, VkMemoryAllocateInfo info, Arena& arena);

// These need Device::mutex.

// With what the driver got.
void track_opaque_address(Device& device, vulkan::Memory& memory, const VkMemoryAllocateInfo& info);
void track_address(Device& device, vulkan::Buffer& buffer, uint64_t address);
vulkan::record::Address address_record(const Device& device, const vulkan::Buffer& buffer);

}  // namespace gpuwhy::layer
