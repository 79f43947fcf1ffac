#include "replay/device.h"

#include "base/library.h"
#include "base/text.h"
#include "replay/features.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

struct Candidate {
  VkPhysicalDevice physical;
  VkPhysicalDeviceProperties properties;
};

// Lower is better: the device that was captured, then the fastest kind.
int rank(const Candidate& candidate, const Setup& setup) {
  if (candidate.properties.deviceName == setup.header.device) return 0;
  switch (candidate.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 1;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 3;
    default: return 2;
  }
}

bool is_lavapipe(const InstanceFunctions& vk, const Candidate& candidate) {
  if (candidate.properties.apiVersion < VK_API_VERSION_1_2) return false;
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vk.vkGetPhysicalDeviceProperties2(candidate.physical, &all);
  return driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
}

// The error says what the device lacks.
std::expected<AddressRoute, std::string> address_route_on(const InstanceFunctions& vk, const Candidate& candidate,
                                                          const Setup& setup) {
  if (!setup.keeps_addresses()) return AddressRoute::none;
  const bool same_model = candidate.properties.vendorID == setup.header.vendor_id &&
                          candidate.properties.deviceID == setup.header.device_id;
  if (!same_model && !setup.graph.all<AccelerationStructure>().empty())
    return std::unexpected("the captured device's form of acceleration structures");
  const bool offered = capture_replay_on(vk, candidate.physical).buffers;
  const bool recorded = setup.has_opaque_addresses();
  if (offered && recorded && same_model) return AddressRoute::opaque;
  if (is_lavapipe(vk, candidate)) return AddressRoute::mapped;
  return std::unexpected(std::format("a way to keep the capture's device addresses ({})",
                                     !offered    ? "bufferDeviceAddressCaptureReplay"
                                     : !recorded ? "not all of them were captured with bufferDeviceAddressCaptureReplay"
                                                 : "only the captured model of GPU can give them again"));
}

}  // namespace

Result<std::unique_ptr<Device>> Device::open(const Setup& setup, const DeviceChoice& choice) {
  Arena arena;
  const auto* creation = TRY(decode(setup.device_creation, arena)).as<args::vkCreateDevice>();
  if (creation == nullptr) return record::damaged(record::Type::call);
  VkDeviceCreateInfo info = *creation->pCreateInfo;
  keep_what_replay_needs(info, arena);

  std::unique_ptr<Device> device(new Device);
  device->listener_ = choice.listener;
  // 1.1 brings the instance extensions on which the program's device extensions may depend.
  const uint32_t api_version = std::max(setup.header.api_version, VK_API_VERSION_1_1);
  TRY(device->create_instance(api_version, choice.validate));
  TRY(device->choose(setup, choice, info));

  std::vector<const char*> extensions(info.ppEnabledExtensionNames,
                                      info.ppEnabledExtensionNames + info.enabledExtensionCount);
  if (device->address_route_ == AddressRoute::mapped) extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  if (device->address_route_ == AddressRoute::opaque) {
    const CaptureReplay offered = capture_replay_on(device->instance_functions_, device->physical_);
    set_capture_replay(info, offered);
    device->places_structures_ = offered.structures;
  }
  if (!choice.validate) {
    device->probe_features_ =
        add_probe_features(device->instance_functions_, device->physical_, api_version, info, arena);
  }
  TRY(device->create_device(info));
  return device;
}

std::unique_ptr<Device> Device::made_of(const DeviceFunctions& functions, void* handle) {
  std::unique_ptr<Device> device(new Device);
  device->functions_ = functions;
  device->gpu_ = {.vk = &device->functions_,
                  .device = static_cast<VkDevice>(handle),
                  .queue = static_cast<VkQueue>(handle),
                  .can_draw = true,
                  .memory = {.memoryTypeCount = 1, .memoryTypes = {{.propertyFlags = ~0U}}}};
  return device;
}

Device::~Device() {
  if (gpu_.device != VK_NULL_HANDLE) functions_.vkDestroyDevice(gpu_.device, nullptr);
  if (messenger_ != VK_NULL_HANDLE) instance_functions_.vkDestroyDebugUtilsMessengerEXT(instance_, messenger_, nullptr);
  if (instance_ != VK_NULL_HANDLE) instance_functions_.vkDestroyInstance(instance_, nullptr);
}

Result<void> Device::create_instance(uint32_t api_version, bool validate) {
  get_function_ =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(TRY(load_function("libvulkan.so.1", "vkGetInstanceProcAddr")));
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "gpuwhy", .apiVersion = api_version};
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const uint32_t count = validate ? 1 : 0;
  const VkInstanceCreateInfo info{
      VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application, count, &layer, count, &extension};
  const VkResult result =
      reinterpret_cast<PFN_vkCreateInstance>(get_function_(nullptr, "vkCreateInstance"))(&info, nullptr, &instance_);
  if (result == VK_ERROR_LAYER_NOT_PRESENT)
    return fail("the Khronos validation layer was not found; run `gpuwhy doctor`");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return fail("no Vulkan driver was found to replay on; run `gpuwhy doctor`");
  TRY(check(result, "vkCreateInstance"));
  instance_functions_ = load_functions(instance_, get_function_);
  if (!validate) return {};

  VkDebugUtilsMessageTypeFlagsEXT types = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
  if (listener_) types |= VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
  const VkDebugUtilsMessengerCreateInfoEXT messenger{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                     .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
                                                                        VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
                                                     .messageType = types,
                                                     .pfnUserCallback = on_message,
                                                     .pUserData = this};
  return check(instance_functions_.vkCreateDebugUtilsMessengerEXT(instance_, &messenger, nullptr, &messenger_),
               "vkCreateDebugUtilsMessengerEXT");
}

