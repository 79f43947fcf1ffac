#include "kit/gpu.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace kit {
namespace {

// Vulkan's two-call idiom: the count, then the items.
template <class Item>
std::vector<Item> enumerate(auto call, auto... arguments) {
  uint32_t size = 0;
  call(arguments..., &size, nullptr);
  std::vector<Item> items(size);
  call(arguments..., &size, items.data());
  return items;
}

bool offers(const std::vector<VkExtensionProperties>& offered, const char* name) {
  return std::ranges::any_of(offered, [&](const auto& one) { return std::strcmp(one.extensionName, name) == 0; });
}

}  // namespace

void die(const std::string& cause) {
  std::fprintf(stderr, "error: %s\n", cause.c_str());
  std::fflush(stdout);
  std::_Exit(2);  // Driver threads may still be running, so static destructors are not safe.
}

void check(VkResult result, std::source_location where) {
  if (result < 0)
    die("VkResult " + std::to_string(result) + " at " + where.file_name() + ":" + std::to_string(where.line()));
}

uint32_t parse_count(const std::string& flag, const char* text) {
  if (text) {
    uint32_t value = 0;
    const char* end = text + std::strlen(text);
    const auto [stop, error] = std::from_chars(text, end, value);
    if (error == std::errc{} && stop == end) return value;
  }
  die(flag + " takes a whole number");
}

Gpu::Gpu(const Needs& needs) {
  create_instance(needs);
  choose_device(needs);
  create_device(needs);
  set_name_ = function<PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT");
  begin_label_ = function<PFN_vkCmdBeginDebugUtilsLabelEXT>("vkCmdBeginDebugUtilsLabelEXT");
  end_label_ = function<PFN_vkCmdEndDebugUtilsLabelEXT>("vkCmdEndDebugUtilsLabelEXT");
  pool_ = create(vkCreateCommandPool, vkDestroyCommandPool,
                 {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                  .queueFamilyIndex = family_});
  scratch_ = command_buffer("One-off commands");
}

Gpu::~Gpu() {
  vkDeviceWaitIdle(device);
  while (!owned_.empty()) destroy(owned_.back().handle);
  vkDestroyDevice(device, nullptr);
  if (surface) vkDestroySurfaceKHR(instance, surface, nullptr);
  vkDestroyInstance(instance, nullptr);
}

void Gpu::create_instance(const Needs& needs) {
  const auto offered = enumerate<VkExtensionProperties>(vkEnumerateInstanceExtensionProperties, nullptr);
  std::vector<const char*> extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
  if (needs.present) {
    extensions.push_back(VK_KHR_SURFACE_EXTENSION_NAME);
    extensions.push_back(VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME);
  }
  for (const char* name : extensions)
    if (!offers(offered, name))
      die(std::string("no Vulkan driver offers ") + name + "; set VK_DRIVER_FILES to one that does");
  // VK_EXT_debug_marker depends on it.
  if (offers(offered, VK_EXT_DEBUG_REPORT_EXTENSION_NAME)) extensions.push_back(VK_EXT_DEBUG_REPORT_EXTENSION_NAME);

  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = needs.program, .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = count(extensions),
                                  .ppEnabledExtensionNames = extensions.data()};
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) die("no Vulkan driver was found; set VK_DRIVER_FILES");
  check(result);

  if (needs.present) {
    const VkHeadlessSurfaceCreateInfoEXT headless{.sType = VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
    const auto create_surface =
        reinterpret_cast<PFN_vkCreateHeadlessSurfaceEXT>(vkGetInstanceProcAddr(instance, "vkCreateHeadlessSurfaceEXT"));
    check(create_surface(instance, &headless, nullptr, &surface));
  }
}

