// The extensions and features that a scene asks of its device, beyond those that the kit enables.
#pragma once

#include <cstddef>

#include "kit/gpu.h"

namespace features {

struct Feature {
  VkStructureType structure{};
  size_t structure_size = 0;
  size_t offset = 0;
  const char* name = "";
};

#define FEATURE(Structure, TYPE, member)                                           \
  Feature {                                                                        \
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, sizeof(VkPhysicalDevice##Structure), \
        offsetof(VkPhysicalDevice##Structure, member), #member                     \
  }
#define FEATURE_1_0(member) FEATURE(Features2, FEATURES_2, features.member)
#define FEATURE_1_1(member) FEATURE(Vulkan11Features, VULKAN_1_1_FEATURES, member)
#define FEATURE_1_2(member) FEATURE(Vulkan12Features, VULKAN_1_2_FEATURES, member)
#define FEATURE_1_3(member) FEATURE(Vulkan13Features, VULKAN_1_3_FEATURES, member)
#define FEATURE_1_4(member) FEATURE(Vulkan14Features, VULKAN_1_4_FEATURES, member)

struct Wants {
  uint32_t version = VK_API_VERSION_1_3;
  std::vector<const char*> extensions;
  std::vector<Feature> features;
};

// A Gpu that presents and has all that is wanted, or else the scene is skipped.
kit::Gpu open_gpu(const char* program, const Wants& wants);

// Ends the program with status 77.
[[noreturn]] void skip(const std::string& lacking);

template <class Properties>
Properties properties(const kit::Gpu& gpu, VkStructureType type) {
  Properties wanted{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &wanted};
  vkGetPhysicalDeviceProperties2(gpu.physical, &all);
  return wanted;
}

// A function that the loader may not export, from the `gpu` in scope.
#define PROC(name) gpu.function<PFN_##name>(#name)

}  // namespace features
