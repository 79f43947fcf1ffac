// The device, and its one command buffer.

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "internal.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

using namespace runtime;

namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

VkInstance instance;
std::vector<VkExtensionProperties> offered_extensions;
std::vector<const char*> extensions;
void* features;  // a chain
VkBaseOutStructure* offered_features;
VkBaseOutStructure* wanted_features;
VkQueue queue;
VkCommandPool pool;

template <class T, class Function, class... First>
std::vector<T> enumerate(Function function, First... first) {
  uint32_t count = 0;
  function(first..., &count, nullptr);
  std::vector<T> all(count);
  function(first..., &count, all.data());
  return all;
}

PFN_vkGetInstanceProcAddr open_loader() {
#ifdef _WIN32
  HMODULE loader = LoadLibraryA("vulkan-1.dll");
  const auto find = GetProcAddress;
#else
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  const auto find = dlsym;
#endif
  if (loader == nullptr) die("the Vulkan loader was not found; install it");
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(find(loader, "vkGetInstanceProcAddr"));
}

void create_instance(uint32_t api_version) {
  const PFN_vkGetInstanceProcAddr find = open_loader();
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "repro", .apiVersion = api_version};
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
  CHECK(reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(&info, nullptr, &instance));
#define FROM_INSTANCE(function) function = reinterpret_cast<PFN_##function>(find(instance, #function));
  INSTANCE_CALLS(FROM_INSTANCE)
}

uint32_t choose_family() {
  const auto families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical);
  for (const VkQueueFlags graphics : {VkQueueFlags{VK_QUEUE_GRAPHICS_BIT}, VkQueueFlags{}}) {
    const VkQueueFlags wanted = graphics | VK_QUEUE_COMPUTE_BIT;
    for (uint32_t index = 0; index < families.size(); ++index) {
      if ((families[index].queueFlags & wanted) == wanted) return index;
    }
  }
  die("the device has no queue that runs shaders; choose another with --gpu");
}

void begin_commands() {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  CHECK(vkBeginCommandBuffer(cmd, &info));
  full_barrier();
}

VkDebugUtilsLabelEXT label(const char* name) {
  return {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
}

}  // namespace

void choose_device(uint32_t api_version, const char* captured_on) {
  create_instance(api_version);
  VkPhysicalDeviceProperties chosen{};
  int best = 0;
  for (VkPhysicalDevice candidate : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    const int merit = std::strcmp(properties.deviceName, captured_on) == 0            ? 4
                      : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3
                      : properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU          ? 2
                                                                                      : 1;
    if (merit <= best || std::strstr(properties.deviceName, wanted_gpu) == nullptr) continue;
    best = merit;
    physical = candidate;
    chosen = properties;
  }
  if (best == 0) die("no Vulkan device has `%s` in its name; list them with vulkaninfo", wanted_gpu);
  std::printf("Running on %s\n", chosen.deviceName);
  if (VK_API_VERSION_MINOR(chosen.apiVersion) < VK_API_VERSION_MINOR(api_version))
    std::fprintf(stderr, "repro: the device lacks Vulkan 1.%u; going on\n", VK_API_VERSION_MINOR(api_version));
  offered_extensions = enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr);
}

