// The disguise is a Vulkan driver that wraps lavapipe, so it lies below every layer. Handles are lavapipe's own, except
// those of queues, and a function without a hook goes straight to lavapipe.
#pragma once

#include <vulkan/vulkan_core.h>

#include <span>
#include <string_view>
#include <vector>

// clang-format off
#define DISGUISE_NEXT_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateMemory) X(vkBeginCommandBuffer) X(vkBindBufferMemory) \
  X(vkBindBufferMemory2) X(vkBindImageMemory) X(vkBindImageMemory2) X(vkCmdBeginRenderPass) X(vkCmdBeginRenderPass2) \
  X(vkCmdBeginRendering) X(vkCmdBlitImage) X(vkCmdBlitImage2) X(vkCmdClearColorImage) X(vkCmdClearDepthStencilImage) \
  X(vkCmdCopyBufferToImage) X(vkCmdCopyBufferToImage2) X(vkCmdCopyImage) X(vkCmdCopyImage2) X(vkCmdCopyImageToBuffer) \
  X(vkCmdCopyImageToBuffer2) X(vkCmdEndRenderPass) X(vkCmdEndRenderPass2) X(vkCmdEndRendering) \
  X(vkCmdEndRendering2KHR) X(vkCmdExecuteCommands) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) \
  X(vkCmdPipelineBarrier2) X(vkCmdWaitEvents) X(vkCmdWaitEvents2) X(vkCreateBuffer) X(vkCreateCommandPool) \
  X(vkCreateDevice) X(vkCreateFence) X(vkCreateFramebuffer) X(vkCreateImage) X(vkCreateImageView) \
  X(vkCreateRenderPass) X(vkCreateRenderPass2) X(vkCreateSemaphore) X(vkCreateSwapchainKHR) \
  X(vkDebugMarkerSetObjectNameEXT) X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyDevice) X(vkDestroyFence) \
  X(vkDestroyFramebuffer) X(vkDestroyImage) X(vkDestroyImageView) X(vkDestroyRenderPass) X(vkDestroySemaphore) \
  X(vkDestroySwapchainKHR) X(vkEndCommandBuffer) X(vkFreeCommandBuffers) X(vkFreeMemory) \
  X(vkGetBufferDeviceAddress) \
  X(vkGetBufferMemoryRequirements) X(vkGetBufferMemoryRequirements2) X(vkGetDeviceBufferMemoryRequirements) \
  X(vkGetDeviceImageMemoryRequirements) X(vkGetDeviceProcAddr) X(vkGetDeviceQueue) X(vkGetEventStatus) \
  X(vkGetFenceStatus) X(vkGetImageMemoryRequirements) X(vkGetImageMemoryRequirements2) X(vkGetImageSubresourceLayout) \
  X(vkGetMemoryFdPropertiesKHR) X(vkGetMemoryHostPointerPropertiesEXT) X(vkGetPhysicalDeviceFeatures) \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPhysicalDeviceQueueFamilyProperties2) \
  X(vkGetPhysicalDeviceSurfaceSupportKHR) X(vkGetPrivateData) X(vkGetQueryPoolResults) X(vkGetSemaphoreCounterValue) \
  X(vkGetSwapchainImagesKHR) X(vkMapMemory) X(vkQueuePresentKHR) X(vkQueueSubmit) X(vkSetDebugUtilsObjectNameEXT) \
  X(vkSetPrivateData) X(vkSignalSemaphore) X(vkTransitionImageLayout) X(vkUnmapMemory) X(vkWaitForFences) \
  X(vkWaitSemaphores) X(vkCmdBeginQuery) X(vkCreateComputePipelines) X(vkCreateGraphicsPipelines) \
  X(vkCreateQueryPool) X(vkCreateShaderModule) X(vkEnumerateDeviceExtensionProperties) X(vkCmdUpdateBuffer)
// clang-format on

#define HOOK(name)                                                             \
  Hook {                                                                       \
    #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(name)) \
  }

namespace disguise {

// With the window systems' types erased, so that their headers are not needed.
using XcbPresentationSupport = VkBool32 (*)(VkPhysicalDevice, uint32_t family, void* connection, uint32_t visual);
using XlibPresentationSupport = VkBool32 (*)(VkPhysicalDevice, uint32_t family, void* display, unsigned long visual);

// Lavapipe's functions. They serve every device, whatever version and extensions the program enabled.
struct Functions {
#define DISGUISE_SLOT(name) PFN_##name name;
  DISGUISE_NEXT_FUNCTIONS(DISGUISE_SLOT)
#undef DISGUISE_SLOT
  XcbPresentationSupport vkGetPhysicalDeviceXcbPresentationSupportKHR;
  XlibPresentationSupport vkGetPhysicalDeviceXlibPresentationSupportKHR;
};
extern Functions next;
PFN_vkVoidFunction real_function(VkInstance instance, const char* name);

// A hook under a core name also serves that name's KHR and EXT forms.
struct Hook {
  std::string_view name;
  PFN_vkVoidFunction function;
};
using Hooks = std::vector<Hook>;

Hooks address_hooks();
Hooks barrier_hooks();
Hooks command_hooks();
Hooks copy_hooks();
Hooks counter_hooks();
Hooks device_hooks();
Hooks identity_hooks();
Hooks loss_hooks();
Hooks memory_hooks();
Hooks pass_hooks();
Hooks queue_hooks();
Hooks resource_hooks();
Hooks wait_hooks();
// Those that lavapipe lacks.
Hooks added_functions();

// Writes one line to standard error, and returns the error that a call gives when it is misused.
VkResult complain(const char* what);

template <class T>
const T* find_in_chain(const void* chain, VkStructureType tag) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != tag) link = link->pNext;
  return reinterpret_cast<const T*>(link);
}

template <class T>
T* find_in_chain(void* chain, VkStructureType tag) {
  return const_cast<T*>(find_in_chain<T>(static_cast<const void*>(chain), tag));
}

template <class T>
std::span<T> items(T* first, size_t count) {
  return {first, first != nullptr ? count : 0};
}

constexpr VkDeviceSize align_up(VkDeviceSize value, VkDeviceSize alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace disguise
