// Allocations that need more than the kit gives: a chain of structures, or a device address.
#pragma once

#include "kit/resources.h"

namespace features {

constexpr VkMemoryPropertyFlags device_local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

VkDeviceMemory allocate_chained(kit::Gpu& gpu, const VkMemoryRequirements& requirements, VkMemoryPropertyFlags wanted,
                                const void* chain);

struct Addressed : kit::Buffer {
  VkDeviceAddress address = 0;
};

// Transfers may read and write it.
Addressed make_addressed(kit::Gpu& gpu, const std::string& name, VkDeviceSize size, VkBufferUsageFlags usage = 0,
                         kit::Memory memory = kit::Memory::device);

constexpr VkDeviceSize align_up(VkDeviceSize value, VkDeviceSize alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// Records a write of one value, ordered against all around it.
void update(VkCommandBuffer cmd, const kit::Buffer& buffer, const auto& value, VkDeviceSize offset = 0) {
  kit::barrier(cmd);
  vkCmdUpdateBuffer(cmd, buffer.handle, offset, sizeof value, &value);
  kit::barrier(cmd);
}

}  // namespace features