void keep_addresses(uint32_t vendor_id, uint32_t device_id) {
  VkPhysicalDeviceBufferDeviceAddressFeatures offered{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  vkGetPhysicalDeviceFeatures2(physical,
                               one(VkPhysicalDeviceFeatures2{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &offered}));
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 about{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vkGetPhysicalDeviceProperties2(physical, &about);
  has_capture_replay = offered.bufferDeviceAddressCaptureReplay != VK_FALSE && about.properties.vendorID == vendor_id &&
                       about.properties.deviceID == device_id;
  if (!has_capture_replay) {
    if (driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
      return want_extension(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    die("this device cannot give buffers the addresses that they had; run it on lavapipe%s",
        vendor_id != 0 ? ", or on the model of GPU that made the capture" : "");
  }
  release_addresses();
}

void want_extension(const char* name) {
  for (const char* known : extensions) {
    if (std::strcmp(known, name) == 0) return;
  }
  for (const VkExtensionProperties& offered : offered_extensions) {
    if (std::strcmp(offered.extensionName, name) == 0) return extensions.push_back(name);
  }
  std::fprintf(stderr, "repro: the device lacks %s; going on without it\n", name);
}

void begin_features(VkStructureType type, size_t size) {
  for (VkBaseOutStructure** structure : {&offered_features, &wanted_features}) {
    *structure = static_cast<VkBaseOutStructure*>(std::calloc(1, size));
    (*structure)->sType = type;
  }
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, offered_features};
  vkGetPhysicalDeviceFeatures2(
      physical, type == head.sType ? reinterpret_cast<VkPhysicalDeviceFeatures2*>(offered_features) : &head);
}

void want_feature(size_t offset, const char* name) {
  const auto member = [&](void* structure) -> VkBool32& {
    return *reinterpret_cast<VkBool32*>(static_cast<char*>(structure) + offset);
  };
  if (member(offered_features) == VK_FALSE) {
    std::fprintf(stderr, "repro: the device lacks %s; going on without it\n", name);
    return;
  }
  member(wanted_features) = VK_TRUE;
  const bool of_buffers = std::strcmp(name, "bufferDeviceAddress") == 0;
  has_addresses |= of_buffers;
  if (has_capture_replay && (of_buffers || std::strcmp(name, "accelerationStructure") == 0)) {
    // Its capture-replay is the next member, in each structure that has it.
    offset += sizeof(VkBool32);
    member(wanted_features) = member(offered_features);
    can_place_structures |= !of_buffers && member(offered_features) != VK_FALSE;
  }
  // Only now, so that the device is not given a structure that it does not know.
  if (features == wanted_features) return;
  wanted_features->pNext = static_cast<VkBaseOutStructure*>(features);
  features = wanted_features;
}

void open_device() {
  const uint32_t family = choose_family();
  const float priority = 1;
  const VkDeviceQueueCreateInfo one_queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &one_queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  CHECK(vkCreateDevice(physical, &info, nullptr, &device));
#define FROM_DEVICE(function) LOAD(function, #function);
  DEVICE_CALLS(FROM_DEVICE)
  vkGetDeviceQueue(device, family, 0, &queue);
  const VkCommandPoolCreateInfo for_family{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
  CHECK(vkCreateCommandPool(device, &for_family, nullptr, &pool));
  const VkCommandBufferAllocateInfo primary{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                            VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  CHECK(vkAllocateCommandBuffers(device, &primary, &cmd));
  begin_commands();
}

void close_device() {
  vkDestroyCommandPool(device, pool, nullptr);
  free_memory();
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
}

PFN_vkVoidFunction find_function(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const PFN_vkVoidFunction function = vkGetDeviceProcAddr(device, name)) return function;
  }
  die("the device lacks %s; choose another with --gpu", *(names.end() - 1));
}

void set_name(VkObjectType type, const void* handle, const char* name) {
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, type,
                                           reinterpret_cast<uint64_t>(handle), name};
  vkSetDebugUtilsObjectNameEXT(device, &info);
}

void begin_label(const char* name) {
  vkCmdBeginDebugUtilsLabelEXT(cmd, one(label(name)));
}

void end_label() {
  vkCmdEndDebugUtilsLabelEXT(cmd);
}

void insert_label(const char* name) {
  vkCmdInsertDebugUtilsLabelEXT(cmd, one(label(name)));
}

void full_barrier() {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                            any_access | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr, 0,
                       nullptr);
}

void transition(VkImage image, VkImageLayout from, VkImageLayout to, VkImageSubresourceRange range) {
  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = any_access,
                                     .oldLayout = from,
                                     .newLayout = to,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image,
                                     .subresourceRange = range};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
                       nullptr, 1, &barrier);
}

void submit() {
  full_barrier();
  CHECK(vkEndCommandBuffer(cmd));
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd};
  CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
  CHECK(vkResetCommandPool(device, pool, 0));
  staged = 0;
  begin_commands();
}
