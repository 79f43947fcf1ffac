#pragma once

// A layer's place in the loader's chain, and its own record of each instance and device.

#include <memory>
#include <optional>

#include "vulkan/layering/handle_table.h"
#include "vulkan/layering/loader.h"

namespace gpuwhy::vulkan {

// Never destroyed: programs call Vulkan from their own static destructors.
template <class T>
HandleTable<T, 4>& owners() {
  static auto* const table = new HandleTable<T, 4>;
  return *table;
}

// Of an instance or a device, or of what shares its dispatch key.
template <class T>
T& owner_of(const void* dispatchable) {
  return *owners<T>().find(VK_OBJECT_TYPE_UNKNOWN, dispatch_key(dispatchable)).value;
}

template <class T>
void add_owner(const void* dispatchable, std::unique_ptr<T> owner) {
  owners<T>().insert(VK_OBJECT_TYPE_UNKNOWN, dispatch_key(dispatchable), {owner.release()});
}

// Before the handle is destroyed, since its key is read from it.
template <class T>
void forget_owner(const void* dispatchable) {
  owners<T>().erase(VK_OBJECT_TYPE_UNKNOWN, dispatch_key(dispatchable));
}

// Has the rest of the chain create an instance, and fills in `handle`, `next_proc_address` and `next`.
template <class Instance>
VkResult create_next_instance(const VkInstanceCreateInfo& info, const VkAllocationCallbacks* allocator,
                              VkInstance* handle, Instance& instance) {
  auto* link = loader_link<VkLayerInstanceCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO,
                                                      VK_LAYER_LINK_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  instance.next_proc_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(instance.next_proc_address(nullptr, "vkCreateInstance"));
  if (const VkResult result = create(&info, allocator, handle); result != VK_SUCCESS) return result;
  instance.handle = *handle;
  instance.next = load_functions(*handle, instance.next_proc_address);
  return VK_SUCCESS;
}

struct DeviceLink {
  PFN_vkCreateDevice create;
  PFN_vkGetInstanceProcAddr instance_proc_address;
  PFN_vkGetDeviceProcAddr device_proc_address;
  PFN_vkSetDeviceLoaderData set_loader_data;
};

// Takes this layer's link out of the chain, so that the next layer finds its own.
inline std::optional<DeviceLink> take_device_link(const VkDeviceCreateInfo& info, VkInstance instance) {
  constexpr VkStructureType tag = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  auto* link = loader_link<VkLayerDeviceCreateInfo>(info.pNext, tag, VK_LAYER_LINK_INFO);
  const auto* callback = loader_link<VkLayerDeviceCreateInfo>(info.pNext, tag, VK_LOADER_DATA_CALLBACK);
  if (link == nullptr || callback == nullptr) return std::nullopt;
  const VkLayerDeviceLink next = *link->u.pLayerInfo;
  link->u.pLayerInfo = next.pNext;
  return DeviceLink{reinterpret_cast<PFN_vkCreateDevice>(next.pfnNextGetInstanceProcAddr(instance, "vkCreateDevice")),
                    next.pfnNextGetInstanceProcAddr, next.pfnNextGetDeviceProcAddr, callback->u.pfnSetDeviceLoaderData};
}

// The vkGetInstanceProcAddr of a layer that has only these three of its own. `OfDevice` chooses all others.
template <class Instance, auto CreateInstance, auto DestroyInstance, auto CreateDevice, auto OfDevice>
PFN_vkVoidFunction VKAPI_CALL find_for_instance(VkInstance handle, const char* text) {
  const std::string_view name = text;
  const auto any = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  const PFN_vkGetInstanceProcAddr self =
      find_for_instance<Instance, CreateInstance, DestroyInstance, CreateDevice, OfDevice>;
  if (name == "vkGetInstanceProcAddr") return any(self);
  if (name == "vkCreateInstance") return any(CreateInstance);
  if (name == "vkDestroyInstance") return any(DestroyInstance);
  if (name == "vkCreateDevice") return any(CreateDevice);
  if (handle == VK_NULL_HANDLE) return nullptr;
  return OfDevice(name, owner_of<Instance>(handle).next_proc_address(handle, text));
}

// The body of vkNegotiateLoaderLayerInterfaceVersion.
inline VkResult negotiate(VkNegotiateLayerInterface& with, PFN_vkGetInstanceProcAddr of_instance,
                          PFN_vkGetDeviceProcAddr of_device) {
  if (with.loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  with.loaderLayerInterfaceVersion = 2;
  with.pfnGetInstanceProcAddr = of_instance;
  with.pfnGetDeviceProcAddr = of_device;
  with.pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

}  // namespace gpuwhy::vulkan
