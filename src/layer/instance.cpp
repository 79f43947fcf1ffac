#include "layer/instance.h"

#include <vulkan/vk_layer.h>

#include "layer/addresses.h"
#include "layer/cues.h"
#include "layer/messages.h"
#include "layer/session.h"
#include "vulkan/layering/links.h"
#include "vulkan/transfer/usage.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

std::vector<VkExtensionProperties> all_extensions(const Instance& instance, VkPhysicalDevice physical) {
  return enumerate<VkExtensionProperties>(instance.next.vkEnumerateDeviceExtensionProperties, physical, nullptr);
}

bool is_hidden(const VkExtensionProperties& extension) {
  return schema::find_extension(extension.extensionName) == nullptr;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* handle) {
  return guarded([&] {
    Session::get().count_instance();
    const bool listens = Session::get().wants_messages();
    std::vector<const char*> extensions;
    VkInstanceCreateInfo changed = *info;
    if (listens) enable_extension(changed, extensions, VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    auto instance = std::make_unique<Instance>();
    if (const VkResult result = create_next_instance(changed, allocator, handle, *instance); result != VK_SUCCESS)
      return result;

    if (info->pApplicationInfo != nullptr) {
      instance->api_version = std::max(instance->api_version, info->pApplicationInfo->apiVersion);
    }
    if (listens) begin_listening(*instance);
    add_owner(*handle, std::move(instance));
    return VK_SUCCESS;
  });
}

void destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  const std::unique_ptr<Instance> instance(&Instance::of(handle));
  forget_owner<Instance>(handle);
  end_listening(*instance);
  instance->next.vkDestroyInstance(handle, allocator);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  return guarded([&] {
    constexpr VkStructureType tag = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    Instance& instance = Instance::of(physical);
    const std::optional<DeviceLink> next = take_device_link(*info, instance.handle);
    if (!next) return VK_ERROR_INITIALIZATION_FAILED;
    // The program's structures follow the loader's, which are there for layers to change.
    VkDeviceCreateInfo changed = *info;
    const void** own_chain = &changed.pNext;
    while (*own_chain != nullptr && static_cast<const VkBaseInStructure*>(*own_chain)->sType == tag)
      own_chain = &writable(static_cast<const VkLayerDeviceCreateInfo*>(*own_chain))->pNext;
    const void* const unchanged = *own_chain;
    Arena arena;
    const Repeatable repeatable = enable_repeatable(instance, physical, *own_chain, arena);
    const VkResult result = next->create(physical, &changed, allocator, handle);
    *own_chain = unchanged;
    if (result != VK_SUCCESS) return result;

    Session::get().count_device();
    Device& device = Device::add(instance, physical, *handle, *info, next->device_proc_address, next->set_loader_data);
    device.repeatable = repeatable;
    before_frame(device);
    return VK_SUCCESS;
  });
}

VkResult enumerate_extensions(VkPhysicalDevice physical, const char* layer, uint32_t* count,
                              VkExtensionProperties* out) {
  const Instance& instance = Instance::of(physical);
  if (layer != nullptr && *layer != '\0')
    return instance.next.vkEnumerateDeviceExtensionProperties(physical, layer, count, out);
  return guarded([&] {
    std::vector<VkExtensionProperties> shown = all_extensions(instance, physical);
    std::erase_if(shown, is_hidden);
    *count = out != nullptr ? std::min<size_t>(*count, shown.size()) : shown.size();
    if (out != nullptr) std::copy_n(shown.begin(), *count, out);
    return *count < shown.size() ? VK_INCOMPLETE : VK_SUCCESS;
  });
}

// For a program that insists on the features without using them, as RenderDoc does on any that a capture enabled.
bool shows_sparse() {
  return std::getenv("GPUWHY_SHOW_SPARSE") != nullptr;  // NOLINT(concurrency-mt-unsafe)
}

void hide_sparse(VkPhysicalDeviceFeatures& features) {
  if (shows_sparse()) return;
  features.sparseBinding = features.sparseResidencyBuffer = features.sparseResidencyAliased = VK_FALSE;
  features.sparseResidencyImage2D = features.sparseResidencyImage3D = VK_FALSE;
  features.sparseResidency2Samples = features.sparseResidency4Samples = VK_FALSE;
  features.sparseResidency8Samples = features.sparseResidency16Samples = VK_FALSE;
}

template <class Features, class... Members>
void hide(VkPhysicalDeviceFeatures2& all, VkStructureType tag, Members Features::*... members) {
  if (Features* features = writable(find_in_chain<Features>(all.pNext, tag))) ((features->*members = VK_FALSE), ...);
}

// Replay has no protected memory and no builds on the host. It must know what a build or a trace reads when it records
// it. Capture-replay is ours.
void hide_unreplayed(VkPhysicalDeviceFeatures2& all) {
  using Structures = VkPhysicalDeviceAccelerationStructureFeaturesKHR;
  using Rays = VkPhysicalDeviceRayTracingPipelineFeaturesKHR;
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &VkPhysicalDeviceVulkan11Features::protectedMemory);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES,
       &VkPhysicalDeviceProtectedMemoryFeatures::protectedMemory);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
       &VkPhysicalDeviceVulkan12Features::bufferDeviceAddressCaptureReplay);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
       &VkPhysicalDeviceBufferDeviceAddressFeatures::bufferDeviceAddressCaptureReplay);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
       &Structures::accelerationStructureCaptureReplay, &Structures::accelerationStructureHostCommands,
       &Structures::accelerationStructureIndirectBuild);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
       &Rays::rayTracingPipelineShaderGroupHandleCaptureReplay,
       &Rays::rayTracingPipelineShaderGroupHandleCaptureReplayMixed);
  hide(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_MAINTENANCE_1_FEATURES_KHR,
       &VkPhysicalDeviceRayTracingMaintenance1FeaturesKHR::rayTracingPipelineTraceRaysIndirect2);
}

