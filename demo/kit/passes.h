// Render passes and their framebuffers.
#pragma once

#include "kit/resources.h"

namespace kit {

struct Attachment {
  const Image* image = nullptr;  // Only its format and sample count matter to a render pass.
  VkAttachmentLoadOp load = VK_ATTACHMENT_LOAD_OP_CLEAR;
  VkAttachmentStoreOp store = VK_ATTACHMENT_STORE_OP_STORE;
  VkImageLayout before = VK_IMAGE_LAYOUT_UNDEFINED;
  VkImageLayout after = VK_IMAGE_LAYOUT_UNDEFINED;  // Left so, it becomes the attachment layout.
  bool resolve = false;                             // receives the resolve of the colour attachment

  [[nodiscard]] VkAttachmentDescription describe() const;
};

// An attachment that keeps its contents, and is in `layout` before and after the pass.
inline Attachment kept(const Image& image, VkImageLayout layout) {
  return {.image = &image, .load = VK_ATTACHMENT_LOAD_OP_LOAD, .before = layout, .after = layout};
}

// Orders a subpass's attachment accesses after earlier (`from` external) or before later (`to` external) rendering,
// sampling in fragment shaders, and transfers.
VkSubpassDependency external_dependency(uint32_t from, uint32_t to);

// One subpass with at most one colour, one depth and one resolve attachment.
VkRenderPass make_render_pass(Gpu& gpu, const std::string& name, const std::vector<Attachment>& attachments);

struct Pass {
  VkRenderPass render_pass{};
  VkFramebuffer framebuffer{};
  VkExtent2D size{};

  // Also sets the viewport and scissor to the whole framebuffer.
  void begin(VkCommandBuffer cmd, const std::vector<VkClearValue>& clears = {}) const;
};

Pass make_pass(Gpu& gpu, VkRenderPass render_pass, const std::vector<const Image*>& images);
Pass make_pass(Gpu& gpu, const std::string& name, const std::vector<Attachment>& attachments);

void set_viewport(VkCommandBuffer cmd, VkExtent2D size);

}  // namespace kit
