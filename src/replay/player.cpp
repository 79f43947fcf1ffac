#include "replay/player.h"

#include "replay/pass_pieces.h"
#include "vulkan/codec/chain.h"
#include "vulkan/state/aliases.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Whether the tracked state, or what we do in the command's place, needs its objects by id.
bool needs_ids(Call call) {
  return Execution::follows(call) || surely_writes(call) || call == Call::vkCmdCopyAccelerationStructureToMemoryKHR;
}

bool binds_graphics_shaders(CallRef call) {
  const auto* bind = call.as<args::vkCmdBindShadersEXT>();
  return bind != nullptr && std::ranges::any_of(items(bind->pStages, bind->stageCount),
                                                [](auto stage) { return stage != VK_SHADER_STAGE_COMPUTE_BIT; });
}

args::vkCmdPipelineBarrier as_barrier(const args::vkCmdWaitEvents& wait) {
  return {VK_NULL_HANDLE,
          wait.srcStageMask,
          wait.dstStageMask,
          0,
          wait.memoryBarrierCount,
          wait.pMemoryBarriers,
          wait.bufferMemoryBarrierCount,
          wait.pBufferMemoryBarriers,
          wait.imageMemoryBarrierCount,
          wait.pImageMemoryBarriers};
}

// Gives whether it was a release or an acquire. Half of such a barrier's masks are ignored, and so may be anything.
bool drop_families(auto& barrier) {
  const uint32_t from = std::exchange(barrier.srcQueueFamilyIndex, VK_QUEUE_FAMILY_IGNORED);
  if (from == std::exchange(barrier.dstQueueFamilyIndex, VK_QUEUE_FAMILY_IGNORED)) return false;
  barrier.srcAccessMask = barrier.dstAccessMask = 0;
  if constexpr (requires { barrier.srcStageMask; })
    barrier.srcStageMask = barrier.dstStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
  return true;
}

}  // namespace

Result<void> Player::command(ByteView bytes, bool to_cut) {
  const std::optional<Call> call = peek_call(bytes);
  if (call && (is_label(*call) || call == Call::vkCmdExecuteCommands)) return {};
  if (std::exchange(is_paused_, false)) TRY(resume());
  arena_.reset();
  const CallRef live = TRY(objects_.decode(bytes, arena_));
  if (!live.name().starts_with("vkCmd")) return record::damaged(record::Type::call);
  state_.bound.note(live, bytes);
  if (call == Call::vkCmdBeginConditionalRenderingEXT) {
    state_.condition_begun_by.assign(bytes.begin(), bytes.end());
    state_.condition_in_pass = execution_.pass() != nullptr;
  }
  if (call == Call::vkCmdEndConditionalRenderingEXT) state_.condition_begun_by.clear();
  if (!needs_ids(live.call())) return record(live, live, to_cut);

  IdMap ids;
  const CallRef with_ids = TRY(decode(bytes, arena_, &ids));
  if (begins_pass(live.call())) state_.pass_begun_by.assign(bytes.begin(), bytes.end());
  TRY(record(live, with_ids, to_cut));
  execution_.apply(with_ids);
  displace_aliases(with_ids, setup_.graph, execution_);
  if (ends_pass(live.call()) && execution_.pass() == nullptr) state_.bound.end_pass();
  report_writes(with_ids, setup_.graph, execution_, *this);
  return {};
}

Result<void> Player::repeat(ByteView bytes) {
  arena_.reset();
  const CallRef live = TRY(objects_.decode(bytes, arena_));
  track_open(live);
  TRY(rays_.prepare(live, live, arena_));
  return invoke(live);
}

Result<void> Player::resume() {
  const bool conditional = !state_.condition_begun_by.empty();
  if (conditional && !state_.condition_in_pass) TRY(repeat(state_.condition_begun_by));
  if (const std::optional<uint32_t> subpass = std::exchange(state_.subpass, std::nullopt)) {
    IdMap ids;
    const CallRef with_ids = TRY(decode(state_.pass_begun_by, arena_, &ids));
    TRY(begin_pass(TRY(objects_.decode(state_.pass_begun_by, arena_)), with_ids, true, subpass));
    execution_.apply(with_ids);
    for (uint32_t passed = 0; passed < *subpass; ++passed) {
      args::vkCmdNextSubpass next{.contents = VK_SUBPASS_CONTENTS_INLINE};
      TRY(invoke(next));
      execution_.apply(next);
    }
  }
  // Inside the subpass, as one with multiview begins with no state.
  for (const ByteView command : state_.bound.commands()) TRY(repeat(command));
  return conditional && state_.condition_in_pass ? repeat(state_.condition_begun_by) : Result<void>{};
}

Result<void> Player::resume_within(std::optional<VkRect2D> area) {
  area_ = area;
  is_paused_ = false;
  return resume();
}

