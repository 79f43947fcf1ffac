// Devices and their queue objects, which lavapipe must never be shown.
#include "device.h"

#include "addresses.h"
#include "counters.h"
#include "profile.h"
#include "table.h"

namespace disguise {
namespace {

VkResult vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDevice* handle) {
  const auto wanted = items(info->pQueueCreateInfos, info->queueCreateInfoCount);
  const auto families = profile().families;
  for (const VkDeviceQueueCreateInfo& one : wanted)
    if (one.queueFamilyIndex >= families.size() || one.queueCount > families[one.queueFamilyIndex].queues)
      return complain("the device has no such queue; ask vkGetPhysicalDeviceQueueFamilyProperties");

  const float priority = 1;
  const VkDeviceQueueCreateInfo only{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VkDeviceCreateInfo real = *info;
  real.queueCreateInfoCount = 1;
  real.pQueueCreateInfos = &only;
  const std::vector<const char*> extensions = without_added(real);
  const VkResult result = create_without_capture_replay(physical, real, allocator, handle);
  if (result != VK_SUCCESS) return result;

  Device& device = all<Device>().add(*handle, *handle);
  for (const VkDeviceQueueCreateInfo& one : wanted)
    for (uint32_t index = 0; index < one.queueCount; ++index)
      device.queues.push_back({.device = &device, .family = one.queueFamilyIndex, .index = index});
  return result;
}

void vkDestroyDevice(VkDevice device, const VkAllocationCallbacks* allocator) {
  if (device == nullptr) return;
  all<Device>().remove(device);
  next.vkDestroyDevice(device, allocator);
}

void vkGetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue* handle) {
  *handle = nullptr;
  for (Queue& queue : all<Device>().at(device).queues)
    if (queue.family == family && queue.index == index) *handle = reinterpret_cast<VkQueue>(&queue);
}

void vkGetDeviceQueue2(VkDevice device, const VkDeviceQueueInfo2* info, VkQueue* handle) {
  vkGetDeviceQueue(device, info->queueFamilyIndex, info->queueIndex, handle);
}

VkResult vkSetDebugUtilsObjectNameEXT(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
  return info->objectType == VK_OBJECT_TYPE_QUEUE ? VK_SUCCESS : next.vkSetDebugUtilsObjectNameEXT(device, info);
}

VkResult vkDebugMarkerSetObjectNameEXT(VkDevice device, const VkDebugMarkerObjectNameInfoEXT* info) {
  if (info->objectType == VK_DEBUG_REPORT_OBJECT_TYPE_QUEUE_EXT) return VK_SUCCESS;
  return next.vkDebugMarkerSetObjectNameEXT(device, info);
}

void vkQueueBeginDebugUtilsLabelEXT(VkQueue, const VkDebugUtilsLabelEXT*) {}
void vkQueueInsertDebugUtilsLabelEXT(VkQueue, const VkDebugUtilsLabelEXT*) {}
void vkQueueEndDebugUtilsLabelEXT(VkQueue) {}

std::mutex private_data_mutex;

VkResult vkSetPrivateData(VkDevice device, VkObjectType type, uint64_t object, VkPrivateDataSlot slot, uint64_t data) {
  if (type != VK_OBJECT_TYPE_QUEUE) return next.vkSetPrivateData(device, type, object, slot, data);
  const std::scoped_lock lock(private_data_mutex);
  reinterpret_cast<Queue*>(object)->private_data[slot] = data;
  return VK_SUCCESS;
}

void vkGetPrivateData(VkDevice device, VkObjectType type, uint64_t object, VkPrivateDataSlot slot, uint64_t* data) {
  if (type != VK_OBJECT_TYPE_QUEUE) return next.vkGetPrivateData(device, type, object, slot, data);
  const std::scoped_lock lock(private_data_mutex);
  *data = reinterpret_cast<Queue*>(object)->private_data[slot];
}

}  // namespace

Hooks device_hooks() {
  return {HOOK(vkCreateDevice),
          HOOK(vkDestroyDevice),
          HOOK(vkGetDeviceQueue),
          HOOK(vkGetDeviceQueue2),
          HOOK(vkSetDebugUtilsObjectNameEXT),
          HOOK(vkDebugMarkerSetObjectNameEXT),
          HOOK(vkQueueBeginDebugUtilsLabelEXT),
          HOOK(vkQueueInsertDebugUtilsLabelEXT),
          HOOK(vkQueueEndDebugUtilsLabelEXT),
          HOOK(vkSetPrivateData),
          HOOK(vkGetPrivateData)};
}

}  // namespace disguise
