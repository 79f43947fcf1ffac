#include "allocations.h"

#include "wants.h"

namespace features {

using namespace kit;

VkDeviceMemory allocate_chained(Gpu& gpu, const VkMemoryRequirements& requirements, VkMemoryPropertyFlags wanted,
                                const void* chain) {
  VkPhysicalDeviceMemoryProperties offered;
  vkGetPhysicalDeviceMemoryProperties(gpu.physical, &offered);
  for (uint32_t type = 0; type < offered.memoryTypeCount; ++type) {
    if (!(requirements.memoryTypeBits >> type & 1) || (offered.memoryTypes[type].propertyFlags & wanted) != wanted)
      continue;
    return gpu.create(vkAllocateMemory, vkFreeMemory,
                      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                       .pNext = chain,
                       .allocationSize = requirements.size,
                       .memoryTypeIndex = type});
  }
  skip("a suitable memory type");
}

Addressed make_addressed(Gpu& gpu, const std::string& name, VkDeviceSize size, VkBufferUsageFlags usage,
                         Memory memory) {
  usage |=
      VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  Addressed buffer{{.size = size}};
  buffer.handle = gpu.create(vkCreateBuffer, vkDestroyBuffer,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
  gpu.named(buffer.handle, name);
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &requirements);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const bool mapped = memory == Memory::mapped;
  buffer.memory = allocate_chained(gpu, requirements, mapped ? coherent : device_local, &flags);
  check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
  if (mapped) buffer.mapping = map(gpu, buffer.memory);
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer.handle};
  buffer.address = vkGetBufferDeviceAddress(gpu.device, &info);
  return buffer;
}

}  // namespace features
