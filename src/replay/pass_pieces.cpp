#include "replay/pass_pieces.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Loading and not storing is how a program says that it only reads, and storing that would be a write.
void patch(VkAttachmentLoadOp& load, VkAttachmentStoreOp& store, bool resumed) {
  const bool overwritten = load == VK_ATTACHMENT_LOAD_OP_CLEAR || load == VK_ATTACHMENT_LOAD_OP_DONT_CARE;
  if (store == VK_ATTACHMENT_STORE_OP_NONE && !overwritten) return;
  store = VK_ATTACHMENT_STORE_OP_STORE;
  if (resumed) load = VK_ATTACHMENT_LOAD_OP_LOAD;
}

void patch_attachments(const auto& info, const PassLayout& layout, std::optional<uint32_t> resumed_subpass) {
  const auto begun = std::span(layout.subpasses).first(resumed_subpass ? *resumed_subpass + 1 : 0);
  for (uint32_t index = 0; auto& attachment : writable(info.pAttachments, info.attachmentCount)) {
    const bool used = std::ranges::any_of(begun, [&](const Subpass& one) { return uses_attachment(one, index); });
    patch(attachment.loadOp, attachment.storeOp, used);
    patch(attachment.stencilLoadOp, attachment.stencilStoreOp, used);
    ++index;
    if (!resumed_subpass) continue;
    attachment.initialLayout = attachment.finalLayout;
    if constexpr (requires { attachment.pNext; }) {
      if (auto* stencil = writable(find_in_chain<VkAttachmentDescriptionStencilLayout>(
              attachment.pNext, VK_STRUCTURE_TYPE_ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT))) {
        stencil->stencilInitialLayout = stencil->stencilFinalLayout;
      }
    }
  }
}

}  // namespace

bool uses_attachment(const Subpass& subpass, uint32_t attachment) {
  return subpass.draws_to(attachment) || std::ranges::contains(subpass.inputs, attachment);
}

// Each piece runs all the subpasses, the others empty. That is harmless unless it repeats a resolve whose target is in
// use, or a later subpass would have cleared views that an earlier one left alone.
bool can_split(const PassLayout& layout) {
  for (const Subpass& subpass : layout.subpasses) {
    if (subpass.view_mask != layout.subpasses[0].view_mask) return false;
    const bool last = &subpass == &layout.subpasses.back();
    for (const uint32_t target : subpass.resolves) {
      const auto uses = [&](const Subpass& one) { return uses_attachment(one, target); };
      if (target != VK_ATTACHMENT_UNUSED && (!last || std::ranges::any_of(layout.subpasses, uses))) return false;
    }
  }
  return true;
}

void make_piece(CallRef creation, const PassLayout& layout, std::optional<uint32_t> resumed_subpass) {
  if (const auto* first = creation.as<args::vkCreateRenderPass>())
    patch_attachments(*first->pCreateInfo, layout, resumed_subpass);
  if (const auto* second = creation.as<args::vkCreateRenderPass2>())
    patch_attachments(*second->pCreateInfo, layout, resumed_subpass);
}

void make_piece(VkRenderingInfo& info, bool resumed) {
  for (const auto attachments : {writable(info.pColorAttachments, info.colorAttachmentCount),
                                 writable(info.pDepthAttachment, 1), writable(info.pStencilAttachment, 1)}) {
    for (VkRenderingAttachmentInfo& one : attachments) patch(one.loadOp, one.storeOp, resumed);
  }
}

}  // namespace gpuwhy::replay
