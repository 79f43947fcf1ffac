// A layer that times frames alike for any program, with or without a capture layer above it. It prints the time of each
// present in seconds, the resident pages and the processor time so far, and ends the program after METER_FRAMES of
// them. It serves one device.

#include <unistd.h>
#include <vulkan/vk_layer.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string_view>

namespace {

PFN_vkGetInstanceProcAddr next_instance_function;
PFN_vkGetDeviceProcAddr next_device_function;
PFN_vkQueuePresentKHR next_present;
VkInstance last_instance;

template <class Link>
auto* take_link(const void* chain, VkStructureType tag) {
  auto* link = static_cast<Link*>(const_cast<void*>(chain));
  while (link->sType != tag || link->function != VK_LAYER_LINK_INFO)
    link = static_cast<Link*>(const_cast<void*>(link->pNext));
  auto* taken = link->u.pLayerInfo;
  link->u.pLayerInfo = taken->pNext;
  return taken;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* made) {
  next_instance_function =
      take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(next_instance_function(nullptr, "vkCreateInstance"))(
      info, allocator, made);
  last_instance = *made;
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* made) {
  next_device_function = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                             ->pfnNextGetDeviceProcAddr;
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(next_instance_function(last_instance, "vkCreateDevice"));
  return create(physical, info, allocator, made);
}

long resident_pages() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages;
}

VkResult present(VkQueue queue, const VkPresentInfoKHR* info) {
  static long frames_left = std::strtol(std::getenv("METER_FRAMES"), nullptr, 10);
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  std::fprintf(stderr, "meter: %.6f %ld %.6f\n", now.count(), resident_pages(),
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  if (--frames_left == 0) ::_exit(0);
  return next_present(queue, info);
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
  const PFN_vkVoidFunction next = next_device_function(device, name);
  if (std::string_view(name) == "vkGetDeviceProcAddr") return reinterpret_cast<PFN_vkVoidFunction>(device_function);
  if (std::string_view(name) != "vkQueuePresentKHR" || next == nullptr) return next;
  next_present = reinterpret_cast<PFN_vkQueuePresentKHR>(next);
  return reinterpret_cast<PFN_vkVoidFunction>(present);
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* text) {
  const std::string_view name = text;
  if (name == "vkGetInstanceProcAddr") return reinterpret_cast<PFN_vkVoidFunction>(instance_function);
  if (name == "vkCreateInstance") return reinterpret_cast<PFN_vkVoidFunction>(create_instance);
  if (name == "vkCreateDevice") return reinterpret_cast<PFN_vkVoidFunction>(create_device);
  return next_instance_function(instance, text);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* negotiated) {  // NOLINT(readability-*)
  negotiated->loaderLayerInterfaceVersion = 2;
  negotiated->pfnGetInstanceProcAddr = instance_function;
  negotiated->pfnGetDeviceProcAddr = device_function;
  negotiated->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