void Gpu::choose_device(const Needs& needs) {
  constexpr VkQueueFlags wanted = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  for (VkPhysicalDevice candidate : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    if (VK_API_VERSION_MINOR(properties.apiVersion) < needs.minor_version) continue;
    const auto families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, candidate);
    for (uint32_t family = 0; family < families.size(); ++family) {
      VkBool32 presents = VK_TRUE;
      if (surface) check(vkGetPhysicalDeviceSurfaceSupportKHR(candidate, family, surface, &presents));
      if (!presents || (families[family].queueFlags & wanted) != wanted) continue;
      physical = candidate;
      family_ = family;
      return;
    }
  }
  die("no Vulkan 1.3 device can run this program; set VK_DRIVER_FILES to another driver");
}

void Gpu::create_device(const Needs& needs) {
  const auto offered = enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr);
  if (needs.present) extensions_.push_back(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
  for (const char* name : needs.optional_extensions)
    if (offers(offered, name)) extensions_.push_back(name);

  VkPhysicalDeviceFeatures supported;
  vkGetPhysicalDeviceFeatures(physical, &supported);
  const VkPhysicalDeviceFeatures features{.textureCompressionBC = supported.textureCompressionBC,
                                          .occlusionQueryPrecise = supported.occlusionQueryPrecise};
  VkPhysicalDeviceVulkan13Features features13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                              .synchronization2 = VK_TRUE,
                                              .dynamicRendering = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features features12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                    .pNext = needs.minor_version >= 3 ? &features13 : nullptr,
                                                    .timelineSemaphore = VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = family_,
                                       .queueCount = 1,
                                       .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features12,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = count(extensions_),
                                .ppEnabledExtensionNames = extensions_.data(),
                                .pEnabledFeatures = &features};
  check(vkCreateDevice(physical, &info, nullptr, &device));
  vkGetDeviceQueue(device, family_, 0, &queue);
}

void Gpu::destroy(void* handle) {
  const auto found = std::ranges::find(owned_, handle, &Owned::handle);
  if (found == owned_.end()) die("destroying an object that the Gpu does not own");
  found->call(device, *found);
  owned_.erase(found);
}

void Gpu::set_name(VkObjectType type, uint64_t handle, const std::string& name) const {
  if (name.empty()) return;
  const VkDebugUtilsObjectNameInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                           .objectType = type,
                                           .objectHandle = handle,
                                           .pObjectName = name.c_str()};
  check(set_name_(device, &info));
}

bool Gpu::has(const std::string& extension) const {
  return std::ranges::find(extensions_, extension) != extensions_.end();
}

VkCommandBuffer Gpu::command_buffer(const std::string& name, VkCommandBufferLevel level) const {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_,
                                         .level = level,
                                         .commandBufferCount = 1};
  VkCommandBuffer cmd{};
  check(vkAllocateCommandBuffers(device, &info, &cmd));
  return named(cmd, name);
}

void Gpu::submit(const std::vector<VkCommandBuffer>& commands, VkSubmitInfo rest) {
  rest.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
  rest.commandBufferCount = count(commands);
  rest.pCommandBuffers = commands.data();
  check(vkQueueSubmit(queue, 1, &rest, fence()));
}

VkFence Gpu::fence() {
  if (pending_fences_ == fences_.size())
    fences_.push_back(create(vkCreateFence, vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}));
  return fences_[pending_fences_++];
}

void Gpu::wait() {
  if (pending_fences_ == 0) return;
  check(vkWaitForFences(device, pending_fences_, fences_.data(), VK_TRUE, UINT64_MAX));
  check(vkResetFences(device, pending_fences_, fences_.data()));
  pending_fences_ = 0;
}

void Gpu::begin(VkCommandBuffer cmd, VkCommandBufferUsageFlags flags,
                const VkCommandBufferInheritanceInfo* inheritance) {
  const VkCommandBufferBeginInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = flags, .pInheritanceInfo = inheritance};
  check(vkBeginCommandBuffer(cmd, &info));
}

void Gpu::end(VkCommandBuffer cmd) {
  check(vkEndCommandBuffer(cmd));
}

void Gpu::begin_marker(VkCommandBuffer cmd, const std::string& name) const {
  const VkDebugUtilsLabelEXT label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name.c_str()};
  begin_label_(cmd, &label);
}

void Gpu::end_marker(VkCommandBuffer cmd) const {
  end_label_(cmd);
}

}  // namespace kit
