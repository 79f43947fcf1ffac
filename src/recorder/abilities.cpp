#include "recorder/abilities.h"

#include "vulkan/layering/loader.h"

namespace gpuwhy::recorder {

using namespace vulkan;

DeviceCreation::DeviceCreation(const InstanceFunctions& vk, VkPhysicalDevice physical, const VkDeviceCreateInfo& asked)
    : info(asked),
      vk_(vk),
      physical_(physical),
      offered_(enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, physical, nullptr)) {
  describe();
  abilities.software = gpu.type == VK_PHYSICAL_DEVICE_TYPE_CPU;
  // Hardware drivers pin what they import, and several refuse pages of a file.
  abilities.imports = abilities.software && add(VK_KHR_EXTERNAL_MEMORY_EXTENSION_NAME) &&
                      add(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  abilities.buffer_markers = add(VK_AMD_BUFFER_MARKER_EXTENSION_NAME);
  // A program that sets checkpoints of its own would take ours for its pointers.
  constexpr const char* checkpoints = VK_NV_DEVICE_DIAGNOSTIC_CHECKPOINTS_EXTENSION_NAME;
  const auto enabled = items(asked.ppEnabledExtensionNames, asked.enabledExtensionCount);
  abilities.checkpoints =
      !abilities.buffer_markers && !std::ranges::contains(enabled, std::string_view(checkpoints)) && add(checkpoints);
  abilities.faults = add(VK_EXT_DEVICE_FAULT_EXTENSION_NAME, faults_, &VkPhysicalDeviceFaultFeaturesEXT::deviceFault);
  faults_.deviceFaultVendorBinary = VK_FALSE;
  abilities.bindings = add(VK_EXT_DEVICE_ADDRESS_BINDING_REPORT_EXTENSION_NAME, bindings_,
                           &VkPhysicalDeviceAddressBindingReportFeaturesEXT::reportAddressBinding);
  for (const std::string_view name : enabled) {
    for (const char* part : {"generated_commands", "address_commands", "NV_mesh", "NV_ray_tracing", "shader_enqueue",
                             "copy_memory_indirect", "micromap"})
      gpu.has_unlisted_commands |= name.contains(part) && schema::find_extension(name) == nullptr ? 1 : 0;
  }
  gpu.reports_faults = abilities.faults ? 1 : 0;
  gpu.reports_bindings = abilities.bindings ? 1 : 0;
}

bool DeviceCreation::is_offered(std::string_view extension) const {
  return std::ranges::any_of(offered_, [&](const auto& one) { return one.extensionName == extension; });
}

bool DeviceCreation::add(const char* extension) {
  if (!is_offered(extension)) return false;
  enable_extension(info, names_, extension);
  return true;
}

template <class Features>
bool DeviceCreation::add(const char* extension, Features& features, VkBool32 Features::* feature) {
  if (!is_offered(extension) || vk_.vkGetPhysicalDeviceFeatures2 == nullptr) return false;
  if (const auto* own = find_in_chain<Features>(info.pNext, features.sType))
    return own->*feature != VK_FALSE && add(extension);
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features};
  vk_.vkGetPhysicalDeviceFeatures2(physical_, &head);
  if (features.*feature == VK_FALSE) return false;
  features.pNext = writable(std::exchange(info.pNext, &features));
  return add(extension);
}

void DeviceCreation::describe() {
  VkPhysicalDeviceProperties properties;
  vk_.vkGetPhysicalDeviceProperties(physical_, &properties);
  gpu.name.set(properties.deviceName);
  gpu.vendor_id = properties.vendorID;
  gpu.device_id = properties.deviceID;
  gpu.type = properties.deviceType;
  gpu.api_version = properties.apiVersion;
  gpu.driver_version = properties.driverVersion;

  VkPhysicalDeviceMemoryProperties memory;
  vk_.vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
  for (const VkMemoryHeap& heap : items(memory.memoryHeaps, memory.memoryHeapCount))
    gpu.memory_bytes += (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ? heap.size : 0;

  if (vk_.vkGetPhysicalDeviceProperties2 == nullptr || !is_offered(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) return;
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vk_.vkGetPhysicalDeviceProperties2(physical_, &head);
  gpu.driver_name.set(driver.driverName);
  gpu.driver_info.set(driver.driverInfo);
}

}  // namespace gpuwhy::recorder
