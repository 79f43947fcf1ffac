#include "vulkan/layering/loader.h"

#include "base/bytes.h"

namespace gpuwhy::vulkan {

void load_debug_utils(DeviceFunctions& functions, VkInstance instance, PFN_vkGetInstanceProcAddr get) {
  for (const schema::CallInfo& info : schema::calls) {
    uint8_t* slot = reinterpret_cast<uint8_t*>(&functions) + info.function_offset;
    if (std::string_view(info.arguments.name).contains("DebugUtils") && load<PFN_vkVoidFunction>(slot) == nullptr)
      store(slot, get(instance, info.arguments.name));
  }
}

}  // namespace gpuwhy::vulkan
