#include "replay/features.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

constexpr auto unneeded_structures = std::to_array({
    VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GLOBAL_PRIORITY_QUERY_FEATURES,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SWAPCHAIN_MAINTENANCE_1_FEATURES_KHR,
});

void compare(const schema::Structure& type, const void* wanted, const void* offered,
             std::vector<std::string>& missing) {
  for (const schema::Member& member : type.members) {
    const uint8_t* want = static_cast<const uint8_t*>(wanted) + member.offset;
    const uint8_t* offer = static_cast<const uint8_t*>(offered) + member.offset;
    if (member.kind == schema::Kind::structure && !member.pointer)
      compare(schema::structures[member.detail], want, offer, missing);
    if (member.kind == schema::Kind::boolean && load<VkBool32>(want) != VK_FALSE && load<VkBool32>(offer) == VK_FALSE) {
      missing.emplace_back(member.name);
    }
  }
}

// One structure at a time: a driver that does not know it leaves it zero.
void compare_features(const InstanceFunctions& vk, VkPhysicalDevice physical, const VkBaseInStructure& wanted,
                      std::vector<std::string>& missing) {
  const schema::Structure& type = schema::structures[schema::find_tag(wanted.sType)->structure];
  if (!std::string_view(type.name).contains("Features")) return;
  Arena arena;
  auto* offered = static_cast<VkBaseOutStructure*>(arena.allocate(type.size));
  offered->sType = wanted.sType;
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, offered};
  vk.vkGetPhysicalDeviceFeatures2(
      physical, wanted.sType == head.sType ? reinterpret_cast<VkPhysicalDeviceFeatures2*>(offered) : &head);
  compare(type, &wanted, offered, missing);
}

}  // namespace

void keep_what_replay_needs(VkDeviceCreateInfo& info, Arena& arena) {
  for (const VkStructureType tag : unneeded_structures) remove_from_chain(&info, tag);
  set_capture_replay(info, {});
  std::vector<const char*> names;
  for (const char* name : items(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    const schema::Extension* known = name != nullptr ? schema::find_extension(name) : nullptr;
    if (known != nullptr && known->replayed) names.push_back(name);
  }
  info.enabledExtensionCount = names.size();
  info.ppEnabledExtensionNames = arena.copy<const char*>(names).data();
}

CaptureReplay capture_replay_on(const InstanceFunctions& vk, VkPhysicalDevice physical) {
  VkPhysicalDeviceAccelerationStructureFeaturesKHR structures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR};
  VkPhysicalDeviceBufferDeviceAddressFeatures buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
                                                      &structures};
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &buffers};
  vk.vkGetPhysicalDeviceFeatures2(physical, &head);
  return {buffers.bufferDeviceAddressCaptureReplay != VK_FALSE,
          structures.accelerationStructureCaptureReplay != VK_FALSE};
}

void set_capture_replay(VkDeviceCreateInfo& info, CaptureReplay wanted) {
  const auto set = [&]<class Features>(VkStructureType tag, VkBool32 Features::* member, bool value) {
    if (const auto* found = find_in_chain<Features>(info.pNext, tag))
      writable(found)->*member = value ? VK_TRUE : VK_FALSE;
  };
  set(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      &VkPhysicalDeviceVulkan12Features::bufferDeviceAddressCaptureReplay, wanted.buffers);
  set(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
      &VkPhysicalDeviceBufferDeviceAddressFeatures::bufferDeviceAddressCaptureReplay, wanted.buffers);
  set(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
      &VkPhysicalDeviceAccelerationStructureFeaturesKHR::accelerationStructureCaptureReplay, wanted.structures);
}

std::vector<std::string> missing_from(const InstanceFunctions& vk, VkPhysicalDevice physical,
                                      const VkDeviceCreateInfo& info) {
  std::vector<std::string> missing;
  const std::vector<VkExtensionProperties> offered =
      enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, physical, nullptr);
  for (const std::string_view name : items(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    if (std::ranges::none_of(offered, [&](const auto& one) { return one.extensionName == name; }))
      missing.emplace_back(name);
  }
  if (info.pEnabledFeatures != nullptr) {
    const VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, nullptr, *info.pEnabledFeatures};
    compare_features(vk, physical, reinterpret_cast<const VkBaseInStructure&>(core), missing);
  }
  for (auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr; link = link->pNext) {
    compare_features(vk, physical, *link, missing);
  }
  return missing;
}

}  // namespace gpuwhy::replay