VkBool32 Device::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
                            const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
  Device& device = *static_cast<Device*>(self);
  if (device.listener_) {
    device.listener_(severity, types, *data);
    return VK_FALSE;
  }
  const std::string id = data->pMessageIdName != nullptr ? data->pMessageIdName : "";
  const std::scoped_lock lock(device.messages_mutex_);
  if (const auto known = std::ranges::find(device.messages_, id, &ValidationMessage::id);
      known != device.messages_.end()) {
    ++known->count;
  } else {
    device.messages_.push_back(
        {id, severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT ? "error" : "warning", data->pMessage});
  }
  return VK_FALSE;
}

std::vector<ValidationMessage> Device::validation_messages() {
  const std::scoped_lock lock(messages_mutex_);
  return messages_;
}

Result<void> Device::choose(const Setup& setup, const DeviceChoice& choice, const VkDeviceCreateInfo& needs) {
  std::vector<Candidate> candidates;
  std::vector<std::string> names;
  for (VkPhysicalDevice physical :
       enumerate<VkPhysicalDevice>(instance_functions_.vkEnumeratePhysicalDevices, instance_)) {
    Candidate candidate{physical};
    instance_functions_.vkGetPhysicalDeviceProperties(physical, &candidate.properties);
    names.emplace_back(candidate.properties.deviceName);
    if (!choice.name || lower_case(names.back()).contains(lower_case(*choice.name))) candidates.push_back(candidate);
  }
  if (names.empty()) return fail("no Vulkan device was found to replay on; run `gpuwhy doctor`");
  if (candidates.empty())
    return fail("no device is named {}; give --gpu one of: {}", choice.name.value_or(""), joined(names, ", "));

  std::ranges::stable_sort(candidates, {}, [&](const Candidate& one) { return rank(one, setup); });
  std::vector<std::string> refusals;
  for (const Candidate& candidate : candidates) {
    std::vector<std::string> missing = missing_from(instance_functions_, candidate.physical, needs);
    const auto route = address_route_on(instance_functions_, candidate, setup);
    if (!route) missing.push_back(route.error());
    if (missing.empty()) {
      address_route_ = *route;
      physical_ = candidate.physical;
      properties_ = candidate.properties;
      return {};
    }
    refusals.push_back(std::format("{} lacks {}", &candidate.properties.deviceName[0], joined(missing, ", ")));
  }
  return fail("no device can replay this capture: {}; use a device like the one that made it, {}",
              joined(refusals, "; "), setup.header.device);
}

Result<void> Device::create_device(VkDeviceCreateInfo info) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(instance_functions_.vkGetPhysicalDeviceQueueFamilyProperties, physical_);
  const auto family_with = [&](VkQueueFlags flags) {
    return std::ranges::find_if(families, [&](const auto& family) { return (family.queueFlags & flags) == flags; });
  };
  auto family = family_with(VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
  gpu_.can_draw = family != families.end();
  if (!gpu_.can_draw) family = family_with(VK_QUEUE_COMPUTE_BIT);
  if (family == families.end())
    return fail("{} has no queue that runs shaders; choose another device with --gpu", name());
  gpu_.family = family - families.begin();
  timestamp_bits_ = family->timestampValidBits;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, gpu_.family, 1, &priority};
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  TRY(check(instance_functions_.vkCreateDevice(physical_, &info, nullptr, &gpu_.device), "vkCreateDevice"));
  functions_ = load_functions(
      gpu_.device, reinterpret_cast<PFN_vkGetDeviceProcAddr>(get_function_(instance_, "vkGetDeviceProcAddr")));
  gpu_.vk = &functions_;
  functions_.vkGetDeviceQueue(gpu_.device, gpu_.family, 0, &gpu_.queue);
  instance_functions_.vkGetPhysicalDeviceMemoryProperties(physical_, &gpu_.memory);
  return {};
}

uint32_t Device::subgroup_size() const {
  VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  instance_functions_.vkGetPhysicalDeviceProperties2(physical_, &all);
  return std::max(subgroups.subgroupSize, 1U);
}

VkFormatFeatureFlags Device::format_features(VkFormat format, VkImageTiling tiling) const {
  VkFormatProperties properties;
  instance_functions_.vkGetPhysicalDeviceFormatProperties(physical_, format, &properties);
  return tiling == VK_IMAGE_TILING_LINEAR ? properties.linearTilingFeatures : properties.optimalTilingFeatures;
}

bool Device::can_create(const VkImageCreateInfo& info) const {
  if (physical_ == VK_NULL_HANDLE) return true;
  VkImageFormatProperties limits;
  // With extended usage, what matters is the formats of the views.
  const bool extended = (info.flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) != 0;
  const VkImageUsageFlags usage = extended ? VkImageUsageFlags{VK_IMAGE_USAGE_TRANSFER_SRC_BIT} : info.usage;
  return instance_functions_.vkGetPhysicalDeviceImageFormatProperties(
             physical_, info.format, info.imageType, info.tiling, usage, info.flags, &limits) == VK_SUCCESS &&
         (limits.sampleCounts & info.samples) != 0;
}

void Device::set_name(const Object& object) const {
  if (messenger_ == VK_NULL_HANDLE) return;
  const std::string name = listener_ ? std::format("#{}", std::to_underlying(object.id)) : object.name;
  if (name.empty()) return;
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, object.type,
                                           object.handle, name.c_str()};
  functions_.vkSetDebugUtilsObjectNameEXT(gpu_.device, &info);
}

}  // namespace gpuwhy::replay
