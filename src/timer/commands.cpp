#include "timer/commands.h"

#include <bit>

#include "timer/device.h"
#include "vulkan/codec/chain.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::timer {
namespace {

using namespace vulkan;
using feed::Edge;

HandleTable<CommandBuffer, 12>& all_command_buffers() {
  static auto* const table = new HandleTable<CommandBuffer, 12>;
  return *table;
}

struct Copy {
  feed::Subject subject;
  uint64_t bytes = 0;
};

template <class Info>
Copy to_buffer(const Info& info) {
  Copy copy{{handle_value(info.srcBuffer), handle_value(info.dstBuffer), VK_OBJECT_TYPE_BUFFER}};
  for (const auto& region : items(info.pRegions, info.regionCount)) copy.bytes += region.size;
  return copy;
}

template <class Info>
Copy to_image(const Device& device, const Info& info) {
  return {{handle_value(info.srcBuffer), handle_value(info.dstImage), VK_OBJECT_TYPE_IMAGE},
          device.bytes_in(info.dstImage, items(info.pRegions, info.regionCount))};
}

Copy copy_in(const Device& device, CallRef call) {
  if (const auto* one = call.as<args::vkCmdCopyBuffer>()) return to_buffer(*one);
  if (const auto* one = call.as<args::vkCmdCopyBuffer2>()) return to_buffer(*one->pCopyBufferInfo);
  if (const auto* one = call.as<args::vkCmdCopyBufferToImage>()) return to_image(device, *one);
  if (const auto* one = call.as<args::vkCmdCopyBufferToImage2>()) return to_image(device, *one->pCopyBufferToImageInfo);
  return {};
}

VkImageView first_view(const VkRenderingInfo& info) {
  for (const auto& color : items(info.pColorAttachments, info.colorAttachmentCount)) {
    if (color.imageView != VK_NULL_HANDLE) return color.imageView;
  }
  return info.pDepthAttachment != nullptr ? info.pDepthAttachment->imageView : VK_NULL_HANDLE;
}

}  // namespace

Recording::Recording(Device& device)
    : stamp_lease(device.stamps), render_lease(device.render_statistics), compute_lease(device.compute_statistics) {}

CommandBuffer::CommandBuffer(Device& owner, VkCommandBuffer handle, bool is_secondary, bool is_timed)
    : device(owner),
      handle_(handle),
      is_secondary_(is_secondary),
      is_timed_(is_timed),
      recording_(std::make_shared<Recording>(owner)) {
  all_command_buffers().insert(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle), {this});
}

CommandBuffer::~CommandBuffer() {
  all_command_buffers().erase(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle_));
}

CommandBuffer* CommandBuffer::of(VkCommandBuffer handle) {
  return all_command_buffers().find(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle)).value;
}

void CommandBuffer::stamp() {
  Recording& recording = *recording_;
  recording.last_stamp = Step::unknown;
  if (!at_.may_stamp || at_.suspended || at_.holds_secondaries) return;
  if (at_.in_pass && !device.board.markers_in_passes) return;
  for (int taken = 0; taken < (device.abilities.doubles_stamps ? 2 : 1); ++taken) {
    const Query query = recording.stamp_lease.take(std::max(std::popcount(at_.view_mask), 1));
    if (query.pool == VK_NULL_HANDLE) return;
    if (taken == 0) recording.last_stamp = static_cast<int32_t>(recording.stamps.size());
    recording.stamps.push_back(query);
    device.next.vkCmdWriteTimestamp(handle_, device.abilities.stage_of_stamp(taken), query.pool, query.first);
    at_.since = Since::nothing;
  }
}

Step& CommandBuffer::mark(Edge edge) {
  const bool ends = edge == Edge::end_marker || edge == Edge::end_pass;
  if (at_.since == Since::work || (ends && at_.since == Since::barrier)) stamp();
  return recording_->steps.emplace_back(feed::Mark{.edge = edge, .work = recording_->work}, recording_->last_stamp);
}

void CommandBuffer::begin_statistics(QueryLease& lease) {
  // Only one such query may be active, and the program's own comes first.
  if (!device.abilities.statistics || !at_.may_stamp || device.program_has_statistics) return;
  const Query query = lease.take();
  if (query.pool == VK_NULL_HANDLE) return;
  recording_->statistics.push_back(query);
  at_.open_statistics = recording_->statistics.size() - 1;
  device.next.vkCmdBeginQuery(handle_, query.pool, query.first, 0);
}

void CommandBuffer::end_statistics_and_pass() {
  const std::optional<size_t> open = std::exchange(at_.open_statistics, std::nullopt);
  if (open) device.next.vkCmdEndQuery(handle_, recording_->statistics[*open].pool, recording_->statistics[*open].first);
  mark(Edge::end_pass).statistics = open ? static_cast<int32_t>(*open) : Step::unknown;
}

