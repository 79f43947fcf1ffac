#include "timer/abilities.h"

#include <unistd.h>

#include "vulkan/layering/loader.h"

namespace gpuwhy::timer {

using namespace vulkan;

bool Abilities::can_time(uint32_t family) const {
  constexpr VkQueueFlags video = VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_ENCODE_BIT_KHR;
  if (family >= families.size()) return false;
  const VkQueueFlags flags = families[family].queueFlags;
  return families[family].timestampValidBits > 0 && (flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) != 0 &&
         (flags & video) == 0;
}

DeviceCreation::DeviceCreation(const InstanceFunctions& vk, const std::function<PFN_vkVoidFunction(const char*)>& find,
                               VkPhysicalDevice physical, const VkDeviceCreateInfo& asked, bool wants_statistics)
    : info(asked) {
  const auto offered = enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, physical, nullptr);
  const auto is_offered = [&](std::string_view name) {
    return std::ranges::any_of(offered, [&](const auto& one) { return one.extensionName == name; });
  };
  const auto is_enabled = [&](std::string_view part) {
    return std::ranges::any_of(items(asked.ppEnabledExtensionNames, asked.enabledExtensionCount),
                               [&](std::string_view name) { return name.contains(part); });
  };

  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  const VkPhysicalDeviceProperties& properties = all.properties;
  vk.vkGetPhysicalDeviceProperties(physical, &all.properties);
  // By the name of the extension, since the program's instance may be of Vulkan 1.0.
  const auto get_more = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(find("vkGetPhysicalDeviceProperties2KHR"));
  if (get_more != nullptr && is_offered(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) get_more(physical, &all);

  abilities.ns_per_tick = properties.limits.timestampPeriod;
  abilities.doubles_stamps = properties.vendorID == VK_VENDOR_ID_MESA;
  abilities.has_debug_marker = is_offered(VK_EXT_DEBUG_MARKER_EXTENSION_NAME);
  abilities.families = enumerate<VkQueueFamilyProperties>(vk.vkGetPhysicalDeviceQueueFamilyProperties, physical);
  abilities.has_unlisted_commands =
      std::ranges::any_of(std::array{"generated_commands", "address_commands", "NV_mesh", "NV_ray_tracing",
                                     "shader_enqueue", "copy_memory_indirect", "micromap", "NVX_binary_import"},
                          is_enabled);

  for (const std::string vendor : {"KHR", "EXT"}) {
    const char* name =
        vendor == "KHR" ? VK_KHR_CALIBRATED_TIMESTAMPS_EXTENSION_NAME : VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    if (abilities.calibrated || !is_offered(name)) continue;
    const auto get_domains = reinterpret_cast<PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR>(
        find(("vkGetPhysicalDeviceCalibrateableTimeDomains" + vendor).c_str()));
    if (get_domains == nullptr) continue;
    const auto domains = enumerate<VkTimeDomainKHR>(get_domains, physical);
    abilities.calibrated = std::ranges::contains(domains, VK_TIME_DOMAIN_DEVICE_KHR) &&
                           std::ranges::contains(domains, VK_TIME_DOMAIN_CLOCK_MONOTONIC_KHR);
    if (abilities.calibrated) enable_extension(info, names_, name);
  }

  VkPhysicalDeviceFeatures features;
  vk.vkGetPhysicalDeviceFeatures(physical, &features);
  abilities.statistics = wants_statistics && features.pipelineStatisticsQuery != VK_FALSE && enable_statistics();
  abilities.render_statistics = VK_QUERY_PIPELINE_STATISTIC_FRAGMENT_SHADER_INVOCATIONS_BIT;
  // A mesh shader may not draw while these are counted.
  if (!is_enabled("mesh_shader")) {
    abilities.render_statistics |= VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |
                                   VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_PRIMITIVES_BIT |
                                   VK_QUERY_PIPELINE_STATISTIC_VERTEX_SHADER_INVOCATIONS_BIT |
                                   VK_QUERY_PIPELINE_STATISTIC_CLIPPING_PRIMITIVES_BIT;
  }

  std::error_code ignored;
  hello = {.process = static_cast<uint64_t>(::getpid()),
           .program = std::filesystem::read_symlink("/proc/self/exe", ignored),
           .device = properties.deviceName,
           .driver = driver.driverName[0] != '\0' ? std::format("{} {}", &driver.driverName[0], &driver.driverInfo[0])
                                                  : std::format("version {:#x}", properties.driverVersion),
           .vendor_id = properties.vendorID,
           .device_id = properties.deviceID,
           .may_have_frames = is_enabled("VK_KHR_swapchain") || is_enabled("frame_boundary"),
           .calibrated = abilities.calibrated};
}

// The program's structures may be read-only, so those that change are copied.
bool DeviceCreation::enable_statistics() {
  constexpr VkStructureType tag = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  if (find_in_chain<void>(info.pNext, tag) == nullptr) {
    auto* features =
        arena_.make(info.pEnabledFeatures != nullptr ? *info.pEnabledFeatures : VkPhysicalDeviceFeatures{});
    features->pipelineStatisticsQuery = VK_TRUE;
    info.pEnabledFeatures = features;
    return true;
  }
  const void** chain = &info.pNext;
  // The loader's own links come first, and are of no type that copy_chain_to knows.
  while (load<VkStructureType>(*chain) == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO) {
    VkLayerDeviceCreateInfo& copy = arena_.array<VkLayerDeviceCreateInfo>(1)[0];
    copy = load<VkLayerDeviceCreateInfo>(std::exchange(*chain, &copy));
    chain = &copy.pNext;
  }
  auto* copy = static_cast<VkPhysicalDeviceFeatures2*>(copy_chain_to(*chain, tag, arena_));
  if (copy != nullptr) copy->features.pipelineStatisticsQuery = VK_TRUE;
  return copy != nullptr;
}

}  // namespace gpuwhy::timer
