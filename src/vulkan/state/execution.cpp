#include "vulkan/state/execution.h"

#include <bit>

#include "vulkan/codec/chain.h"
#include "vulkan/state/aliases.h"

namespace gpuwhy::vulkan {

bool is_draw(Call call) {
  return std::string_view(schema::info(call).arguments.name).starts_with("vkCmdDraw");
}

bool is_dispatch(Call call) {
  return std::string_view(schema::info(call).arguments.name).starts_with("vkCmdDispatch") || traces_rays(call);
}

bool traces_rays(Call call) {
  return call == Call::vkCmdTraceRaysKHR || call == Call::vkCmdTraceRaysIndirectKHR ||
         call == Call::vkCmdTraceRaysIndirect2KHR;
}

bool begins_pass(Call call) {
  return call == Call::vkCmdBeginRenderPass || call == Call::vkCmdBeginRenderPass2 || call == Call::vkCmdBeginRendering;
}

bool ends_pass(Call call) {
  return call == Call::vkCmdEndRenderPass || call == Call::vkCmdEndRenderPass2 || call == Call::vkCmdEndRendering;
}

bool begins_subpass(Call call) {
  return call == Call::vkCmdNextSubpass || call == Call::vkCmdNextSubpass2;
}

bool resumes_pass(CallRef call) {
  const auto* begin = call.as<args::vkCmdBeginRendering>();
  return begin != nullptr && (begin->pRenderingInfo->flags & VK_RENDERING_RESUMING_BIT) != 0;
}

bool Execution::follows(Call call) {
  switch (call) {
    case Call::vkCmdPipelineBarrier:
    case Call::vkCmdPipelineBarrier2:
    case Call::vkCmdWaitEvents:
    case Call::vkCmdWaitEvents2:
    case Call::vkCmdResetQueryPool:
    case Call::vkCmdEndQuery:
    case Call::vkCmdEndQueryIndexedEXT:
    case Call::vkCmdBuildAccelerationStructuresKHR:
    case Call::vkCmdCopyAccelerationStructureKHR:
    case Call::vkCmdCopyMemoryToAccelerationStructureKHR:
    case Call::vkCmdWriteAccelerationStructuresPropertiesKHR:
    case Call::vkCmdWriteTimestamp:
    case Call::vkCmdWriteTimestamp2: return true;
    default: return begins_pass(call) || begins_subpass(call) || ends_pass(call);
  }
}

bool Execution::follows_owner_of(const Image& image) const {
  return family_ != VK_QUEUE_FAMILY_IGNORED && image.info.sharingMode == VK_SHARING_MODE_EXCLUSIVE;
}

template <class Barrier>
void Execution::transition(std::span<const Barrier> barriers) {
  for (const Barrier& barrier : barriers) {
    auto* image = graph_.find<Image>(barrier.image);
    if (image == nullptr) continue;
    const VkImageSubresourceRange& range = barrier.subresourceRange;
    if (follows_owner_of(*image)) {
      const uint32_t to = barrier.dstQueueFamilyIndex;
      image->set_owner(range, family_);
      if (barrier.srcQueueFamilyIndex == family_ && to != family_ && to != VK_QUEUE_FAMILY_IGNORED)
        image->releases.push_back({range, barrier.oldLayout, barrier.newLayout, family_, to});
    }
    image->displaced = false;
    // With equal layouts there is no transition, and the value may be any.
    if (barrier.oldLayout == barrier.newLayout) continue;
    image->set_layout(range, barrier.newLayout);
    if (barrier.oldLayout != VK_IMAGE_LAYOUT_UNDEFINED) continue;
    image->set_discarded(range, true);
    take_memory(graph_, *image);
  }
}

void Execution::apply(CallRef call) {
  const auto transition_images = [&](const auto& source) {
    transition(items(source.pImageMemoryBarriers, source.imageMemoryBarrierCount));
  };
  const auto write = [&](const auto& command) { write_query(command.queryPool, command.query); };
  switch (call.call()) {
    case Call::vkCmdPipelineBarrier: return transition_images(call.get<args::vkCmdPipelineBarrier>());
    case Call::vkCmdPipelineBarrier2:
      return transition_images(*call.get<args::vkCmdPipelineBarrier2>().pDependencyInfo);
    case Call::vkCmdWaitEvents: return transition_images(call.get<args::vkCmdWaitEvents>());
    case Call::vkCmdWaitEvents2: {
      const auto& wait = call.get<args::vkCmdWaitEvents2>();
      for (const auto& dependency : items(wait.pDependencyInfos, wait.eventCount)) transition_images(dependency);
      return;
    }
    case Call::vkCmdBeginRenderPass: return begin(*call.get<args::vkCmdBeginRenderPass>().pRenderPassBegin);
    case Call::vkCmdBeginRenderPass2: return begin(*call.get<args::vkCmdBeginRenderPass2>().pRenderPassBegin);
    case Call::vkCmdBeginRendering: return begin(*call.get<args::vkCmdBeginRendering>().pRenderingInfo);
    case Call::vkCmdEndQuery: return write(call.get<args::vkCmdEndQuery>());
    case Call::vkCmdEndQueryIndexedEXT: return write(call.get<args::vkCmdEndQueryIndexedEXT>());
    case Call::vkCmdWriteTimestamp: return write(call.get<args::vkCmdWriteTimestamp>());
    case Call::vkCmdWriteTimestamp2: return write(call.get<args::vkCmdWriteTimestamp2>());
    case Call::vkCmdResetQueryPool: {
      const auto& reset = call.get<args::vkCmdResetQueryPool>();
      if (auto* pool = graph_.find<QueryPool>(reset.queryPool)) pool->mark(reset.firstQuery, reset.queryCount, false);
      return;
    }
    case Call::vkCmdWriteAccelerationStructuresPropertiesKHR: {
      const auto& asked = call.get<args::vkCmdWriteAccelerationStructuresPropertiesKHR>();
      if (auto* pool = graph_.find<QueryPool>(asked.queryPool))
        pool->mark(asked.firstQuery, asked.accelerationStructureCount, true);
      return;
    }
    case Call::vkCmdBuildAccelerationStructuresKHR: {
      const auto& build = call.get<args::vkCmdBuildAccelerationStructuresKHR>();
      for (const auto& info : items(build.pInfos, build.infoCount)) {
        if (auto* built = mark_built(info.dstAccelerationStructure))
          built->top_level = info.type == VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR;
      }
      return;
    }
    case Call::vkCmdCopyAccelerationStructureKHR: {
      const auto& copy = *call.get<args::vkCmdCopyAccelerationStructureKHR>().pInfo;
      const auto* source = graph_.find<AccelerationStructure>(copy.src);
      if (auto* built = mark_built(copy.dst); built != nullptr && source != nullptr)
        built->top_level = source->top_level;
      return;
    }
    case Call::vkCmdCopyMemoryToAccelerationStructureKHR:
      mark_built(call.get<args::vkCmdCopyMemoryToAccelerationStructureKHR>().pInfo->dst);
      return;
    default:
      if (!pass_) return;
      if (begins_subpass(call.call()) && pass_->subpass + 1 < pass_->layout.subpasses.size()) ++pass_->subpass;
      if (ends_pass(call.call()) && !pass_->suspending) end();
  }
}

AttachedImage Execution::attached(uint32_t attachment) const {
  if (!pass_ || attachment >= pass_->layout.attachments.size()) return {};
  const Attachment& description = pass_->layout.attachments[attachment];
  const auto* view = graph_.find<ImageView>(description.view);
  auto* image = view != nullptr ? graph_.find<Image>(view->image) : nullptr;
  if (image == nullptr) return {};
  // As an attachment, a view of depth or stencil stands for both.
  VkImageSubresourceRange range = view->range;
  constexpr VkImageAspectFlags depth_stencil = VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
  if ((image->aspects & depth_stencil) != 0) range.aspectMask = image->aspects & description.aspects;
  return {image, view, range};
}

AttachedImage Execution::first_color() const {
  if (!pass_) return {};
  const Subpass& subpass = pass_->current();
  for (size_t index = 0; index < subpass.colors.size(); ++index) {
    if (subpass.colors[index] == VK_ATTACHMENT_UNUSED) continue;
    const bool resolved = index < subpass.resolves.size() && subpass.resolves[index] != VK_ATTACHMENT_UNUSED;
    return attached(resolved ? subpass.resolves[index] : subpass.colors[index]);
  }
  return {};
}

void Execution::begin(const VkRenderPassBeginInfo& info) {
  pass_.reset();
  const auto* render_pass = graph_.find<RenderPass>(info.renderPass);
  const auto* framebuffer = graph_.find<Framebuffer>(info.framebuffer);
  if (render_pass == nullptr || framebuffer == nullptr || render_pass->layout.subpasses.empty()) return;
  pass_ = {.layout = render_pass->layout, .area = info.renderArea, .layers = framebuffer->layers};

  const auto* imageless =
      find_in_chain<VkRenderPassAttachmentBeginInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
  for (size_t index = 0; Attachment& attachment : pass_->layout.attachments) {
    if (index < framebuffer->views.size()) {
      attachment.view = framebuffer->views[index];
    } else if (imageless != nullptr && index < imageless->attachmentCount) {
      attachment.view = id_in(imageless->pAttachments[index]);
    }
    ++index;
  }
  take_attachments();
}

void Execution::begin(const VkRenderingInfo& info) {
  pass_ = {.layout = pass_layout(info),
           .area = info.renderArea,
           .layers = info.layerCount,
           .suspending = (info.flags & VK_RENDERING_SUSPENDING_BIT) != 0};
  take_attachments();
}

void Execution::take_attachments() {
  for (uint32_t index = 0; index < pass_->layout.attachments.size(); ++index) {
    const AttachedImage target = attached(index);
    if (target.image == nullptr) continue;
    take_memory(graph_, *target.image);
    if (follows_owner_of(*target.image)) target.image->set_owner(target.range, family_);
  }
}

void Execution::end_storing_everything() {
  if (!pass_) return;
  for (Attachment& attachment : pass_->layout.attachments)
    attachment.store = attachment.stencil_store = VK_ATTACHMENT_STORE_OP_STORE;
  end();
}

void Execution::end() {
  for (uint32_t index = 0; index < pass_->layout.attachments.size(); ++index) {
    const Attachment& attachment = pass_->layout.attachments[index];
    const AttachedImage target = attached(index);
    if (target.image == nullptr) continue;
    const auto finish = [&](VkImageAspectFlags aspects, VkImageLayout layout, VkAttachmentStoreOp store) {
      VkImageSubresourceRange range = target.range;
      range.aspectMask &= aspects;
      if (layout != VK_IMAGE_LAYOUT_UNDEFINED) target.image->set_layout(range, layout);
      if (store != VK_ATTACHMENT_STORE_OP_NONE)
        target.image->set_discarded(range, store != VK_ATTACHMENT_STORE_OP_STORE);
      if ((attachment.loads_undefined & aspects) != 0) target.image->set_discarded(range, true);
    };
    finish(~VkImageAspectFlags{VK_IMAGE_ASPECT_STENCIL_BIT}, attachment.final_layout, attachment.store);
    finish(VK_IMAGE_ASPECT_STENCIL_BIT, attachment.stencil_final_layout, attachment.stencil_store);
  }
  pass_.reset();
}

AccelerationStructure* Execution::mark_built(VkAccelerationStructureKHR id) {
  auto* structure = graph_.find<AccelerationStructure>(id);
  if (structure != nullptr) graph_.mark_built(*structure);
  return structure;
}

void Execution::write_query(VkQueryPool pool, uint32_t query) {
  // With multiview, a query takes one slot for each view.
  const uint32_t slots = pass_ ? std::max(std::popcount(pass_->current().view_mask), 1) : 1;
  if (auto* found = graph_.find<QueryPool>(pool)) found->mark(query, slots, true);
}

}  // namespace gpuwhy::vulkan
