#include "layer/frame_boundary.h"

#include "layer/cues.h"
#include "layer/trigger.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;
using Features = VkPhysicalDeviceFrameBoundaryFeaturesEXT;

constexpr VkStructureType features_tag = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT;

void get_boundary_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  static const auto next =
      reinterpret_cast<PFN_vkGetPhysicalDeviceFeatures2>(instance_hook("vkGetPhysicalDeviceFeatures2"));
  next(physical, features);
  if (const auto* ours = find_in_chain<Features>(features->pNext, features_tag))
    writable(ours)->frameBoundary = VK_TRUE;
}

bool driver_has_extension(VkPhysicalDevice physical) {
  const auto offered = enumerate<VkExtensionProperties>(
      Instance::of(physical).next.vkEnumerateDeviceExtensionProperties, physical, nullptr);
  return std::ranges::any_of(offered, [](const VkExtensionProperties& one) {
    return std::string_view(one.extensionName) == VK_EXT_FRAME_BOUNDARY_EXTENSION_NAME;
  });
}

// A driver that knows of the feature and lacks it refuses a device that asks for it.
VkResult create_boundary_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                                const VkAllocationCallbacks* allocator, VkDevice* handle) try {
  static const auto next = reinterpret_cast<PFN_vkCreateDevice>(instance_hook("vkCreateDevice"));
  if (find_in_chain<Features>(info->pNext, features_tag) == nullptr || driver_has_extension(physical)) {
    return next(physical, info, allocator, handle);
  }
  Arena arena;
  VkDeviceCreateInfo changed = *info;
  const void** chain = &changed.pNext;
  // The loader's own links come first, and are of no type that copy_chain_to knows.
  while (load<VkStructureType>(*chain) == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO) {
    VkLayerDeviceCreateInfo& copy = arena.array<VkLayerDeviceCreateInfo>(1)[0];
    copy = load<VkLayerDeviceCreateInfo>(std::exchange(*chain, &copy));
    chain = &copy.pNext;
  }
  if (auto* copy = static_cast<Features*>(copy_chain_to(*chain, features_tag, arena))) copy->frameBoundary = VK_FALSE;
  return next(physical, &changed, allocator, handle);
} catch (const std::exception&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

}  // namespace

std::optional<ObjectId> frame_end_in(const Device& device, const void* chain) {
  const auto* boundary = find_in_chain<VkFrameBoundaryEXT>(chain, VK_STRUCTURE_TYPE_FRAME_BOUNDARY_EXT);
  if (boundary == nullptr || (boundary->flags & VK_FRAME_BOUNDARY_FRAME_END_BIT_EXT) == 0) return std::nullopt;
  for (VkImage handle : items(boundary->pImages, boundary->imageCount)) {
    const auto* image = device.live<Image>(handle);
    if (image != nullptr && image->has(Subresource{})) return image->id;
  }
  return ObjectId::none;
}

void end_frame_at_boundary(Device& device, ObjectId image) {
  end_frame(device, image);
  {
    const std::scoped_lock lock(device.mutex);
    device.progress.at_boundary = true;
  }
  before_frame(device);
}

PFN_vkVoidFunction frame_boundary_hook(std::string_view name) {
  if (name == "vkCreateDevice") return reinterpret_cast<PFN_vkVoidFunction>(create_boundary_device);
  if (name == "vkGetPhysicalDeviceFeatures2" || name == "vkGetPhysicalDeviceFeatures2KHR") {
    return reinterpret_cast<PFN_vkVoidFunction>(get_boundary_features);
  }
  return nullptr;
}

}  // namespace gpuwhy::layer
