#include "layer/device_choice.h"

#include "layer/instance.h"
#include "layer/session.h"

namespace gpuwhy::layer {
namespace {

// The first of that name, or null.
VkPhysicalDevice chosen_device(VkInstance handle) {
  const vulkan::InstanceFunctions& vk = Instance::of(handle).next;
  for (VkPhysicalDevice physical : vulkan::enumerate<VkPhysicalDevice>(vk.vkEnumeratePhysicalDevices, handle)) {
    VkPhysicalDeviceProperties properties{};
    vk.vkGetPhysicalDeviceProperties(physical, &properties);
    if (properties.deviceName == Session::get().only_device()) return physical;
  }
  return VK_NULL_HANDLE;
}

void fill(VkPhysicalDevice& out, VkPhysicalDevice chosen) {
  out = chosen;
}

void fill(VkPhysicalDeviceGroupProperties& out, VkPhysicalDevice chosen) {
  out = {out.sType, out.pNext, 1, {chosen}, VK_FALSE};
}

template <class Item>
VkResult enumerate_chosen(VkInstance handle, uint32_t* count, Item* out) try {
  VkPhysicalDevice chosen = chosen_device(handle);
  if (chosen != VK_NULL_HANDLE && out != nullptr) {
    if (*count == 0) return VK_INCOMPLETE;
    fill(*out, chosen);
  }
  *count = chosen != VK_NULL_HANDLE ? 1 : 0;
  return VK_SUCCESS;
} catch (const std::exception&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

}  // namespace

PFN_vkVoidFunction device_choice_hook(std::string_view name) {
  if (Session::get().only_device().empty()) return nullptr;
  if (name == "vkEnumeratePhysicalDevices") {
    return reinterpret_cast<PFN_vkVoidFunction>(enumerate_chosen<VkPhysicalDevice>);
  }
  if (name == "vkEnumeratePhysicalDeviceGroups" || name == "vkEnumeratePhysicalDeviceGroupsKHR") {
    return reinterpret_cast<PFN_vkVoidFunction>(enumerate_chosen<VkPhysicalDeviceGroupProperties>);
  }
  return nullptr;
}

}  // namespace gpuwhy::layer
