#include "vulkan/state/render_pass.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {
namespace {

template <class Reference>
std::vector<uint32_t> indices(const Reference* references, uint32_t count) {
  std::vector<uint32_t> result;
  for (const Reference& reference : items(references, count)) result.push_back(reference.attachment);
  return result;
}

VkImageAspectFlags loaded_undefined(const auto& attachment, VkImageLayout stencil_layout) {
  constexpr VkImageAspectFlags stencil = VK_IMAGE_ASPECT_STENCIL_BIT;
  const auto is_undefined = [](VkAttachmentLoadOp load, VkImageLayout layout) {
    return load == VK_ATTACHMENT_LOAD_OP_LOAD && layout == VK_IMAGE_LAYOUT_UNDEFINED;
  };
  return (is_undefined(attachment.loadOp, attachment.initialLayout) ? ~stencil : 0) |
         (is_undefined(attachment.stencilLoadOp, stencil_layout) ? stencil : 0);
}

// What both versions of the structures have under the same names.
template <class CreateInfo>
PassLayout common_layout(const CreateInfo& info) {
  PassLayout layout;
  for (const auto& attachment : items(info.pAttachments, info.attachmentCount)) {
    layout.attachments.push_back({.samples = attachment.samples,
                                  .load = attachment.loadOp,
                                  .store = attachment.storeOp,
                                  .stencil_load = attachment.stencilLoadOp,
                                  .stencil_store = attachment.stencilStoreOp,
                                  .final_layout = attachment.finalLayout,
                                  .stencil_final_layout = attachment.finalLayout,
                                  .loads_undefined = loaded_undefined(attachment, attachment.initialLayout)});
  }
  for (const auto& subpass : items(info.pSubpasses, info.subpassCount)) {
    const auto* depth_stencil = subpass.pDepthStencilAttachment;
    const uint32_t depth = depth_stencil != nullptr ? depth_stencil->attachment : VK_ATTACHMENT_UNUSED;
    layout.subpasses.push_back({.inputs = indices(subpass.pInputAttachments, subpass.inputAttachmentCount),
                                .colors = indices(subpass.pColorAttachments, subpass.colorAttachmentCount),
                                .resolves = indices(subpass.pResolveAttachments, subpass.colorAttachmentCount),
                                .depth = depth,
                                .stencil = depth});
  }
  return layout;
}

}  // namespace

bool Subpass::draws_to(uint32_t attachment) const {
  return attachment == depth || attachment == stencil || std::ranges::contains(colors, attachment);
}

PassLayout pass_layout(const VkRenderPassCreateInfo& info) {
  PassLayout layout = common_layout(info);
  const auto* multiview =
      find_in_chain<VkRenderPassMultiviewCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  if (multiview != nullptr && multiview->subpassCount == layout.subpasses.size()) {
    for (size_t index = 0; index < layout.subpasses.size(); ++index) {
      layout.subpasses[index].view_mask = multiview->pViewMasks[index];
    }
  }
  return layout;
}

PassLayout pass_layout(const VkRenderPassCreateInfo2& info) {
  PassLayout layout = common_layout(info);
  for (size_t index = 0; index < layout.attachments.size(); ++index) {
    if (const auto* stencil = find_in_chain<VkAttachmentDescriptionStencilLayout>(
            info.pAttachments[index].pNext, VK_STRUCTURE_TYPE_ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT)) {
      layout.attachments[index].stencil_final_layout = stencil->stencilFinalLayout;
      layout.attachments[index].loads_undefined =
          loaded_undefined(info.pAttachments[index], stencil->stencilInitialLayout);
    }
  }
  for (size_t index = 0; index < layout.subpasses.size(); ++index) {
    layout.subpasses[index].view_mask = info.pSubpasses[index].viewMask;
    const auto* resolve = find_in_chain<VkSubpassDescriptionDepthStencilResolve>(
        info.pSubpasses[index].pNext, VK_STRUCTURE_TYPE_SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE);
    if (resolve != nullptr && resolve->pDepthStencilResolveAttachment != nullptr) {
      layout.subpasses[index].resolves.resize(layout.subpasses[index].colors.size(), VK_ATTACHMENT_UNUSED);
      layout.subpasses[index].resolves.push_back(resolve->pDepthStencilResolveAttachment->attachment);
    }
  }
  return layout;
}

PassLayout pass_layout(const VkRenderingInfo& info) {
  PassLayout layout;
  Subpass subpass{.view_mask = info.viewMask};
  const auto add = [&](VkImageView view, VkAttachmentLoadOp load, VkAttachmentStoreOp store, VkFlags aspect) {
    layout.attachments.push_back({.view = id_in(view),
                                  .load = load,
                                  .store = store,
                                  .stencil_load = load,
                                  .stencil_store = store,
                                  .aspects = aspect});
    return static_cast<uint32_t>(layout.attachments.size() - 1);
  };
  const auto add_with_resolve = [&](const VkRenderingAttachmentInfo* attachment, VkFlags aspect) {
    uint32_t& resolve = subpass.resolves.emplace_back(VK_ATTACHMENT_UNUSED);
    if (attachment == nullptr || attachment->imageView == VK_NULL_HANDLE) return VK_ATTACHMENT_UNUSED;
    if (attachment->resolveMode != VK_RESOLVE_MODE_NONE && attachment->resolveImageView != VK_NULL_HANDLE) {
      resolve =
          add(attachment->resolveImageView, VK_ATTACHMENT_LOAD_OP_DONT_CARE, VK_ATTACHMENT_STORE_OP_STORE, aspect);
    }
    return add(attachment->imageView, attachment->loadOp, attachment->storeOp, aspect);
  };
  for (const auto& color : items(info.pColorAttachments, info.colorAttachmentCount)) {
    subpass.colors.push_back(add_with_resolve(&color, VK_IMAGE_ASPECT_COLOR_BIT));
  }
  subpass.depth = add_with_resolve(info.pDepthAttachment, VK_IMAGE_ASPECT_DEPTH_BIT);
  subpass.stencil = add_with_resolve(info.pStencilAttachment, VK_IMAGE_ASPECT_STENCIL_BIT);
  layout.subpasses.push_back(std::move(subpass));
  return layout;
}

}  // namespace gpuwhy::vulkan