void CommandBuffer::join_run(Edge kind) {
  if (at_.run != kind) {
    end_run();
    mark(kind).mark.subject.first = kind == Edge::begin_compute ? at_.compute_pipeline : 0;
    at_.run = kind;
    at_.run_step = recording_->steps.size() - 1;
    at_.largest_copy = 0;
    if (kind == Edge::begin_compute) begin_statistics(recording_->compute_lease);
  }
  at_.since = Since::work;
}

void CommandBuffer::end_run() {
  if (std::exchange(at_.run, std::nullopt)) end_statistics_and_pass();
}

void CommandBuffer::begin(CallRef call) {
  const VkCommandBufferBeginInfo& info = *call.get<args::vkBeginCommandBuffer>().pBeginInfo;
  at_ = {};
  recording_ = std::make_shared<Recording>(device);
  recording_->simultaneous = (info.flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0;
  // One primary may run such a secondary twice, and a query cannot be reset in between.
  at_.may_stamp = is_timed_ && !(is_secondary_ && recording_->simultaneous);
  if (is_secondary_ && (info.flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT) != 0) {
    const VkCommandBufferInheritanceInfo& inherited = *info.pInheritanceInfo;
    at_.in_pass = true;
    at_.since = Since::work;  // of the secondaries before it
    at_.view_masks = device.view_masks_of(inherited.renderPass);
    at_.subpass = inherited.subpass;
    enter_subpass(VK_SUBPASS_CONTENTS_INLINE);
    const auto* rendering = find_in_chain<VkCommandBufferInheritanceRenderingInfo>(
        inherited.pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    if (rendering != nullptr && inherited.renderPass == VK_NULL_HANDLE) at_.view_mask = rendering->viewMask;
  }
  forward(device, call);
}

void CommandBuffer::end(CallRef call) {
  end_run();
  if (at_.in_pass) at_.may_stamp = false;
  if (at_.since != Since::nothing) stamp();
  recording_->ends_suspended = at_.suspended;
  forward(device, call);
}

void CommandBuffer::label(CallRef call) {
  const std::optional<Label> found = label_in(call);
  const bool begins = found->action == Label::Action::begin;
  if (found->action != Label::Action::insert && recording_->quota.admits(begins, at_.in_pass)) {
    end_run();
    if (!begins && device.abilities.has_unlisted_commands && at_.open_markers > 0 &&
        recording_->steps.back().mark.edge == Edge::begin_marker && !recording_->stamps.empty())
      at_.since = Since::work;
    mark(begins ? Edge::begin_marker : Edge::end_marker).mark.name = found->name.substr(0, feed::longest_name);
    at_.open_markers = begins ? at_.open_markers + 1 : std::max(at_.open_markers, 1U) - 1;
  }
  forward(device, call);
}

void CommandBuffer::enter_subpass(VkSubpassContents contents) {
  at_.holds_secondaries = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
  at_.view_mask =
      at_.view_masks != nullptr && at_.subpass < at_.view_masks->size() ? (*at_.view_masks)[at_.subpass] : 0;
}

void CommandBuffer::begin_pass(CallRef call) {
  end_run();
  recording_->quota.begin_pass();
  if (const auto* dynamic = call.as<args::vkCmdBeginRendering>()) {
    const VkRenderingInfo& info = *dynamic->pRenderingInfo;
    if ((info.flags & VK_RENDERING_RESUMING_BIT) == 0)
      mark(Edge::begin_render).mark.subject = {0, handle_value(first_view(info)), VK_OBJECT_TYPE_IMAGE_VIEW};
    // A query may not span command buffers, and secondaries would have to inherit it.
    constexpr VkRenderingFlags secondaries = VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT;
    if ((info.flags & (VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT | secondaries)) == 0)
      begin_statistics(recording_->render_lease);
    at_.suspending = (info.flags & VK_RENDERING_SUSPENDING_BIT) != 0;
    at_.holds_secondaries = (info.flags & secondaries) != 0;
    at_.view_mask = info.viewMask;
  } else {
    const auto* first = call.as<args::vkCmdBeginRenderPass>();
    const auto* second = call.as<args::vkCmdBeginRenderPass2>();
    const VkRenderPassBeginInfo& info = first != nullptr ? *first->pRenderPassBegin : *second->pRenderPassBegin;
    const VkSubpassContents contents = first != nullptr ? first->contents : second->pSubpassBeginInfo->contents;
    feed::Subject subject{handle_value(info.renderPass), handle_value(info.framebuffer), VK_OBJECT_TYPE_FRAMEBUFFER};
    const auto* views =
        find_in_chain<VkRenderPassAttachmentBeginInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
    if (views != nullptr && views->attachmentCount > 0)
      subject = {subject.first, handle_value(*views->pAttachments), VK_OBJECT_TYPE_IMAGE_VIEW};
    mark(Edge::begin_render).mark.subject = subject;
    at_.view_masks = device.view_masks_of(info.renderPass);
    if (contents == VK_SUBPASS_CONTENTS_INLINE && at_.view_masks != nullptr && at_.view_masks->size() == 1)
      begin_statistics(recording_->render_lease);
    at_.subpass = 0;
    at_.suspending = false;
    enter_subpass(contents);
  }
  at_.in_pass = true;
  at_.suspended = false;
  at_.since = std::max(at_.since, Since::barrier);
  forward(device, call);
}

void CommandBuffer::next_subpass(CallRef call) {
  const auto* first = call.as<args::vkCmdNextSubpass>();
  ++at_.subpass;
  enter_subpass(first != nullptr ? first->contents : call.get<args::vkCmdNextSubpass2>().pSubpassBeginInfo->contents);
  forward(device, call);
}

void CommandBuffer::end_pass(CallRef call) {
  forward(device, call);
  at_.in_pass = at_.holds_secondaries = false;
  at_.view_mask = 0;
  at_.since = Since::work;
  at_.suspended = at_.suspending;
  if (!at_.suspended) end_statistics_and_pass();
}

void CommandBuffer::execute(CallRef call) {
  const auto& executed = call.get<args::vkCmdExecuteCommands>();
  end_run();
  if (!at_.in_pass && at_.since == Since::work) stamp();
  Recording& own = *recording_;
  for (VkCommandBuffer handle : items(executed.pCommandBuffers, executed.commandBufferCount)) {
    const CommandBuffer* secondary = of(handle);
    if (secondary == nullptr) continue;
    const Recording& inner = *own.secondaries.emplace_back(secondary->recording_);
    const auto own_stamp = [&](int32_t index) {
      return index == Step::earlier ? own.last_stamp
             : index < 0            ? index
                                    : index + static_cast<int32_t>(own.stamps.size());
    };
    for (const Step& step : inner.steps) {
      Step& copy = own.steps.emplace_back(step);
      copy.stamp = own_stamp(step.stamp);
      copy.mark.work = own.work + step.mark.work;
      if (step.statistics >= 0) copy.statistics += static_cast<int32_t>(own.statistics.size());
    }
    own.last_stamp = own_stamp(inner.last_stamp);
    own.work = own.work + inner.work;
    own.quota.has_left_out |= inner.quota.has_left_out;
    own.stamps.insert(own.stamps.end(), inner.stamps.begin(), inner.stamps.end());
    own.statistics.insert(own.statistics.end(), inner.statistics.begin(), inner.statistics.end());
    if (!inner.steps.empty() || inner.ends_suspended) at_.suspended = inner.ends_suspended;
  }
  if (own.last_stamp == Step::unknown) at_.since = Since::work;
  forward(device, call);
}

void CommandBuffer::bind_pipeline(CallRef call) {
  const auto& bind = call.get<args::vkCmdBindPipeline>();
  const uint64_t pipeline = handle_value(bind.pipeline);
  // With no marker to name them, dispatches are told apart by their pipelines.
  if (bind.pipelineBindPoint != VK_PIPELINE_BIND_POINT_GRAPHICS &&
      std::exchange(at_.compute_pipeline, pipeline) != pipeline && at_.open_markers == 0 &&
      at_.run == Edge::begin_compute)
    end_run();
  forward(device, call);
}

void CommandBuffer::draw(CallRef call) {
  ++recording_->work.draws;
  at_.since = Since::work;
  forward(device, call);
}

void CommandBuffer::dispatch(CallRef call) {
  if (!at_.in_pass) join_run(Edge::begin_compute);
  ++recording_->work.dispatches;
  forward(device, call);
}

void CommandBuffer::transfer(CallRef call) {
  at_.since = at_.in_pass ? Since::work : at_.since;
  if (!at_.in_pass) {
    join_run(Edge::begin_transfer);
    const Copy copy = copy_in(device, call);
    recording_->work.bytes += copy.bytes;
    if (copy.bytes > at_.largest_copy) recording_->steps[at_.run_step].mark.subject = copy.subject;
    at_.largest_copy = std::max(at_.largest_copy, copy.bytes);
  }
  forward(device, call);
}

void CommandBuffer::barrier(CallRef call) {
  at_.since = std::max(at_.since, Since::barrier);
  forward(device, call);
}

}  // namespace gpuwhy::timer
