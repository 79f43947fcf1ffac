#pragma once

// One description of a pass, whether it came from either version of a render pass or from dynamic rendering.

#include "vulkan/state/object.h"

namespace gpuwhy::vulkan {

struct Attachment {
  ObjectId view{};  // once a pass has begun
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  VkAttachmentLoadOp load{};
  VkAttachmentStoreOp store{};
  VkAttachmentLoadOp stencil_load{};
  VkAttachmentStoreOp stencil_store{};
  // UNDEFINED where the pass does not change layouts.
  VkImageLayout final_layout{};
  VkImageLayout stencil_final_layout{};
  // The aspects that the pass loads from the layout UNDEFINED, which is a mistake in the program.
  VkImageAspectFlags loads_undefined = 0;
  // Dynamic rendering names depth and stencil apart.
  VkImageAspectFlags aspects = ~0U;
};

// Indices of attachments, any of which may be VK_ATTACHMENT_UNUSED.
struct Subpass {
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> colors;
  std::vector<uint32_t> resolves;  // of the colours, then of depth and stencil
  uint32_t depth = VK_ATTACHMENT_UNUSED;
  uint32_t stencil = VK_ATTACHMENT_UNUSED;
  uint32_t view_mask = 0;

  [[nodiscard]] bool draws_to(uint32_t attachment) const;
};

struct PassLayout {
  std::vector<Attachment> attachments;
  std::vector<Subpass> subpasses;
};

PassLayout pass_layout(const VkRenderPassCreateInfo& info);
PassLayout pass_layout(const VkRenderPassCreateInfo2& info);
PassLayout pass_layout(const VkRenderingInfo& info);

struct RenderPass : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_RENDER_PASS;
  PassLayout layout;
};

struct Framebuffer : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_FRAMEBUFFER;
  std::vector<ObjectId> views;
  uint32_t layers = 1;
};

}  // namespace gpuwhy::vulkan
