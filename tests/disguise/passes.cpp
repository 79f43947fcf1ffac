// Poisons attachments: before a pass those that it does not load, and after it those that it does not store.
#include <algorithm>
#include <bit>

#include "commands.h"
#include "table.h"

namespace disguise {
namespace {

constexpr VkImageAspectFlags stencil = VK_IMAGE_ASPECT_STENCIL_BIT;
constexpr VkImageAspectFlags color_or_depth = VK_IMAGE_ASPECT_COLOR_BIT | VK_IMAGE_ASPECT_DEPTH_BIT;

// The aspects that an attachment loses, by cause.
struct Losses {
  VkImageAspectFlags undefined = 0;  // everywhere; the other two only in the render area
  VkImageAspectFlags unloaded = 0;
  VkImageAspectFlags unstored = 0;

  void add(VkImageAspectFlags aspects, VkImageLayout initial, VkAttachmentLoadOp load, VkAttachmentStoreOp store) {
    if (initial == VK_IMAGE_LAYOUT_UNDEFINED) undefined |= aspects;
    if (load == VK_ATTACHMENT_LOAD_OP_DONT_CARE) unloaded |= aspects;
    if (store == VK_ATTACHMENT_STORE_OP_DONT_CARE) unstored |= aspects;
  }
};

struct Attachment {
  Losses losses;
  bool used = false;  // Load and store operations apply only to what a subpass uses.
  uint32_t view_mask = 0;
};

struct RenderPass {
  using Handle = VkRenderPass;
  std::vector<Attachment> attachments;

  void use(uint32_t view_mask, const auto* references, uint32_t count) {
    for (const auto& reference : items(references, count)) {
      if (reference.attachment == VK_ATTACHMENT_UNUSED) continue;
      attachments[reference.attachment].used = true;
      attachments[reference.attachment].view_mask |= view_mask;
    }
  }

  void add_attachment(const auto& description, VkImageLayout initial_stencil) {
    Losses& losses = attachments.emplace_back().losses;
    // Another attachment's contents may be in its memory at either end of the pass.
    if (description.flags & VK_ATTACHMENT_DESCRIPTION_MAY_ALIAS_BIT) return;
    losses.add(color_or_depth, description.initialLayout, description.loadOp, description.storeOp);
    losses.add(stencil, initial_stencil, description.stencilLoadOp, description.stencilStoreOp);
  }

