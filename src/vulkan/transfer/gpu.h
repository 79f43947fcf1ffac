#pragma once

#include <functional>
#include <vector>

#include "base/result.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// An error that names the call, unless `result` is a success.
Result<void> check(VkResult result, std::string_view call);

// A device and one of its queues: the program's own inside the layer, ours at replay.
struct Gpu {
  const DeviceFunctions* vk = nullptr;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t family = 0;
  bool can_draw = false;
  VkPhysicalDeviceMemoryProperties memory{};
  // Inside a layer, gives a new command buffer the loader's dispatch pointer.
  VkResult(VKAPI_PTR* set_loader_data)(VkDevice, void*) = nullptr;

  // The first of the `allowed` types that has what is required, preferring one that has the rest too.
  [[nodiscard]] Result<uint32_t> memory_type(uint32_t allowed, VkMemoryPropertyFlags required,
                                             VkMemoryPropertyFlags preferred) const;
};

// Owns Vulkan objects, and destroys them newest first.
class Owner {
 public:
  explicit Owner(const Gpu& gpu) : gpu_(gpu) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { clear(); }

  template <class Info, class Handle>
  Result<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                        void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                        const std::type_identity_t<Info>& info, std::string_view what) {
    Handle handle = VK_NULL_HANDLE;
    TRY(check(make(gpu_.device, &info, nullptr, &handle), what));
    adopt(handle, destroy);
    return handle;
  }

  template <class Handle>
  void adopt(Handle handle, void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    on_clear([=, device = gpu_.device] { destroy(device, handle, nullptr); });
  }
  void on_clear(std::function<void()> destroy) { undo_.push_back(std::move(destroy)); }

  Result<VkDeviceMemory> allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags required,
                                  VkMemoryPropertyFlags preferred, const void* chain = nullptr);
  // With memory of its own.
  Result<VkImage> create_image(const VkImageCreateInfo& info);

  void clear();

 private:
  const Gpu& gpu_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace gpuwhy::vulkan