Result<void> Player::restate() {
  if (std::exchange(is_paused_, false)) return resume();
  for (const ByteView command : state_.bound.commands()) TRY(repeat(command));
  return {};
}

Result<void> Player::invoke(CallRef live) {
  if (!live.available_in(*batch_.gpu().vk))
    return fail("the device lacks {}; use one like {}", live.name(), setup_.header.device);
  store(live.arguments(), batch_.commands());
  live.invoke(*batch_.gpu().vk);
  if (binds_graphics_shaders(live) && objects_.device().probe_features().adds_geometry_stage) {
    const VkShaderStageFlagBits stage = VK_SHADER_STAGE_GEOMETRY_BIT;
    batch_.gpu().vk->vkCmdBindShadersEXT(batch_.commands(), 1, &stage, nullptr);
  }
  return {};
}

Result<void> Player::record(CallRef live, CallRef with_ids, bool to_cut) {
  using namespace args;
  const OpenPass* pass = execution_.pass();
  switch (live.call()) {
    case Call::vkCmdBeginRenderPass:
    case Call::vkCmdBeginRenderPass2:
    case Call::vkCmdBeginRendering: return begin_pass(live, with_ids, to_cut);
    case Call::vkCmdNextSubpass: live.get<vkCmdNextSubpass>().contents = VK_SUBPASS_CONTENTS_INLINE; break;
    case Call::vkCmdNextSubpass2:
      writable(live.get<vkCmdNextSubpass2>().pSubpassBeginInfo)->contents = VK_SUBPASS_CONTENTS_INLINE;
      break;
    case Call::vkCmdEndRendering:
      if (pass != nullptr && pass->suspending) return {};
      break;
    case Call::vkCmdPipelineBarrier:
      barrier(live.get<vkCmdPipelineBarrier>(), with_ids.get<vkCmdPipelineBarrier>());
      return {};
    case Call::vkCmdPipelineBarrier2:
      if (!live.available_in(*batch_.gpu().vk)) break;
      barrier(*live.get<vkCmdPipelineBarrier2>().pDependencyInfo,
              *with_ids.get<vkCmdPipelineBarrier2>().pDependencyInfo);
      return {};
    // An event is always set outside a pass, so a full barrier there does all that a wait inside one could.
    case Call::vkCmdSetEvent:
    case Call::vkCmdSetEvent2: batch_.barrier(); return {};
    case Call::vkCmdResetEvent:
    case Call::vkCmdResetEvent2: return {};
    case Call::vkCmdWaitEvents:
      if (pass == nullptr)
        barrier(as_barrier(live.get<vkCmdWaitEvents>()), as_barrier(with_ids.get<vkCmdWaitEvents>()));
      return {};
    case Call::vkCmdWaitEvents2:
      if (!live.available_in(*batch_.gpu().vk)) break;
      for (uint32_t index = 0; pass == nullptr && index < live.get<vkCmdWaitEvents2>().eventCount; ++index) {
        barrier(live.get<vkCmdWaitEvents2>().pDependencyInfos[index],
                with_ids.get<vkCmdWaitEvents2>().pDependencyInfos[index]);
      }
      return {};
    case Call::vkCmdCopyQueryPoolResults:
      copy_queries(live.get<vkCmdCopyQueryPoolResults>(), id_in(with_ids.get<vkCmdCopyQueryPoolResults>().queryPool));
      return {};
    case Call::vkCmdResetQueryPool: {
      const auto& reset = with_ids.get<vkCmdResetQueryPool>();
      forget_queries(id_in(reset.queryPool), reset.firstQuery, reset.queryCount);
      break;
    }
    default:
      if (!track_open(live)) return {};
      TRY(rays_.prepare(live, with_ids, arena_));
  }
  return invoke(live);
}

Result<void> Player::begin_pass(CallRef live, CallRef with_ids, bool as_piece,
                                std::optional<uint32_t> resumed_subpass) {
  const auto begin_render_pass = [&](const VkRenderPassBeginInfo* info,
                                     const VkRenderPassBeginInfo* ids) -> Result<void> {
    if (as_piece) writable(info)->renderPass = TRY(objects_.piece_of(id_in(ids->renderPass), resumed_subpass));
    if (area_) writable(info)->renderArea = *area_;
    return invoke(live);
  };
  dynamic_pass_ = live.call() == Call::vkCmdBeginRendering;
  if (auto* first = live.as<args::vkCmdBeginRenderPass>()) {
    first->contents = VK_SUBPASS_CONTENTS_INLINE;
    return begin_render_pass(first->pRenderPassBegin, with_ids.get<args::vkCmdBeginRenderPass>().pRenderPassBegin);
  }
  if (auto* second = live.as<args::vkCmdBeginRenderPass2>()) {
    writable(second->pSubpassBeginInfo)->contents = VK_SUBPASS_CONTENTS_INLINE;
    return begin_render_pass(second->pRenderPassBegin, with_ids.get<args::vkCmdBeginRenderPass2>().pRenderPassBegin);
  }
  if (execution_.pass() != nullptr && resumes_pass(live)) return {};
  VkRenderingInfo& info = *writable(live.get<args::vkCmdBeginRendering>().pRenderingInfo);
  info.flags &= ~(VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT | VK_RENDERING_CONTENTS_INLINE_BIT_KHR |
                  VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT);
  if (as_piece) make_piece(info, resumed_subpass.has_value());
  if (area_) info.renderArea = *area_;
  return invoke(live);
}

