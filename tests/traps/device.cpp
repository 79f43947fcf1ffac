// The kit asks for one queue and few features. The linker sends its vkCreateDevice here, which asks for up to two
// queues of every family and for those features of the scenes that the device has.
#include <algorithm>
#include <string_view>
#include <utility>

#include "stage.h"

extern "C" {

VkResult __real_vkCreateDevice(VkPhysicalDevice, const VkDeviceCreateInfo*, const VkAllocationCallbacks*, VkDevice*);

VkResult __wrap_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* asked,
                               const VkAllocationCallbacks* allocator, VkDevice* device) {
  VkPhysicalDeviceVulkan13Features has13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features has12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                         .pNext = &has13};
  VkPhysicalDeviceVulkan11Features has11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                         .pNext = &has12};
  VkPhysicalDeviceFeatures2 has{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &has11};
  vkGetPhysicalDeviceFeatures2(physical, &has);

  VkPhysicalDeviceDynamicRenderingLocalReadFeatures local_read{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES,
      .dynamicRenderingLocalRead = VK_TRUE};
  VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
      .graphicsPipelineLibrary = VK_TRUE};
  void* of_extensions = nullptr;
  for (const std::string_view name : std::span(asked->ppEnabledExtensionNames, asked->enabledExtensionCount)) {
    if (name == VK_KHR_DYNAMIC_RENDERING_LOCAL_READ_EXTENSION_NAME)
      local_read.pNext = std::exchange(of_extensions, &local_read);
    if (name == VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME)
      libraries.pNext = std::exchange(of_extensions, &libraries);
  }
  VkPhysicalDeviceVulkan13Features features13{
      .sType = has13.sType,
      .pNext = of_extensions,
      .inlineUniformBlock = VK_TRUE,
      .descriptorBindingInlineUniformBlockUpdateAfterBind = has13.descriptorBindingInlineUniformBlockUpdateAfterBind,
      .synchronization2 = VK_TRUE,
      .dynamicRendering = VK_TRUE,
      .maintenance4 = VK_TRUE};
  VkPhysicalDeviceVulkan12Features features12{
      .sType = has12.sType,
      .pNext = &features13,
      .drawIndirectCount = has12.drawIndirectCount,
      .descriptorBindingStorageBufferUpdateAfterBind = has12.descriptorBindingStorageBufferUpdateAfterBind,
      .descriptorBindingPartiallyBound = has12.descriptorBindingPartiallyBound,
      .imagelessFramebuffer = VK_TRUE,
      .separateDepthStencilLayouts = VK_TRUE,
      .hostQueryReset = VK_TRUE,
      .timelineSemaphore = VK_TRUE};
  const VkPhysicalDeviceVulkan11Features features11{
      .sType = has11.sType, .pNext = &features12, .shaderDrawParameters = has11.shaderDrawParameters};
  const VkPhysicalDeviceFeatures features{.multiDrawIndirect = has.features.multiDrawIndirect,
                                          .depthBounds = has.features.depthBounds,
                                          .occlusionQueryPrecise = has.features.occlusionQueryPrecise,
                                          .pipelineStatisticsQuery = has.features.pipelineStatisticsQuery,
                                          .fragmentStoresAndAtomics = has.features.fragmentStoresAndAtomics};

  const std::array priorities = {1.F, 1.F};
  std::vector<VkDeviceQueueCreateInfo> queues;
  for (const VkQueueFamilyProperties& family : traps::queue_families(physical)) {
    queues.push_back({.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                      .queueFamilyIndex = kit::count(queues),
                      .queueCount = std::min(family.queueCount, 2U),
                      .pQueuePriorities = priorities.data()});
  }
  VkDeviceCreateInfo info = *asked;
  info.pNext = &features11;
  info.queueCreateInfoCount = kit::count(queues);
  info.pQueueCreateInfos = queues.data();
  info.pEnabledFeatures = &features;
  return __real_vkCreateDevice(physical, &info, allocator, device);
}

}  // extern "C"
