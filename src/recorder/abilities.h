#pragma once

#include "flight/layout.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::recorder {

// What a device offers a flight recorder.
struct Abilities {
  bool software = false;  // its addresses are pointers, and its faults are signals
  bool imports = false;
  bool buffer_markers = false;
  bool checkpoints = false;
  bool faults = false;
  bool bindings = false;
};

// The program's way of creating its device, with the extensions and features that we use added.
class DeviceCreation {
 public:
  DeviceCreation(const vulkan::InstanceFunctions& vk, VkPhysicalDevice physical, const VkDeviceCreateInfo& asked);
  DeviceCreation(const DeviceCreation&) = delete;
  DeviceCreation& operator=(const DeviceCreation&) = delete;

  VkDeviceCreateInfo info;
  Abilities abilities;
  flight::Gpu gpu;

 private:
  [[nodiscard]] bool is_offered(std::string_view extension) const;
  bool add(const char* extension);
  template <class Features>
  bool add(const char* extension, Features& features, VkBool32 Features::* feature);
  void describe();

  const vulkan::InstanceFunctions& vk_;
  VkPhysicalDevice physical_;
  std::vector<VkExtensionProperties> offered_;
  std::vector<const char*> names_;
  VkPhysicalDeviceFaultFeaturesEXT faults_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT};
  VkPhysicalDeviceAddressBindingReportFeaturesEXT bindings_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT};
};

}  // namespace gpuwhy::recorder
