#include "vulkan/transfer/gpu.h"

namespace gpuwhy::vulkan {

Result<void> check(VkResult result, std::string_view call) {
  if (result >= VK_SUCCESS) return {};
  const bool no_memory = result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY;
  return fail(
      "{} failed with {}; {}", call, result_name(result),
      no_memory ? "close other programs that use the GPU and try again" : "run `gpuwhy doctor`, or try another driver");
}

Result<uint32_t> Gpu::memory_type(uint32_t allowed, VkMemoryPropertyFlags required,
                                  VkMemoryPropertyFlags preferred) const {
  for (const VkMemoryPropertyFlags wanted : {required | preferred, required}) {
    for (uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
      if ((allowed >> index & 1) != 0 && (memory.memoryTypes[index].propertyFlags & wanted) == wanted) return index;
    }
  }
  return fail("the device has no type of memory that suits a resource; choose another device");
}

Result<VkDeviceMemory> Owner::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags required,
                                       VkMemoryPropertyFlags preferred, const void* chain) {
  const uint32_t type = TRY(gpu_.memory_type(needs.memoryTypeBits, required, preferred));
  return create(gpu_.vk->vkAllocateMemory, gpu_.vk->vkFreeMemory,
                {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, needs.size, type}, "vkAllocateMemory");
}

Result<VkImage> Owner::create_image(const VkImageCreateInfo& info) {
  const DeviceFunctions& vk = *gpu_.vk;
  VkImage image = TRY(create(vk.vkCreateImage, vk.vkDestroyImage, info, "vkCreateImage"));
  VkMemoryRequirements needs;
  vk.vkGetImageMemoryRequirements(gpu_.device, image, &needs);
  VkDeviceMemory memory = TRY(allocate(needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
  TRY(check(vk.vkBindImageMemory(gpu_.device, image, memory, 0), "vkBindImageMemory"));
  return image;
}

void Owner::clear() {
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
}

}  // namespace gpuwhy::vulkan