void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures* features) {
  Instance::of(physical).next.vkGetPhysicalDeviceFeatures(physical, features);
  hide_sparse(*features);
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  Instance::of(physical).next.vkGetPhysicalDeviceFeatures2(physical, features);
  hide_sparse(features->features);
  hide_unreplayed(*features);
  for (auto* link = static_cast<VkBaseOutStructure*>(features->pNext); link != nullptr; link = link->pNext) {
    const schema::Tag* tag = schema::find_tag(link->sType);
    if (tag != nullptr && tag->role == schema::Role::hidden_features) {
      std::memset(static_cast<void*>(link + 1), 0, tag->size - sizeof *link);
    }
  }
}

void get_families(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties* families) {
  Instance::of(physical).next.vkGetPhysicalDeviceQueueFamilyProperties(physical, count, families);
  if (shows_sparse()) return;
  for (auto& family : writable(families, *count)) family.queueFlags &= ~VK_QUEUE_SPARSE_BINDING_BIT;
}

void get_families2(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties2* families) {
  Instance::of(physical).next.vkGetPhysicalDeviceQueueFamilyProperties2(physical, count, families);
  if (shows_sparse()) return;
  for (auto& family : writable(families, *count))
    family.queueFamilyProperties.queueFlags &= ~VK_QUEUE_SPARSE_BINDING_BIT;
}

void get_sparse_formats(VkPhysicalDevice /*physical*/, VkFormat /*format*/, VkImageType /*type*/,
                        VkSampleCountFlagBits /*samples*/, VkImageUsageFlags /*usage*/, VkImageTiling /*tiling*/,
                        uint32_t* count, VkSparseImageFormatProperties* /*formats*/) {
  *count = 0;
}

void get_sparse_formats2(VkPhysicalDevice /*physical*/, const VkPhysicalDeviceSparseImageFormatInfo2* /*asked*/,
                         uint32_t* count, VkSparseImageFormatProperties2* /*formats*/) {
  *count = 0;
}

VkResult get_image_format(VkPhysicalDevice physical, VkFormat format, VkImageType type, VkImageTiling tiling,
                          VkImageUsageFlags usage, VkImageCreateFlags flags, VkImageFormatProperties* properties) {
  return Instance::of(physical).next.vkGetPhysicalDeviceImageFormatProperties(
      physical, format, type, tiling, widened(usage, VK_SAMPLE_COUNT_1_BIT, Reach::read), flags, properties);
}

VkResult get_image_format2(VkPhysicalDevice physical, const VkPhysicalDeviceImageFormatInfo2* asked,
                           VkImageFormatProperties2* properties) {
  VkPhysicalDeviceImageFormatInfo2 info = *asked;
  info.usage = widened(info.usage, VK_SAMPLE_COUNT_1_BIT, Reach::read);
  return Instance::of(physical).next.vkGetPhysicalDeviceImageFormatProperties2(physical, &info, properties);
}

}  // namespace

Instance& Instance::of(const void* dispatchable) {
  return owner_of<Instance>(dispatchable);
}

std::vector<std::string> Instance::hidden_extensions(VkPhysicalDevice physical) const {
  std::vector<std::string> names;
  for (const VkExtensionProperties& extension : all_extensions(*this, physical)) {
    if (is_hidden(extension)) names.emplace_back(extension.extensionName);
  }
  return names;
}

PFN_vkVoidFunction instance_hook(std::string_view name) {
  const auto any = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  if (name.ends_with("2KHR")) name.remove_suffix(3);
  if (name == "vkCreateInstance") return any(create_instance);
  if (name == "vkDestroyInstance") return any(destroy_instance);
  if (name == "vkCreateDevice") return any(create_device);
  if (name == "vkEnumerateDeviceExtensionProperties") return any(enumerate_extensions);
  if (name == "vkGetPhysicalDeviceFeatures") return any(get_features);
  if (name == "vkGetPhysicalDeviceFeatures2") return any(get_features2);
  if (name == "vkGetPhysicalDeviceQueueFamilyProperties") return any(get_families);
  if (name == "vkGetPhysicalDeviceQueueFamilyProperties2") return any(get_families2);
  if (name == "vkGetPhysicalDeviceSparseImageFormatProperties") return any(get_sparse_formats);
  if (name == "vkGetPhysicalDeviceSparseImageFormatProperties2") return any(get_sparse_formats2);
  if (name == "vkGetPhysicalDeviceImageFormatProperties") return any(get_image_format);
  if (name == "vkGetPhysicalDeviceImageFormatProperties2") return any(get_image_format2);
  return nullptr;
}

}  // namespace gpuwhy::layer
