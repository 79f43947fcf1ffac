// Allocations: poisoned when fresh, and unmappable or non-coherent as their type says.
#include "memory.h"

#include <algorithm>

#include "losses.h"
#include "profile.h"
#include "shadow.h"
#include "table.h"

namespace disguise {
namespace {

// Non-coherent memory has one from its first mapping on, since unmapping neither flushes nor invalidates.
struct HostView : Shadow {
  using Handle = VkDeviceMemory;
  using Shadow::Shadow;
};

bool starts_defined(const void* chain) {
  const auto* host =
      find_in_chain<VkImportMemoryHostPointerInfoEXT>(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
  const auto* file = find_in_chain<VkImportMemoryFdInfoKHR>(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
  const auto* flags = find_in_chain<VkMemoryAllocateFlagsInfo>(chain, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  return (host != nullptr && host->handleType != 0) || (file != nullptr && file->handleType != 0) ||
         (flags != nullptr && (flags->flags & VK_MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT));
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* allocator,
                          VkDeviceMemory* handle) {
  if (info->memoryTypeIndex >= profile().types.size())
    return complain("the device has no such memory type; ask vkGetPhysicalDeviceMemoryProperties");
  VkMemoryAllocateInfo real = *info;
  real.memoryTypeIndex = 0;
  Pages pages;
  if (const VkResult taken = take_pages(*info, pages); taken != VK_SUCCESS) return taken;
  const VkImportMemoryHostPointerInfoEXT import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, info->pNext,
                                                VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                                pages.start.get()};
  if (pages.start != nullptr) real.pNext = &import;
  VkResult result = next.vkAllocateMemory(device, &real, allocator, handle);
  if (result != VK_SUCCESS) return result;
  void* pointer = nullptr;
  result = next.vkMapMemory(device, *handle, 0, VK_WHOLE_SIZE, 0, &pointer);
  if (result != VK_SUCCESS) {
    next.vkFreeMemory(device, *handle, allocator);
    return result;
  }
  const std::span bytes(static_cast<uint8_t*>(pointer), info->allocationSize);
  if (!starts_defined(info->pNext)) std::ranges::fill(bytes, profile().poison_byte);
  all<Memory>().add(*handle, info->memoryTypeIndex, bytes, pages);
  report_binding(*handle, bytes, true);
  return result;
}

void vkFreeMemory(VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks* allocator) {
  if (handle == nullptr) return;
  const Pages until_freed = all<Memory>().at(handle).pages;
  report_binding(handle, all<Memory>().at(handle).bytes, false);
  all<HostView>().remove(handle);
  all<Memory>().remove(handle);
  next.vkUnmapMemory(device, handle);
  next.vkFreeMemory(device, handle, allocator);
}

VkResult vkMapMemory(VkDevice, VkDeviceMemory handle, VkDeviceSize offset, VkDeviceSize, VkMemoryMapFlags,
                     void** pointer) {
  const Memory& memory = all<Memory>().at(handle);
  const VkMemoryPropertyFlags flags = profile().types[memory.type].flags;
  if (!(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)) {
    complain("this memory is not host-visible; copy it to memory that is");
    return VK_ERROR_MEMORY_MAP_FAILED;
  }
  uint8_t* base = flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                      ? memory.bytes.data()
                      : all<HostView>().add(handle, memory.bytes, profile().atom_bytes, profile().poison_byte).host();
  *pointer = base + offset;
  return VK_SUCCESS;
}

VkResult vkMapMemory2(VkDevice device, const VkMemoryMapInfo* info, void** pointer) {
  return vkMapMemory(device, info->memory, info->offset, info->size, info->flags, pointer);
}

void vkUnmapMemory(VkDevice, VkDeviceMemory) {}

VkResult vkUnmapMemory2(VkDevice, const VkMemoryUnmapInfo*) {
  return VK_SUCCESS;
}

template <void (Shadow::*Action)(size_t, size_t)>
VkResult on_ranges(VkDevice, uint32_t count, const VkMappedMemoryRange* ranges) {
  for (const VkMappedMemoryRange& range : items(ranges, count)) {
    HostView* view = all<HostView>().find(range.memory);
    if (view == nullptr) continue;
    const VkDeviceSize size = all<Memory>().at(range.memory).bytes.size();
    const VkDeviceSize end = range.size == VK_WHOLE_SIZE ? size : range.offset + range.size;
    const VkDeviceSize atom = profile().atom_bytes;
    if (range.offset > end || end > size || range.offset % atom != 0 || (end % atom != 0 && end != size))
      return complain("a mapped range is not whole atoms of its memory; align it to nonCoherentAtomSize");
    if (range.offset < end) (view->*Action)(range.offset, end);
  }
  return VK_SUCCESS;
}

constexpr auto vkFlushMappedMemoryRanges = on_ranges<&Shadow::flush>;
constexpr auto vkInvalidateMappedMemoryRanges = on_ranges<&Shadow::invalidate>;

VkResult vkGetMemoryHostPointerPropertiesEXT(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                             const void* pointer, VkMemoryHostPointerPropertiesEXT* properties) {
  const VkResult result = next.vkGetMemoryHostPointerPropertiesEXT(device, type, pointer, properties);
  properties->memoryTypeBits = profile().types_with(VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) &
                               ~profile().types_with(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  return result;
}

VkResult vkGetMemoryFdPropertiesKHR(VkDevice device, VkExternalMemoryHandleTypeFlagBits type, int file,
                                    VkMemoryFdPropertiesKHR* properties) {
  const VkResult result = next.vkGetMemoryFdPropertiesKHR(device, type, file, properties);
  properties->memoryTypeBits = profile().types_with(0);
  return result;
}

}  // namespace

void notice_device_writes() {
  all<HostView>().for_each([](HostView& view) { view.notice_device_writes(); });
}

Hooks memory_hooks() {
  return {HOOK(vkAllocateMemory),
          HOOK(vkFreeMemory),
          HOOK(vkMapMemory),
          HOOK(vkMapMemory2),
          HOOK(vkUnmapMemory),
          HOOK(vkUnmapMemory2),
          HOOK(vkFlushMappedMemoryRanges),
          HOOK(vkInvalidateMappedMemoryRanges),
          HOOK(vkGetMemoryHostPointerPropertiesEXT),
          HOOK(vkGetMemoryFdPropertiesKHR)};
}

}  // namespace disguise
