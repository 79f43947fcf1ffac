#pragma once

// What any layer of ours has to do for the loader.

#include <vulkan/vk_layer.h>

#include <algorithm>
#include <utility>

#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {

// The loader chains several structures of one type, and tells them apart by `function`.
template <class Link>
Link* loader_link(const void* chain, VkStructureType tag, VkLayerFunction function) {
  auto* link = find_in_chain<Link>(chain, tag);
  while (link != nullptr && link->function != function) link = find_in_chain<Link>(link->pNext, tag);
  return writable(link);
}

// Nothing may be thrown into the program, and memory is all that can run out here.
template <class Body>
VkResult guarded(Body body) noexcept {
  try {
    return body();
  } catch (const std::exception&) {
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
}

// Older loaders offer the device-level functions of this instance extension through the instance alone.
void load_debug_utils(DeviceFunctions& functions, VkInstance instance, PFN_vkGetInstanceProcAddr get);

// Makes an instance's or a device's creation enable an extension. `info` then points into `names`.
template <class Info>
void enable_extension(Info& info, std::vector<const char*>& names, const char* wanted) {
  const auto given = items(info.ppEnabledExtensionNames, info.enabledExtensionCount);
  if (std::ranges::contains(given, std::string_view(wanted))) return;
  names = std::vector(given.begin(), given.end());
  names.push_back(wanted);
  info.enabledExtensionCount = names.size();
  info.ppEnabledExtensionNames = names.data();
}

template <class Layer, class Args, class Function>
struct Thunk;

template <class Layer, class Args, class Returned, class First, class... Rest>
struct Thunk<Layer, Args, Returned(VKAPI_PTR*)(First, Rest...)> {
  static Returned VKAPI_CALL call(First first, Rest... rest) {
    Args arguments{first, rest...};
    if constexpr (std::is_same_v<First, VkCommandBuffer>) {
      Layer::command(first, arguments);
    } else {
      Layer::host(first, arguments);
    }
    if constexpr (!std::is_void_v<Returned>) return arguments.result;
  }
};

// A function of the call's own type, which hands it to Layer::command if it is one of a command buffer, and else to
// Layer::host.
template <class Layer>
PFN_vkVoidFunction thunk_for(Call call) {
  switch (call) {
#define GPUWHY_THUNK(name) \
  case Call::name: return reinterpret_cast<PFN_vkVoidFunction>(Thunk<Layer, args::name, PFN_##name>::call);
    GPUWHY_DEVICE_CALLS(GPUWHY_THUNK)
#undef GPUWHY_THUNK
    default: return nullptr;
  }
}

}  // namespace gpuwhy::vulkan