template <class Barriers>
bool Player::drop_queue_families(Barriers& live, const Barriers& with_ids) const {
  bool any = false;
  for (auto& buffer : writable(live.pBufferMemoryBarriers, live.bufferMemoryBarrierCount)) any |= drop_families(buffer);
  for (size_t index = 0; auto& barrier : writable(live.pImageMemoryBarriers, live.imageMemoryBarrierCount)) {
    const auto* image = setup_.graph.find<Image>(with_ids.pImageMemoryBarriers[index++].image);
    if (!drop_families(barrier) || image == nullptr) continue;
    any = true;
    // A release and its acquire name the same transition, which happens once.
    const std::vector<Subresource> moved = image->subresources(barrier.subresourceRange);
    if (!moved.empty() && image->layout(moved[0]) == barrier.newLayout) barrier.oldLayout = barrier.newLayout;
  }
  return any;
}

void Player::barrier(args::vkCmdPipelineBarrier live, const args::vkCmdPipelineBarrier& with_ids) {
  const bool changes_queue = drop_queue_families(live, with_ids) && execution_.pass() == nullptr;
  if (changes_queue) {
    batch_.barrier();
    live.srcStageMask |= VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    live.dstStageMask |= VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  }
  live.commandBuffer = batch_.commands();
  CallRef(live).invoke(*batch_.gpu().vk);
  if (changes_queue) batch_.barrier();
}

void Player::barrier(VkDependencyInfo live, const VkDependencyInfo& with_ids) {
  const bool changes_queue = drop_queue_families(live, with_ids) && execution_.pass() == nullptr;
  if (changes_queue) batch_.barrier();
  batch_.gpu().vk->vkCmdPipelineBarrier2(batch_.commands(), &live);
  if (changes_queue) batch_.barrier();
}

// A query that was written before the capture has no result here, and waiting for one would never end.
void Player::copy_queries(const args::vkCmdCopyQueryPoolResults& live, ObjectId pool_id) {
  const DeviceFunctions& vk = *batch_.gpu().vk;
  const auto* pool = setup_.graph.find<QueryPool>(pool_id);
  if (pool == nullptr) return;
  const uint64_t end = std::min<uint64_t>(uint64_t{live.firstQuery} + live.queryCount, pool->written.size());
  for (uint32_t query = live.firstQuery; query < end; ++query) {
    const uint64_t offset = live.dstOffset + (query - live.firstQuery) * live.stride;
    const auto earlier = state_.earlier_queries.find({pool_id, query});
    if (earlier == state_.earlier_queries.end()) {
      const VkQueryResultFlags flags = pool->written[query] ? live.flags : live.flags & ~VK_QUERY_RESULT_WAIT_BIT;
      vk.vkCmdCopyQueryPoolResults(batch_.commands(), live.queryPool, query, 1, live.dstBuffer, offset, live.stride,
                                   flags);
      continue;
    }
    std::vector<uint64_t> values = earlier->second;
    if ((live.flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) != 0) values.push_back(1);
    WireWriter bytes;
    for (const uint64_t value : values) bytes.raw(&value, (live.flags & VK_QUERY_RESULT_64_BIT) != 0 ? 8 : 4);
    // The program's barriers are for a copy, which is a narrower stage than this update's.
    batch_.barrier();
    vk.vkCmdUpdateBuffer(batch_.commands(), live.dstBuffer, offset, bytes.size(), bytes.bytes().data());
    batch_.barrier();
  }
}

void Player::forget_queries(ObjectId pool, uint32_t first, uint32_t count) {
  const auto end = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{first} + count, UINT32_MAX));
  state_.earlier_queries.erase(state_.earlier_queries.lower_bound({pool, first}),
                               state_.earlier_queries.lower_bound({pool, end}));
}

void Player::reset_queries(ObjectId pool_id, uint32_t first, uint32_t count) {
  auto* pool = setup_.graph.find<QueryPool>(pool_id);
  if (pool == nullptr) return;
  forget_queries(pool_id, first, count);
  pool->mark(first, count, false);
  batch_.gpu().vk->vkCmdResetQueryPool(batch_.commands(), pool->as<VkQueryPool>(), first, count);
}

