// The kit's Gpu takes no list of features, so the linker routes its two creation calls through here to add them.
#include "wants.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace features {
namespace {

const Wants* current = nullptr;

// Feature structures, one of each type.
class Chain {
 public:
  void copy(const void* structure, size_t size) {
    std::memcpy(find(static_cast<const VkBaseInStructure*>(structure)->sType, size), structure, size);
  }

  VkBool32& operator[](const Feature& feature) {
    return *reinterpret_cast<VkBool32*>(find(feature.structure, feature.structure_size) + feature.offset);
  }

  VkPhysicalDeviceFeatures2* linked() {
    std::byte* head = find(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, sizeof(VkPhysicalDeviceFeatures2));
    auto* last = reinterpret_cast<VkBaseOutStructure*>(head);
    for (auto& [type, bytes] : structures_)
      if (bytes.data() != head) last = last->pNext = reinterpret_cast<VkBaseOutStructure*>(bytes.data());
    last->pNext = nullptr;
    return reinterpret_cast<VkPhysicalDeviceFeatures2*>(head);
  }

 private:
  std::byte* find(VkStructureType type, size_t size) {
    std::byte* bytes = structures_.try_emplace(type, size).first->second.data();
    std::memcpy(bytes, &type, sizeof type);
    return bytes;
  }

  std::map<VkStructureType, std::vector<std::byte>> structures_;
};

void skip_unless_offered(VkPhysicalDevice physical, const VkDeviceCreateInfo& info) {
  VkPhysicalDeviceProperties device;
  vkGetPhysicalDeviceProperties(physical, &device);
  if (device.apiVersion < current->version) skip("Vulkan 1." + std::to_string(VK_API_VERSION_MINOR(current->version)));
  // The kit has enabled those that are offered.
  const std::vector<std::string> enabled(info.ppEnabledExtensionNames,
                                         info.ppEnabledExtensionNames + info.enabledExtensionCount);
  for (const char* name : current->extensions)
    if (!std::ranges::contains(enabled, name)) skip(name);
  Chain offered;
  for (const Feature& feature : current->features) offered[feature] = VK_FALSE;
  vkGetPhysicalDeviceFeatures2(physical, offered.linked());
  for (const Feature& feature : current->features)
    if (!offered[feature]) skip(feature.name);
}

Chain features_of_kit(const VkDeviceCreateInfo& info) {
  Chain chain;
  chain.linked()->features = *info.pEnabledFeatures;
  for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link; link = link->pNext) {
    switch (link->sType) {
      case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
        chain.copy(link, sizeof(VkPhysicalDeviceVulkan12Features));
        break;
      case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
        chain.copy(link, sizeof(VkPhysicalDeviceVulkan13Features));
        break;
      default: kit::die("the kit enables a structure that wants.cpp does not know; add it there");
    }
  }
  return chain;
}

}  // namespace

kit::Gpu open_gpu(const char* program, const Wants& wants) {
  current = &wants;
  return kit::Gpu({.program = program,
                   .present = true,
                   .optional_extensions = wants.extensions,
                   .minor_version = std::min(VK_API_VERSION_MINOR(wants.version), 3U)});
}

void skip(const std::string& lacking) {
  std::fprintf(stderr, "skipped: the device lacks %s\n", lacking.c_str());
  std::_Exit(77);
}

extern "C" {

decltype(vkCreateInstance) __real_vkCreateInstance;
decltype(vkCreateDevice) __real_vkCreateDevice;

VkResult __wrap_vkCreateInstance(const VkInstanceCreateInfo* original, const VkAllocationCallbacks* allocator,
                                 VkInstance* instance) {
  VkApplicationInfo application = *original->pApplicationInfo;
  application.apiVersion = current->version;
  VkInstanceCreateInfo info = *original;
  info.pApplicationInfo = &application;
  return __real_vkCreateInstance(&info, allocator, instance);
}

VkResult __wrap_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* original,
                               const VkAllocationCallbacks* allocator, VkDevice* device) {
  skip_unless_offered(physical, *original);
  Chain enabled = features_of_kit(*original);
  for (const Feature& feature : current->features) enabled[feature] = VK_TRUE;
  VkDeviceCreateInfo info = *original;
  info.pNext = enabled.linked();
  info.pEnabledFeatures = nullptr;
  return __real_vkCreateDevice(physical, &info, allocator, device);
}
}

}  // namespace features
