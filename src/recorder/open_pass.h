#pragma once

// For --precise: ends a pass after a draw and begins it again, since only outside one may a crumb be written.

#include <functional>
#include <variant>

#include "vulkan/codec/schema.h"

namespace gpuwhy::recorder {

struct Device;

// Compatible with a render pass of the program's. Both store everything, and the second also loads it.
struct PassPair {
  VkRenderPass first = VK_NULL_HANDLE;
  VkRenderPass rest = VK_NULL_HANDLE;
};

class OpenPass {
 public:
  // Forwards the call, changed so that the pass can be cut, if that is wanted and possible.
  void begin(Device& device, vulkan::CallRef call);
  [[nodiscard]] bool can_be_cut() const { return open_scopes == 0 && rest_.index() != 0; }
  void cut(const vulkan::DeviceFunctions& vk, VkCommandBuffer commands, const std::function<void()>& between);

  bool holds_only_secondaries = false;
  int open_scopes = 0;  // queries and the like, which must end in the pass that they began in

 private:
  struct Dynamic {
    VkRenderingInfo info;
    std::vector<VkRenderingAttachmentInfo> attachments;  // the colours, then depth and stencil

    const VkRenderingInfo* linked();
  };
  struct Classic {
    VkRenderPassBeginInfo info;
    VkSubpassContents contents;
    std::vector<VkImageView> views;  // of an imageless framebuffer
  };

  bool begin_dynamic(const Device& device, vulkan::args::vkCmdBeginRendering call);
  bool begin_classic(Device& device, VkCommandBuffer commands, VkRenderPassBeginInfo info, VkSubpassContents contents);

  std::variant<std::monostate, Dynamic, Classic> rest_;
};

}  // namespace gpuwhy::recorder