void Player::transition(const args::vkTransitionImageLayout& with_ids) {
  for (const auto& one : items(with_ids.pTransitions, with_ids.transitionCount)) {
    auto* image = setup_.graph.find<Image>(one.image);
    if (image != nullptr && image->handle != 0) batch_.transition(*image, one.subresourceRange, one.newLayout);
  }
}

bool Player::track_open(CallRef live) {
  using namespace args;
  const auto begin = [&](VkQueryPool pool = VK_NULL_HANDLE, uint32_t query = 0, uint32_t index = 0) {
    open_.push_back({live.call(), pool, query, index, execution_.pass() != nullptr});
    return true;
  };
  const auto end_query = [&](const auto& end) {
    return std::erase_if(open_,
                         [&](const Open& open) { return open.pool == end.queryPool && open.query == end.query; }) > 0;
  };
  const auto end = [&](Call begun_by) {
    std::erase_if(open_, [&](const Open& open) { return open.begun_by == begun_by; });
    return true;
  };
  switch (live.call()) {
    case Call::vkCmdBeginQuery: return begin(live.get<vkCmdBeginQuery>().queryPool, live.get<vkCmdBeginQuery>().query);
    case Call::vkCmdBeginQueryIndexedEXT: {
      const auto& indexed = live.get<vkCmdBeginQueryIndexedEXT>();
      return begin(indexed.queryPool, indexed.query, indexed.index);
    }
    case Call::vkCmdBeginConditionalRenderingEXT:
    case Call::vkCmdBeginTransformFeedbackEXT: return begin();
    case Call::vkCmdEndQuery: return end_query(live.get<vkCmdEndQuery>());
    case Call::vkCmdEndQueryIndexedEXT: return end_query(live.get<vkCmdEndQueryIndexedEXT>());
    case Call::vkCmdEndConditionalRenderingEXT: return end(Call::vkCmdBeginConditionalRenderingEXT);
    case Call::vkCmdEndTransformFeedbackEXT: return end(Call::vkCmdBeginTransformFeedbackEXT);
    default: return true;
  }
}

void Player::end_open(bool in_pass) {
  const DeviceFunctions& vk = *batch_.gpu().vk;
  for (; !open_.empty() && (open_.back().in_pass || !in_pass); open_.pop_back()) {
    const Open& open = open_.back();
    switch (open.begun_by) {
      case Call::vkCmdBeginQuery: vk.vkCmdEndQuery(batch_.commands(), open.pool, open.query); break;
      case Call::vkCmdBeginQueryIndexedEXT:
        vk.vkCmdEndQueryIndexedEXT(batch_.commands(), open.pool, open.query, open.index);
        break;
      case Call::vkCmdBeginConditionalRenderingEXT: vk.vkCmdEndConditionalRenderingEXT(batch_.commands()); break;
      default: vk.vkCmdEndTransformFeedbackEXT(batch_.commands(), 0, 0, nullptr, nullptr);
    }
  }
}

void Player::pause() {
  is_paused_ = true;
  const DeviceFunctions& vk = *batch_.gpu().vk;
  end_open(true);
  if (const OpenPass* pass = execution_.pass()) {
    for (size_t subpass = pass->subpass + 1; subpass < pass->layout.subpasses.size(); ++subpass) {
      vk.vkCmdNextSubpass(batch_.commands(), VK_SUBPASS_CONTENTS_INLINE);
    }
    (dynamic_pass_ ? vk.vkCmdEndRendering : vk.vkCmdEndRenderPass)(batch_.commands());
    state_.subpass = pass->subpass;
    execution_.end_storing_everything();
  }
  end_open(false);
  rays_.forget_bound();
}

void Player::enter_batch(std::optional<int64_t> batch) {
  state_ = {.batch = batch, .earlier_queries = std::move(state_.earlier_queries)};
}

Player::Paused Player::paused(const std::set<ObjectId>& pools) const {
  const Gpu& gpu = batch_.gpu();
  Paused paused = state_;
  for (const ObjectId id : pools) {
    const auto* pool = setup_.graph.find<QueryPool>(id);
    for (uint32_t query = 0; pool != nullptr && query < pool->written.size(); ++query) {
      if (!pool->written[query]) continue;
      std::vector<uint64_t> values(pool->values_per_query);
      const size_t size = std::span(values).size_bytes();
      if (gpu.vk->vkGetQueryPoolResults(gpu.device, pool->as<VkQueryPool>(), query, 1, size, values.data(), size,
                                        VK_QUERY_RESULT_64_BIT) == VK_SUCCESS) {
        paused.earlier_queries[{id, query}] = std::move(values);
      }
    }
  }
  return paused;
}

}  // namespace gpuwhy::replay
