// One Vulkan 1.3 device with one queue, for the demo and the test scenes. Any failure ends the program with status 2.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

namespace kit {

[[noreturn]] void die(const std::string& cause);
void check(VkResult result, std::source_location where = std::source_location::current());

// The value of a command-line flag that takes a whole number.
uint32_t parse_count(const std::string& flag, const char* text);

uint32_t count(const auto& range) {
  return static_cast<uint32_t>(range.size());
}

template <class Handle>
constexpr VkObjectType object_type() {
  if (std::is_same_v<Handle, VkBuffer>) return VK_OBJECT_TYPE_BUFFER;
  if (std::is_same_v<Handle, VkCommandBuffer>) return VK_OBJECT_TYPE_COMMAND_BUFFER;
  if (std::is_same_v<Handle, VkDescriptorSet>) return VK_OBJECT_TYPE_DESCRIPTOR_SET;
  if (std::is_same_v<Handle, VkImage>) return VK_OBJECT_TYPE_IMAGE;
  if (std::is_same_v<Handle, VkImageView>) return VK_OBJECT_TYPE_IMAGE_VIEW;
  if (std::is_same_v<Handle, VkPipeline>) return VK_OBJECT_TYPE_PIPELINE;
  if (std::is_same_v<Handle, VkRenderPass>) return VK_OBJECT_TYPE_RENDER_PASS;
  if (std::is_same_v<Handle, VkShaderModule>) return VK_OBJECT_TYPE_SHADER_MODULE;
  return VK_OBJECT_TYPE_UNKNOWN;
}

struct Needs {
  const char* program = "";
  bool present = false;
  std::vector<const char*> optional_extensions;  // of the device; see Gpu::has
  uint32_t minor_version = 3;                    // of Vulkan 1: 2 or 3
};

class Gpu {
 public:
  explicit Gpu(const Needs& needs);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  template <class Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);
  template <class Handle, class Info>
  using Create = VkResult (*)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*);

  // Owned objects last until destroy(), or else until the Gpu goes.
  template <class Handle>
  Handle own(Handle handle, Destroy<Handle> destroyer) {
    owned_.push_back({.handle = handle,
                      .destroyer = reinterpret_cast<PFN_vkVoidFunction>(destroyer),
                      .call = [](VkDevice from, const Owned& owned) {
                        reinterpret_cast<Destroy<Handle>>(owned.destroyer)(from, static_cast<Handle>(owned.handle),
                                                                           nullptr);
                      }});
    return handle;
  }

  template <class Handle, class Info>
  Handle create(Create<Handle, Info> creator, Destroy<Handle> destroyer, const std::type_identity_t<Info>& info,
                std::source_location where = std::source_location::current()) {
    Handle handle{};
    check(creator(device, &info, nullptr, &handle), where);
    return own(handle, destroyer);
  }

  void destroy(void* handle);

  template <class Handle>
  Handle named(Handle handle, const std::string& name) const {
    static_assert(object_type<Handle>() != VK_OBJECT_TYPE_UNKNOWN);
    set_name(object_type<Handle>(), reinterpret_cast<uint64_t>(handle), name);
    return handle;
  }

  [[nodiscard]] bool has(const std::string& extension) const;

  template <class Function>
  Function function(const char* name) const {
    const PFN_vkVoidFunction found = vkGetDeviceProcAddr(device, name);
    if (!found) die(std::string("the device lacks ") + name);
    return reinterpret_cast<Function>(found);
  }

  [[nodiscard]] VkCommandBuffer command_buffer(const std::string& name,
                                               VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY) const;

  // Each of these is exactly one queue submit call. `rest` supplies semaphores and a chain.
  void submit(const std::vector<VkCommandBuffer>& commands, VkSubmitInfo rest = {});
  void run(const auto& record) {
    begin(scratch_);
    record(scratch_);
    end(scratch_);
    submit({scratch_});
    wait();
  }

  // For submitting by hand: an unsignalled fence that the next wait() waits for.
  VkFence fence();
  // Waits for everything submitted so far.
  void wait();

  static void begin(VkCommandBuffer cmd, VkCommandBufferUsageFlags flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
                    const VkCommandBufferInheritanceInfo* inheritance = nullptr);
  static void end(VkCommandBuffer cmd);

  void begin_marker(VkCommandBuffer cmd, const std::string& name) const;
  void end_marker(VkCommandBuffer cmd) const;
  void marked(VkCommandBuffer cmd, const std::string& name, const auto& record) const {
    begin_marker(cmd, name);
    record();
    end_marker(cmd);
  }

  VkInstance instance{};
  VkSurfaceKHR surface{};  // headless; null unless Needs::present
  VkPhysicalDevice physical{};
  VkDevice device{};
  VkQueue queue{};

 private:
  struct Owned {
    void* handle;
    PFN_vkVoidFunction destroyer;
    void (*call)(VkDevice, const Owned&);
  };

  void create_instance(const Needs& needs);
  void choose_device(const Needs& needs);
  void create_device(const Needs& needs);
  void set_name(VkObjectType type, uint64_t handle, const std::string& name) const;

  uint32_t family_ = 0;
  std::vector<const char*> extensions_;
  std::vector<Owned> owned_;
  VkCommandPool pool_{};
  VkCommandBuffer scratch_{};
  std::vector<VkFence> fences_;
  uint32_t pending_fences_ = 0;
  PFN_vkSetDebugUtilsObjectNameEXT set_name_{};
  PFN_vkCmdBeginDebugUtilsLabelEXT begin_label_{};
  PFN_vkCmdEndDebugUtilsLabelEXT end_label_{};
};

}  // namespace kit
