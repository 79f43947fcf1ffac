// What the loader sees: the entry points, and the choice between a hook and lavapipe's function.
#include "driver.h"

#include <dlfcn.h>
#include <vulkan/vk_icd.h>

#include <cstdio>
#include <mutex>
#include <string>
#include <unordered_map>

#include "losses.h"
#include "profile.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version);
EXPORTED PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name);
EXPORTED PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char* name);

namespace disguise {

Functions next{};

VkResult complain(const char* what) {
  std::fprintf(stderr, "disguise: %s\n", what);
  return VK_ERROR_VALIDATION_FAILED_EXT;
}

namespace {

template <class Function>
Function lavapipe(const char* name) {
  static void* const library = dlopen(LAVAPIPE, RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
}

// An instance of an early version knows a promoted function only by its extension's name.
PFN_vkVoidFunction under_any_name(VkInstance instance, const std::string& name) {
  for (const char* suffix : {"", "KHR", "EXT"})
    if (const PFN_vkVoidFunction found = real_function(instance, (name + suffix).c_str())) return found;
  return nullptr;
}

VkResult vkCreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                          VkInstance* instance) {
  if (!choose_profile()) return VK_ERROR_INCOMPATIBLE_DRIVER;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(real_function(nullptr, "vkCreateInstance"));
  const VkResult result = create(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
#define LOAD(name) \
  if (next.name == nullptr) next.name = reinterpret_cast<decltype(next.name)>(under_any_name(*instance, #name));
  DISGUISE_NEXT_FUNCTIONS(LOAD)
  LOAD(vkGetPhysicalDeviceXcbPresentationSupportKHR)
  LOAD(vkGetPhysicalDeviceXlibPresentationSupportKHR)
#undef LOAD
  return result;
}

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char* name);

std::unordered_map<std::string_view, PFN_vkVoidFunction> collect_hooks() {
  const Hooks own = {
      HOOK(vkCreateInstance),
      HOOK(vkGetDeviceProcAddr),
      {"vkGetInstanceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(vk_icdGetInstanceProcAddr)},
      {"vk_icdGetPhysicalDeviceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(vk_icdGetPhysicalDeviceProcAddr)}};
  std::unordered_map<std::string_view, PFN_vkVoidFunction> all;
  for (const Hooks& topic :
       {own, address_hooks(), barrier_hooks(), command_hooks(), copy_hooks(), counter_hooks(), device_hooks(),
        identity_hooks(), loss_hooks(), memory_hooks(), pass_hooks(), queue_hooks(), resource_hooks(), wait_hooks()})
    for (const Hook& hook : topic) all.emplace(hook.name, hook.function);
  return all;
}

PFN_vkVoidFunction hooked(std::string_view name, PFN_vkVoidFunction real) {
  for (const Hooks& topic : {added_functions(), added_loss_functions()})
    for (const Hook& added : topic)
      if (added.name == name) return added.function;
  if (real == nullptr) return nullptr;
  static const auto& hooks = *new auto(collect_hooks());  // Programs call Vulkan from their own static destructors.
  auto found = hooks.find(name);
  if (found == hooks.end() && (name.ends_with("KHR") || name.ends_with("EXT")))
    found = hooks.find(name.substr(0, name.size() - 3));
  return found != hooks.end() ? found->second : real;
}

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char* name) {
  return hooked(name, next.vkGetDeviceProcAddr(device, name));
}

}  // namespace

PFN_vkVoidFunction real_function(VkInstance instance, const char* name) {
  static const auto find = lavapipe<PFN_vkGetInstanceProcAddr>("vk_icdGetInstanceProcAddr");
  return find != nullptr ? find(instance, name) : nullptr;
}

}  // namespace disguise

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  const auto negotiate = disguise::lavapipe<PFN_vk_icdNegotiateLoaderICDInterfaceVersion>(__func__);
  if (negotiate != nullptr) return negotiate(version);
  disguise::complain("cannot load " LAVAPIPE "; run make configure");
  return VK_ERROR_INCOMPATIBLE_DRIVER;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
  return disguise::hooked(name, disguise::real_function(instance, name));
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char* name) {
  static const auto find = disguise::lavapipe<PFN_vk_icdGetPhysicalDeviceProcAddr>(__func__);
  return disguise::hooked(name, find(instance, name));
}