  void add_subpass(const auto& subpass, uint32_t view_mask) {
    use(view_mask, subpass.pInputAttachments, subpass.inputAttachmentCount);
    use(view_mask, subpass.pColorAttachments, subpass.colorAttachmentCount);
    use(view_mask, subpass.pResolveAttachments, subpass.colorAttachmentCount);
    use(view_mask, subpass.pDepthStencilAttachment, 1);
  }
};

struct Framebuffer {
  using Handle = VkFramebuffer;
  std::vector<VkImageView> views;  // empty if imageless
  uint32_t layers = 1;
};

VkResult vkCreateRenderPass(VkDevice device, const VkRenderPassCreateInfo* info, const VkAllocationCallbacks* allocator,
                            VkRenderPass* handle) {
  const VkResult result = next.vkCreateRenderPass(device, info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  RenderPass& pass = all<RenderPass>().add(*handle);
  for (const auto& one : items(info->pAttachments, info->attachmentCount)) pass.add_attachment(one, one.initialLayout);
  const auto* views =
      find_in_chain<VkRenderPassMultiviewCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  for (uint32_t i = 0; i < info->subpassCount; ++i)
    pass.add_subpass(info->pSubpasses[i], views != nullptr && i < views->subpassCount ? views->pViewMasks[i] : 0);
  return result;
}

VkResult vkCreateRenderPass2(VkDevice device, const VkRenderPassCreateInfo2* info,
                             const VkAllocationCallbacks* allocator, VkRenderPass* handle) {
  const VkResult result = next.vkCreateRenderPass2(device, info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  RenderPass& pass = all<RenderPass>().add(*handle);
  for (const auto& one : items(info->pAttachments, info->attachmentCount)) {
    const auto* separate = find_in_chain<VkAttachmentDescriptionStencilLayout>(
        one.pNext, VK_STRUCTURE_TYPE_ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT);
    pass.add_attachment(one, separate != nullptr ? separate->stencilInitialLayout : one.initialLayout);
  }
  for (const auto& subpass : items(info->pSubpasses, info->subpassCount)) {
    pass.add_subpass(subpass, subpass.viewMask);
    if (const auto* resolve = find_in_chain<VkSubpassDescriptionDepthStencilResolve>(
            subpass.pNext, VK_STRUCTURE_TYPE_SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE))
      pass.use(subpass.viewMask, resolve->pDepthStencilResolveAttachment, 1);
  }
  return result;
}

void vkDestroyRenderPass(VkDevice device, VkRenderPass pass, const VkAllocationCallbacks* allocator) {
  all<RenderPass>().remove(pass);
  next.vkDestroyRenderPass(device, pass, allocator);
}

VkResult vkCreateFramebuffer(VkDevice device, const VkFramebufferCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkFramebuffer* handle) {
  const VkResult result = next.vkCreateFramebuffer(device, info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  const bool imageless = info->flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT;
  const auto views = items(info->pAttachments, imageless ? 0 : info->attachmentCount);
  all<Framebuffer>().add(*handle, std::vector(views.begin(), views.end()), info->layers);
  return result;
}

void vkDestroyFramebuffer(VkDevice device, VkFramebuffer framebuffer, const VkAllocationCallbacks* allocator) {
  all<Framebuffer>().remove(framebuffer);
  next.vkDestroyFramebuffer(device, framebuffer, allocator);
}

// `drawn` is the part of the attachment that the pass covers.
void enter(VkCommandBuffer cmd, const Patch& drawn, const Losses& losses) {
  const View& view = all<View>().at(drawn.view);
  const auto losing = [&](VkImageAspectFlags aspects, VkRect2D area) {
    return Patch{drawn.view, aspects, area, drawn.layers, drawn.view_mask};
  };
  const uint32_t mip = view.range.baseMipLevel;
  const VkExtent3D size = all<Image>().at(view.image).extent(mip);
  poison(cmd, losing(losses.undefined, {{}, {size.width, size.height}}));
  poison(cmd, losing(losses.unloaded & ~losses.undefined, drawn.area));
  all<Commands>().at(cmd).unstored.push_back(losing(losses.unstored, drawn.area));

  const auto touch = [&](uint32_t first, uint32_t count) {
    note(
        cmd,
        {view.image, {view.range.aspectMask, mip, 1, view.range.baseArrayLayer + first, count}, losses.undefined != 0});
  };
  if (drawn.view_mask == 0) touch(0, drawn.layers);
  for (uint32_t mask = drawn.view_mask; mask != 0; mask &= mask - 1) touch(std::countr_zero(mask), 1);
}

void enter(VkCommandBuffer cmd, const VkRenderPassBeginInfo& info) {
  const Framebuffer& framebuffer = all<Framebuffer>().at(info.framebuffer);
  std::span<const VkImageView> views = framebuffer.views;
  const auto* given =
      find_in_chain<VkRenderPassAttachmentBeginInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
  if (views.empty() && given != nullptr) views = items(given->pAttachments, given->attachmentCount);
  const std::vector<Attachment>& attachments = all<RenderPass>().at(info.renderPass).attachments;
  for (size_t i = 0; i < std::min(views.size(), attachments.size()); ++i)
    if (attachments[i].used)
      enter(cmd, {views[i], 0, info.renderArea, framebuffer.layers, attachments[i].view_mask}, attachments[i].losses);
}

void leave(VkCommandBuffer cmd) {
  std::vector<Patch>& unstored = all<Commands>().at(cmd).unstored;
  for (const Patch& patch : unstored) poison(cmd, patch);
  unstored.clear();
}

void vkCmdBeginRenderPass(VkCommandBuffer cmd, const VkRenderPassBeginInfo* info, VkSubpassContents contents) {
  enter(cmd, *info);
  next.vkCmdBeginRenderPass(cmd, info, contents);
}

void vkCmdBeginRenderPass2(VkCommandBuffer cmd, const VkRenderPassBeginInfo* info, const VkSubpassBeginInfo* subpass) {
  enter(cmd, *info);
  next.vkCmdBeginRenderPass2(cmd, info, subpass);
}

void vkCmdBeginRendering(VkCommandBuffer cmd, const VkRenderingInfo* info) {
  const auto enter_each = [&](VkImageAspectFlags aspect, const VkRenderingAttachmentInfo* list, uint32_t count) {
    for (const VkRenderingAttachmentInfo& attachment : items(list, count)) {
      if (attachment.imageView == nullptr) continue;
      Losses losses;
      losses.add(aspect, attachment.imageLayout,
                 info->flags & VK_RENDERING_RESUMING_BIT ? VK_ATTACHMENT_LOAD_OP_LOAD : attachment.loadOp,
                 info->flags & VK_RENDERING_SUSPENDING_BIT ? VK_ATTACHMENT_STORE_OP_STORE : attachment.storeOp);
      enter(cmd, {attachment.imageView, 0, info->renderArea, info->layerCount, info->viewMask}, losses);
    }
  };
  enter_each(VK_IMAGE_ASPECT_COLOR_BIT, info->pColorAttachments, info->colorAttachmentCount);
  enter_each(VK_IMAGE_ASPECT_DEPTH_BIT, info->pDepthAttachment, 1);
  enter_each(stencil, info->pStencilAttachment, 1);
  next.vkCmdBeginRendering(cmd, info);
}

template <auto Slot, class... Arguments>
void end(VkCommandBuffer cmd, Arguments... arguments) {
  (next.*Slot)(cmd, arguments...);
  leave(cmd);
}

constexpr PFN_vkCmdEndRenderPass vkCmdEndRenderPass = end<&Functions::vkCmdEndRenderPass>;
constexpr PFN_vkCmdEndRenderPass2 vkCmdEndRenderPass2 = end<&Functions::vkCmdEndRenderPass2>;
constexpr PFN_vkCmdEndRendering vkCmdEndRendering = end<&Functions::vkCmdEndRendering>;
constexpr PFN_vkCmdEndRendering2KHR vkCmdEndRendering2KHR = end<&Functions::vkCmdEndRendering2KHR>;

}  // namespace

Hooks pass_hooks() {
  return {HOOK(vkCreateRenderPass),    HOOK(vkCreateRenderPass2),  HOOK(vkDestroyRenderPass),
          HOOK(vkCreateFramebuffer),   HOOK(vkDestroyFramebuffer), HOOK(vkCmdBeginRenderPass),
          HOOK(vkCmdBeginRenderPass2), HOOK(vkCmdBeginRendering),  HOOK(vkCmdEndRenderPass),
          HOOK(vkCmdEndRenderPass2),   HOOK(vkCmdEndRendering),    HOOK(vkCmdEndRendering2KHR)};
}

}  // namespace disguise
