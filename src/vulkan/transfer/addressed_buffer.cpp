#include "vulkan/transfer/addressed_buffer.h"

#include <algorithm>

#include "base/bytes.h"

namespace gpuwhy::vulkan {
namespace {

Result<AddressedBuffer> create_buffer(const Gpu& gpu, Owner& owner, uint64_t size, VkBufferUsageFlags usage,
                                      ByteView contents) {
  const DeviceFunctions& vk = *gpu.vk;
  usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
           VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VkBuffer buffer = TRY(owner.create(
      vk.vkCreateBuffer, vk.vkDestroyBuffer,
      {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size + AddressedBuffer::alignment, usage}, "vkCreateBuffer"));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(gpu.device, buffer, &needs);
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryPropertyFlags required =
      contents.empty() ? 0 : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkDeviceMemory memory = TRY(owner.allocate(needs, required, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &flags));
  TRY(check(vk.vkBindBufferMemory(gpu.device, buffer, memory, 0), "vkBindBufferMemory"));

  const VkBufferDeviceAddressInfo asked{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  const uint64_t start = vk.vkGetBufferDeviceAddress(gpu.device, &asked);
  const uint64_t address = round_up(start, AddressedBuffer::alignment);
  if (!contents.empty()) {
    void* mapped = nullptr;
    TRY(check(vk.vkMapMemory(gpu.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped), "vkMapMemory"));
    std::ranges::copy(contents, static_cast<uint8_t*>(mapped) + (address - start));
  }
  return AddressedBuffer{buffer, address - start, address, size};
}

}  // namespace

Result<AddressedBuffer> AddressedBuffer::create(const Gpu& gpu, Owner& owner, uint64_t size, VkBufferUsageFlags usage) {
  return create_buffer(gpu, owner, size, usage, {});
}

Result<AddressedBuffer> AddressedBuffer::create(const Gpu& gpu, Owner& owner, ByteView contents) {
  return create_buffer(gpu, owner, contents.size(), 0, contents);
}

}  // namespace gpuwhy::vulkan
