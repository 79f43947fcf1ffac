#pragma once

#include <mutex>

#include "replay/probe_features.h"
#include "replay/setup.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::replay {

struct DeviceChoice {
  using Listener = std::function<void(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                      const VkDebugUtilsMessengerCallbackDataEXT&)>;

  std::optional<std::string> name;  // or any part of it, in any letter case
  bool validate = false;
  // Is given the validation layer's messages, on any thread. Each object is then named "#ID" in them.
  Listener listener;
};

// What the validation layer said, with repeats counted.
struct ValidationMessage {
  std::string id;
  std::string severity;
  std::string text;
  uint64_t count = 1;
};

// How buffers get the device addresses that they had.
enum class AddressRoute : uint8_t {
  none,    // nothing uses them
  opaque,  // the driver's capture-replay
  mapped,  // on lavapipe an address is a pointer, so we map memory there and import it
};

// A Vulkan device that has all that a capture needs, with one queue.
class Device {
 public:
  static Result<std::unique_ptr<Device>> open(const Setup& setup, const DeviceChoice& choice);
  // No device at all, but functions of the caller's own, which are given `handle` as the device and as its queue. It
  // can create anything, and has one type of memory.
  static std::unique_ptr<Device> made_of(const vulkan::DeviceFunctions& functions, void* handle);
  ~Device();

  [[nodiscard]] const vulkan::Gpu& gpu() const { return gpu_; }
  [[nodiscard]] std::string name() const { return properties_.deviceName; }
  [[nodiscard]] AddressRoute address_route() const { return address_route_; }
  // Whether an acceleration structure can be told its address. Otherwise that follows from its buffer's, if at all.
  [[nodiscard]] bool places_structures() const { return places_structures_; }
  // None while validating, as they would hide the program's use of a feature that it did not enable.
  [[nodiscard]] const ProbeFeatures& probe_features() const { return probe_features_; }
  [[nodiscard]] uint32_t subgroup_size() const;
  [[nodiscard]] const VkPhysicalDeviceProperties& properties() const { return properties_; }
  [[nodiscard]] uint32_t timestamp_bits() const { return timestamp_bits_; }
  // For extensions that programs are not shown, and so are not in the tables of functions.
  [[nodiscard]] VkPhysicalDevice physical() const { return physical_; }
  template <class Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(get_function_(instance_, name));
  }
  [[nodiscard]] VkFormatFeatureFlags format_features(VkFormat format, VkImageTiling tiling) const;
  [[nodiscard]] bool can_create(const VkImageCreateInfo& info) const;
  [[nodiscard]] std::vector<ValidationMessage> validation_messages();
  // Tells the validation layer, for its messages.
  void set_name(const vulkan::Object& object) const;

 private:
  Device() = default;

  Result<void> create_instance(uint32_t api_version, bool validate);
  Result<void> choose(const Setup& setup, const DeviceChoice& choice, const VkDeviceCreateInfo& needs);
  Result<void> create_device(VkDeviceCreateInfo info);
  static VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                        VkDebugUtilsMessageTypeFlagsEXT types,
                                        const VkDebugUtilsMessengerCallbackDataEXT* data, void* self);

  PFN_vkGetInstanceProcAddr get_function_ = nullptr;
  VkInstance instance_ = VK_NULL_HANDLE;
  vulkan::InstanceFunctions instance_functions_{};
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_{};
  vulkan::DeviceFunctions functions_{};
  vulkan::Gpu gpu_;
  AddressRoute address_route_ = AddressRoute::none;
  bool places_structures_ = false;
  uint32_t timestamp_bits_ = 0;
  ProbeFeatures probe_features_;
  DeviceChoice::Listener listener_;
  std::mutex messages_mutex_;
  std::vector<ValidationMessage> messages_;
};

}  // namespace gpuwhy::replay
