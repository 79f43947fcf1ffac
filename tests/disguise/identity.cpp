// What the physical device says about itself.
#include <algorithm>
#include <cstdio>

#include "addresses.h"
#include "counters.h"
#include "losses.h"
#include "profile.h"

namespace disguise {
namespace {

void disguise_properties(VkPhysicalDeviceProperties& properties) {
  std::snprintf(properties.deviceName, sizeof properties.deviceName, "%s", profile().device_name);
  properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  properties.sparseProperties = {};
  VkPhysicalDeviceLimits& limits = properties.limits;
  limits.nonCoherentAtomSize = profile().atom_bytes;
  limits.bufferImageGranularity = profile().granularity_bytes;
  limits.sparseAddressSpaceSize = 0;
  // Alike in all profiles: a program's descriptor offsets cannot be changed at replay.
  limits.minUniformBufferOffsetAlignment = 256;
  limits.minStorageBufferOffsetAlignment = 64;
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  next.vkGetPhysicalDeviceProperties(physical, properties);
  disguise_properties(*properties);
}

template <class Ids>
void disguise_uuid(void* chain, VkStructureType tag) {
  if (auto* ids = find_in_chain<Ids>(chain, tag)) std::ranges::fill(ids->deviceUUID, profile().poison_byte);
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
  next.vkGetPhysicalDeviceProperties2(physical, properties);
  disguise_properties(properties->properties);
  void* chain = properties->pNext;
  disguise_driver_id(chain);
  disguise_uuid<VkPhysicalDeviceIDProperties>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
  disguise_uuid<VkPhysicalDeviceVulkan11Properties>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
}

// No disguised family binds sparse memory.
void hide_sparse(VkPhysicalDeviceFeatures& features) {
  for (VkBool32* feature :
       {&features.shaderResourceResidency, &features.sparseBinding, &features.sparseResidencyBuffer,
        &features.sparseResidencyImage2D, &features.sparseResidencyImage3D, &features.sparseResidency2Samples,
        &features.sparseResidency4Samples, &features.sparseResidency8Samples, &features.sparseResidency16Samples,
        &features.sparseResidencyAliased})
    *feature = VK_FALSE;
}

void vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures* features) {
  next.vkGetPhysicalDeviceFeatures(physical, features);
  hide_sparse(*features);
}

void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  next.vkGetPhysicalDeviceFeatures2(physical, features);
  hide_sparse(features->features);
  offer_capture_replay(features->pNext);
  offer_counters(features->pNext);
  offer_loss_reports(features->pNext);
}

void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* properties) {
  *properties = {};
  for (const MemoryType& type : profile().types)
    properties->memoryTypes[properties->memoryTypeCount++] = {type.flags, type.heap};
  for (const VkMemoryHeap& heap : profile().heaps) properties->memoryHeaps[properties->memoryHeapCount++] = heap;
}

void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2* properties) {
  vkGetPhysicalDeviceMemoryProperties(physical, &properties->memoryProperties);
  auto* budget = find_in_chain<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
      properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  for (uint32_t heap = 0; budget != nullptr && heap < VK_MAX_MEMORY_HEAPS; ++heap) {
    budget->heapBudget[heap] = properties->memoryProperties.memoryHeaps[heap].size;
    budget->heapUsage[heap] = 0;
  }
}

// Vulkan's two-call idiom. `fill` gets lavapipe's only family into an item, and returns the item's core properties.
template <class Item>
void list_families(uint32_t* count, Item* list, const auto& fill) {
  const auto offered = static_cast<uint32_t>(profile().families.size());
  *count = list != nullptr ? std::min(*count, offered) : offered;
  for (uint32_t index = 0; list != nullptr && index < *count; ++index) {
    const Family& family = profile().families[index];
    uint32_t one = 1;
    VkQueueFamilyProperties& properties = *fill(&one, &list[index]);
    properties.queueFlags = family.flags;
    properties.queueCount = family.queues;
    if (!family.timestamps) properties.timestampValidBits = 0;
  }
}

void vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t* count,
                                              VkQueueFamilyProperties* list) {
  list_families(count, list, [&](uint32_t* one, VkQueueFamilyProperties* item) {
    next.vkGetPhysicalDeviceQueueFamilyProperties(physical, one, item);
    return item;
  });
}

void vkGetPhysicalDeviceQueueFamilyProperties2(VkPhysicalDevice physical, uint32_t* count,
                                               VkQueueFamilyProperties2* list) {
  list_families(count, list, [&](uint32_t* one, VkQueueFamilyProperties2* item) {
    next.vkGetPhysicalDeviceQueueFamilyProperties2(physical, one, item);
    if (auto* free_transfers = find_in_chain<VkQueueFamilyOwnershipTransferPropertiesKHR>(
            item->pNext, VK_STRUCTURE_TYPE_QUEUE_FAMILY_OWNERSHIP_TRANSFER_PROPERTIES_KHR))
      free_transfers->optimalImageTransferToQueueFamilies = 0;
    return &item->queueFamilyProperties;
  });
}

bool presents(uint32_t family) {
  return family < profile().families.size() && profile().families[family].presents;
}

VkBool32 xcb_support(VkPhysicalDevice physical, uint32_t family, void* connection, uint32_t visual) {
  return presents(family) && next.vkGetPhysicalDeviceXcbPresentationSupportKHR(physical, 0, connection, visual);
}

VkBool32 xlib_support(VkPhysicalDevice physical, uint32_t family, void* display, unsigned long visual) {
  return presents(family) && next.vkGetPhysicalDeviceXlibPresentationSupportKHR(physical, 0, display, visual);
}

VkResult vkGetPhysicalDeviceSurfaceSupportKHR(VkPhysicalDevice physical, uint32_t family, VkSurfaceKHR surface,
                                              VkBool32* supported) {
  *supported = VK_FALSE;
  if (!presents(family)) return VK_SUCCESS;
  return next.vkGetPhysicalDeviceSurfaceSupportKHR(physical, 0, surface, supported);
}

}  // namespace

Hooks identity_hooks() {
  return {HOOK(vkGetPhysicalDeviceProperties),
          HOOK(vkGetPhysicalDeviceProperties2),
          HOOK(vkGetPhysicalDeviceFeatures),
          HOOK(vkGetPhysicalDeviceFeatures2),
          HOOK(vkGetPhysicalDeviceMemoryProperties),
          HOOK(vkGetPhysicalDeviceMemoryProperties2),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties2),
          HOOK(vkGetPhysicalDeviceSurfaceSupportKHR),
          {"vkGetPhysicalDeviceXcbPresentationSupportKHR", reinterpret_cast<PFN_vkVoidFunction>(xcb_support)},
          {"vkGetPhysicalDeviceXlibPresentationSupportKHR", reinterpret_cast<PFN_vkVoidFunction>(xlib_support)}};
}

}  // namespace disguise
