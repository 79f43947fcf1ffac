#include "judge/watchers.h"

#include <bit>

#include "analysis/settings.h"
#include "analysis/target_uses.h"
#include "base/hash.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;
using analysis::is_on;
using analysis::Program;
using analysis::setting_index;
using Kind = Lapse::Kind;

constexpr VkImageAspectFlags color_aspect = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr VkImageAspectFlags depth_aspect = VK_IMAGE_ASPECT_DEPTH_BIT;
constexpr VkImageAspectFlags stencil_aspect = VK_IMAGE_ASPECT_STENCIL_BIT;

constexpr int64_t shortest_run = 20;
constexpr uint64_t most_vertices_of_a_small_draw = 3000;
constexpr int64_t fewest_needless_switches = 16;

// Places in the table of settings.
struct Places {
  size_t discard = setting_index("rasterizer_discard");
  size_t color_mask = setting_index("color_write_mask");
  size_t color_write = setting_index("color_write");
  size_t blend = setting_index("blend");
  size_t blend_destination = setting_index("blend_color_destination");
  size_t logic = setting_index("logic");
  size_t depth_test = setting_index("depth_test");
  size_t depth_compare = setting_index("depth_compare");
  size_t depth_write = setting_index("depth_write");
  size_t depth_bounds = setting_index("depth_bounds_test");
  size_t stencil_test = setting_index("stencil_test");
  std::array<size_t, 2> stencil_compare{setting_index("stencil_front_compare"), setting_index("stencil_back_compare")};
};

const Places& places() {
  static const Places all;
  return all;
}

const Json& element(const Json& list, size_t index) {
  static const Json nothing;
  return list.is_array() && index < list.size() ? list[index] : nothing;
}

std::string_view text_of(const Json& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

bool covers(const VkRect2D& outer, const VkRect2D& inner) {
  const auto end = [](int64_t offset, int64_t length) { return offset + length; };
  return outer.offset.x <= inner.offset.x && outer.offset.y <= inner.offset.y &&
         end(outer.offset.x, outer.extent.width) >= end(inner.offset.x, inner.extent.width) &&
         end(outer.offset.y, outer.extent.height) >= end(inner.offset.y, inner.extent.height);
}

std::optional<float> depth_cleared_to(CallRef begin, uint32_t attachment) {
  if (const auto* dynamic = begin.as<args::vkCmdBeginRendering>()) {
    const VkRenderingAttachmentInfo* depth = dynamic->pRenderingInfo->pDepthAttachment;
    return depth != nullptr ? std::optional(depth->clearValue.depthStencil.depth) : std::nullopt;
  }
  const auto* first = begin.as<args::vkCmdBeginRenderPass>();
  const VkRenderPassBeginInfo& info =
      first != nullptr ? *first->pRenderPassBegin : *begin.get<args::vkCmdBeginRenderPass2>().pRenderPassBegin;
  const auto values = items(info.pClearValues, info.clearValueCount);
  return attachment < values.size() ? std::optional(values[attachment].depthStencil.depth) : std::nullopt;
}

void note_use_of_old(Target& target, EventId event) {
  if (!target.drawn && !target.cleared && !target.resolved_to && !target.needs_old) target.needs_old = event;
}

size_t point_index(VkPipelineBindPoint point) {
  return point == VK_PIPELINE_BIND_POINT_GRAPHICS ? 0 : point == VK_PIPELINE_BIND_POINT_COMPUTE ? 1 : 2;
}

}  // namespace

void LapseList::begin(Index work) {
  work_ = work;
  open_.clear();
}

void LapseList::add(Kind kind, Call call, EventId event, ObjectId object, uint64_t amount, int64_t count) {
  const auto [entry, added] = open_.try_emplace({kind, call}, survey_.lapses.size());
  if (added) survey_.lapses.push_back({kind, call, work_, object, amount});
  Lapse& lapse = survey_.lapses[entry->second];
  lapse.count += count;
  if (lapse.events.size() < most_events_listed) lapse.events.push_back(event);
}

bool PassWatcher::heeds(Call call) {
  return analysis::affects_targets(call) || call == Call::vkCmdSetDepthCompareOp ||
         call == Call::vkCmdSetColorBlendEquationEXT;
}

void PassWatcher::begin(CallRef call) {
  const OpenPass& open = *state_.execution().pass();
  Work& work = pass();
  work.area = open.area;
  work.subpasses = open.layout.subpasses.size();
  for (const Subpass& subpass : open.layout.subpasses) work.view_mask |= subpass.view_mask;
  work.layers = work.view_mask != 0 ? std::bit_width(work.view_mask) : open.layers;
  const bool skips_layers = work.view_mask != 0 && std::popcount(work.view_mask) != std::bit_width(work.view_mask);
  nearer_is_less_.reset();

  for (uint32_t index = 0; index < open.layout.attachments.size(); ++index) {
    const Attachment& attachment = open.layout.attachments[index];
    const AttachedImage attached = state_.execution().attached(index);
    // An attachment that no subpass names is neither loaded nor stored.
    const bool named = std::ranges::any_of(open.layout.subpasses, [&](const Subpass& subpass) {
      return subpass.draws_to(index) || std::ranges::contains(subpass.inputs, index) ||
             std::ranges::contains(subpass.resolves, index);
    });
    if (attached.image == nullptr || !named) continue;
    for (const auto aspect : {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
      if ((attached.range.aspectMask & aspect) == 0) continue;
      const Subresource first{aspect, attached.range.baseMipLevel, attached.range.baseArrayLayer};
      Part part =
          accesses_.image_part(attached.image->id, {static_cast<VkImageAspectFlags>(aspect), first.mip, 1, first.layer,
                                                    std::min(attached.range.layerCount, work.layers)});
      if (part.ranges.empty()) continue;
      const VkExtent3D size = attached.image->extent_of(first);
      const bool is_stencil = aspect == VK_IMAGE_ASPECT_STENCIL_BIT;
      Target made{.resource = part.resource,
                  .attachment = index,
                  .aspect = aspect,
                  .ranges = std::move(part.ranges),
                  .load = is_stencil ? attachment.stencil_load : attachment.load,
                  .store = is_stencil ? attachment.stencil_store : attachment.store,
                  .loads_undefined = (attachment.loads_undefined & aspect) != 0,
                  .whole = covers(open.area, {{}, {size.width, size.height}}) && size.depth == 1 && !skips_layers,
                  .bytes = part.bytes};
      if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT && made.load == VK_ATTACHMENT_LOAD_OP_CLEAR)
        made.uniform_depth = depth_cleared_to(call, index);
      work.targets.push_back(std::move(made));
    }
  }
}

Target* PassWatcher::target(uint32_t attachment, VkImageAspectFlags aspects) {
  const auto found = std::ranges::find_if(
      pass().targets, [&](const Target& one) { return one.attachment == attachment && (one.aspect & aspects) != 0; });
  return found != pass().targets.end() ? &*found : nullptr;
}

void PassWatcher::test_depth(const DepthTest& test, Target& depth) {
  const auto [call, event, pipeline, compare, writes, blends] = test;
  const bool less = compare.contains("LESS");
  const bool ordered = less || compare.contains("GREATER");
  if (!compare.empty() && !compare.ends_with("ALWAYS") && !compare.ends_with("NEVER")) note_use_of_old(depth, event);
  if (ordered && depth.uniform_depth == (less ? 0.0F : 1.0F)) {
    const bool strict = !compare.ends_with("EQUAL");
    lapses_.add(strict ? Kind::depth_never_passes : Kind::depth_barely_passes, call, event, pipeline,
                less ? VK_COMPARE_OP_LESS : VK_COMPARE_OP_GREATER);
  } else if (writes) {
    if (ordered && nearer_is_less_.value_or(less) != less)
      lapses_.add(Kind::depth_both_ways, call, event, pipeline, less ? VK_COMPARE_OP_LESS : VK_COMPARE_OP_GREATER);
    if (ordered && !nearer_is_less_) nearer_is_less_ = less;
    depth.uniform_depth.reset();
  }
  depth.consumed = true;
  depth.tested |= ordered && !blends;
  depth.drawn |= writes;
}

void PassWatcher::draw(CallRef command, const Program& program, EventId event) {
  const Call call = command.call();
  const Places& at = places();
  const auto on = [&](size_t setting) { return is_on(state_.setting(program, setting)); };
  blends_ = false;
  if (state_.execution().pass() == nullptr || on(at.discard)) return;
  const Subpass& subpass = state_.execution().pass()->current();
  const auto* plain = command.as<args::vkCmdDraw>();
  const analysis::VertexInput* input = state_.vertex_input(program);
  const bool fills = plain != nullptr && plain->vertexCount == 3 && plain->instanceCount == 1 &&
                     (input == nullptr || input->attributes.empty()) && !on(at.depth_test) && !on(at.stencil_test);
  for (uint32_t number = 0; number < subpass.colors.size(); ++number) {
    const auto own = [&](size_t setting) -> const Json& { return element(state_.setting(program, setting), number); };
    Target* color = target(subpass.colors[number], color_aspect);
    const bool masked = (own(at.color_mask).is_array() && own(at.color_mask).empty()) || own(at.color_write) == false;
    if (color == nullptr || masked) continue;
    const std::string_view kept = text_of(own(at.blend_destination));
    if (is_on(own(at.blend)) && !kept.empty() && !kept.ends_with("ZERO")) note_use_of_old(*color, event);
    blends_ |= is_on(own(at.blend)) || on(at.logic);
    color->covered |= fills && !color->is_used() && !is_on(own(at.blend)) && own(at.color_mask).size() == 4;
    color->drawn = true;
  }

  Target* depth = target(subpass.depth, depth_aspect);
  if (depth != nullptr && on(at.depth_bounds)) depth->consumed = true;
  if (depth != nullptr && on(at.depth_test)) {
    test_depth({call, event, program.pipeline, text_of(state_.setting(program, at.depth_compare)), on(at.depth_write),
                blends_},
               *depth);
  } else if (depth != nullptr && on(at.depth_write)) {
    lapses_.add(Kind::depth_write_without_test, call, event, program.pipeline);
  } else if (on(at.depth_test) && on(at.depth_write) &&
             !text_of(state_.setting(program, at.depth_compare)).ends_with("ALWAYS")) {
    lapses_.add(Kind::depth_test_without_target, call, event, program.pipeline);
  }

  Target* stencil = target(subpass.stencil, stencil_aspect);
  if (stencil == nullptr || !on(at.stencil_test)) return;
  stencil->consumed = true;
  // Stencil tests also fix the order of draws.
  blends_ = true;
  if (std::ranges::none_of(at.stencil_compare, [&](size_t face) {
        const std::string_view compare = text_of(state_.setting(program, face));
        return compare.empty() || compare.ends_with("ALWAYS") || compare.ends_with("NEVER");
      })) {
    note_use_of_old(*stencil, event);
  }
  stencil->drawn |= analysis::writes_stencil(state_, program);
}

void PassWatcher::clear(const args::vkCmdClearAttachments& clear, EventId event) {
  if (state_.execution().pass() == nullptr) return;
  const Subpass& subpass = state_.execution().pass()->current();
  const bool all_over =
      !state_.condition() && std::ranges::any_of(items(clear.pRects, clear.rectCount), [&](const VkClearRect& rect) {
        return covers(rect.rect, pass().area) && rect.baseArrayLayer == 0 &&
               (pass().view_mask != 0 || rect.layerCount >= pass().layers);
      });
  for (const VkClearAttachment& one : items(clear.pAttachments, clear.attachmentCount)) {
    const uint32_t color =
        one.colorAttachment < subpass.colors.size() ? subpass.colors[one.colorAttachment] : VK_ATTACHMENT_UNUSED;
    for (Target* cleared :
         {target(color, one.aspectMask & color_aspect), target(subpass.depth, one.aspectMask & depth_aspect),
          target(subpass.stencil, one.aspectMask & stencil_aspect)}) {
      if (cleared == nullptr) continue;
      if (all_over && !cleared->is_used()) cleared->cleared_first = event;
      cleared->cleared = true;
      if (cleared->aspect != VK_IMAGE_ASPECT_DEPTH_BIT) continue;
      cleared->uniform_depth = all_over ? std::optional(one.clearValue.depthStencil.depth) : std::nullopt;
      nearer_is_less_.reset();
    }
  }
}

void PassWatcher::end_subpass() {
  if (state_.execution().pass() == nullptr) return;
  const Subpass& subpass = state_.execution().pass()->current();
  for (Target& one : pass().targets) {
    for (size_t index = 0; index < subpass.resolves.size(); ++index) {
      if (subpass.resolves[index] == VK_ATTACHMENT_UNUSED) continue;
      const uint32_t source = index < subpass.colors.size()    ? subpass.colors[index]
                              : index == subpass.colors.size() ? subpass.depth
                                                               : subpass.stencil;
      if (one.attachment == source) one.consumed = one.resolved_from = true;
      one.resolved_to |= one.attachment == subpass.resolves[index];
    }
  }
}

void PassWatcher::load(Target& target) {
  Flow& flow = survey_.flow;
  const Index work = survey_.works.size() - 1;
  const EventId begin = pass().first;
  const bool changes =
      target.load == VK_ATTACHMENT_LOAD_OP_CLEAR || target.drawn || target.cleared || target.resolved_to;
  if (changes) {
    const How how = target.resolved_to                           ? How::resolve
                    : target.is_color()                          ? How::target
                    : target.aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? How::depth
                                                                 : How::stencil;
    target.write = flow.add_write(work, target.resource, how, begin, true);
    flow.writes[target.write].bytes = target.bytes;
  }
  if (target.load == VK_ATTACHMENT_LOAD_OP_CLEAR) return;
  const How use = target.is_color()                            ? How::load
                  : target.aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? How::depth
                                                               : How::stencil;
  if (target.load == VK_ATTACHMENT_LOAD_OP_DONT_CARE) {
    const Discard discard{Discard::By::load, begin, work};
    if (target.needs_old) {
      // So that what it meant to keep is not called unread as well.
      flow.read({.work = work, .resource = target.resource, .how = use}, target.ranges);
      survey_.undefined_reads.push_back(
          {work, *target.needs_old, target.resource, use, discard, false, !target.is_color()});
    }
    if (target.whole && !changes) flow.discard(target.resource, target.ranges, discard);
    return;
  }

  if (target.loads_undefined) flow.discard(target.resource, target.ranges, {Discard::By::layout, begin});
  const bool replaced =
      target.cleared_first || (target.resolved_to && target.is_color() && !target.drawn && !target.consumed);
  if (replaced || !target.is_used()) return;
  const Seen seen = flow.read(
      {.work = work, .resource = target.resource, .how = use, .kept_in = target.consumed ? none : target.write},
      target.ranges);
  if (target.load != VK_ATTACHMENT_LOAD_OP_LOAD) return;
  if (seen.inherited) accesses_.note_inherited(target.resource, target.ranges, use, begin);
  if (!seen.discard) {
    target.loaded = seen.write;
    target.loads_earlier_frame =
        seen.inherited || (seen.write != none && survey_.works[flow.writes[seen.write].work].frame != pass().frame);
    return;
  }
  // Draws that cover everything would hide it, and whether they do is not known.
  const bool loses = seen.write != none && survey_.works[flow.writes[seen.write].work].frame == pass().frame;
  if (target.needs_old || (target.is_color() && !target.cleared) || loses) {
    survey_.undefined_reads.push_back(
        {work, begin, target.resource, use, *seen.discard, loses, loses || target.needs_old.has_value()});
  }
}

void PassWatcher::store(Target& target) {
  Flow& flow = survey_.flow;
  const Index work = survey_.works.size() - 1;
  if (target.write != none) {
    // What a load keeps has been noted as a read. A resolve of depth and stencil may leave out either.
    const bool unsure = target.load == VK_ATTACHMENT_LOAD_OP_NONE || (target.resolved_to && !target.is_color());
    flow.write(target.write, target.ranges, target.whole && !unsure);
  }
  if (target.store == VK_ATTACHMENT_STORE_OP_DONT_CARE && target.whole)
    flow.discard(target.resource, target.ranges, {Discard::By::store, pass().first, work});
}

void PassWatcher::end() {
  for (Target& one : pass().targets) load(one);
  for (Target& one : pass().targets) store(one);
}

void BindWatcher::forget(EventId event) {
  end_run();
  since_ = event;
  pipelines_ = {};
  vertices_.clear();
  indices_ = shaders_ = vertex_input_ = 0;
  settings_ = {};
}

const BindWatcher::Settings& BindWatcher::dynamic_in(ObjectId pipeline) {
  const auto [entry, added] = dynamic_.try_emplace(pipeline);
  if (!added) return entry->second;
  const std::vector<analysis::StaticSetting>& all = survey_.catalog.programs.pipeline(pipeline).settings;
  for (size_t index = 0; index < all.size(); ++index) entry->second.set(index, all[index].dynamic);
  return entry->second;
}

bool BindWatcher::bind_pipeline(const args::vkCmdBindPipeline& bind, EventId event) {
  const ObjectId id = id_in(bind.pipeline);
  const bool graphics = bind.pipelineBindPoint == VK_PIPELINE_BIND_POINT_GRAPHICS;
  BoundPipeline& bound = pipelines_[point_index(bind.pipelineBindPoint)];
  const bool restores = graphics && std::exchange(overridden_, false);
  if (bound.id == id && !restores) return true;
  if (!bound.used && bound.id != id) lapses_.add(Kind::unused_pipeline, Call::vkCmdBindPipeline, bound.event, bound.id);
  bound = {id, event, false};
  shaders_ = 0;
  if (!graphics) return false;
  const Settings& dynamic = dynamic_in(id);
  for (size_t index = 0; index < most_settings; ++index) {
    if (!dynamic[index]) settings_[index] = 0;
  }
  const Program& program = survey_.catalog.programs.pipeline(id);
  if (program.vertex_input) vertex_input_ = 0;
  if (!program.dynamic_strides) std::erase_if(vertices_, [](const auto& one) { return one.second.stride.has_value(); });
  return false;
}

bool BindWatcher::same_sets(const auto& bind, size_t point) {
  const std::vector<analysis::BoundSet>& bound = state_.bindings().points[point].sets;
  const analysis::PipelineLayout* layout = &survey_.catalog.layouts.find(id_in(bind.layout));
  std::span<const uint32_t> offsets = items(bind.pDynamicOffsets, bind.dynamicOffsetCount);
  for (uint64_t number = bind.firstSet; VkDescriptorSet set : items(bind.pDescriptorSets, bind.descriptorSetCount)) {
    if (number >= bound.size()) return false;
    const analysis::BoundSet& old = bound[number++];
    const size_t taken = std::min(old.dynamic_offsets.size(), offsets.size());
    if (old.id != id_in(set) || old.layout != layout || old.disturbed || old.event < since_ ||
        !std::ranges::equal(old.dynamic_offsets, offsets.first(taken))) {
      return false;
    }
    offsets = offsets.subspan(taken);
  }
  return bind.descriptorSetCount > 0 && offsets.empty();
}

bool BindWatcher::bind_vertices(const auto& bind, const VkDeviceSize* sizes, const VkDeviceSize* strides) {
  bool same = bind.bindingCount > 0;
  for (uint32_t index = 0; index < bind.bindingCount; ++index) {
    const VertexBinding now{
        {handle_value(bind.pBuffers[index]), bind.pOffsets[index], sizes != nullptr ? sizes[index] : VK_WHOLE_SIZE},
        strides != nullptr ? std::optional(strides[index]) : std::nullopt};
    const auto [old, added] = vertices_.try_emplace(bind.firstBinding + index, now);
    same &= !added && std::exchange(old->second, now) == now;
  }
  if (!same && strides != nullptr) vertex_input_ = 0;
  return same;
}

bool BindWatcher::set_state(Call call, uint64_t hash) {
  bool same = true;
  for (const size_t index : analysis::settings_set_by(call)) {
    same &= std::exchange(settings_.at(index), hash) == hash;
    overridden_ |= pipelines_[0].id != ObjectId::none && !dynamic_in(pipelines_[0].id)[index];
  }
  return same;
}

bool BindWatcher::repeats(CallRef call, ByteView payload, EventId event) {
  using namespace args;
  const auto same_as = [&](uint64_t& last) {
    const uint64_t hash = hash64(payload);
    return std::exchange(last, hash) == hash;
  };
  Kind kind = Kind::same_bind;
  bool same = false;
  bool ends_run = true;
  switch (call.call()) {
    case Call::vkCmdBindPipeline: same = bind_pipeline(call.get<vkCmdBindPipeline>(), event); break;
    case Call::vkCmdBindShadersEXT:
      same = same_as(shaders_);
      pipelines_ = {};
      break;
    case Call::vkCmdBindDescriptorSets: {
      const auto& bind = call.get<vkCmdBindDescriptorSets>();
      same = same_sets(bind, point_index(bind.pipelineBindPoint));
      ends_run = false;
      break;
    }
    case Call::vkCmdBindDescriptorSets2: {
      const auto& bind = *call.get<vkCmdBindDescriptorSets2>().pBindDescriptorSetsInfo;
      const bool graphics = (bind.stageFlags & VK_SHADER_STAGE_ALL_GRAPHICS) != 0;
      const bool compute = (bind.stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
      same = (graphics || compute) && (!graphics || same_sets(bind, 0)) && (!compute || same_sets(bind, 1));
      ends_run = false;
      break;
    }
    case Call::vkCmdPushDescriptorSet:
    case Call::vkCmdPushDescriptorSet2: return false;
    case Call::vkCmdBindVertexBuffers:
      same = bind_vertices(call.get<vkCmdBindVertexBuffers>(), nullptr, nullptr);
      break;
    case Call::vkCmdBindVertexBuffers2: {
      const auto& bind = call.get<vkCmdBindVertexBuffers2>();
      same = bind_vertices(bind, bind.pSizes, bind.pStrides);
      break;
    }
    case Call::vkCmdBindIndexBuffer:
    case Call::vkCmdBindIndexBuffer2: same = same_as(indices_); break;
    case Call::vkCmdSetVertexInputEXT:
      kind = Kind::same_state;
      same = same_as(vertex_input_);
      if (!same) std::erase_if(vertices_, [](const auto& one) { return one.second.stride.has_value(); });
      break;
    default:
      kind = Kind::same_state;
      same = !analysis::settings_set_by(call.call()).empty() && set_state(call.call(), hash64(payload));
  }
  if (!same) {
    if (ends_run) end_run();
    return false;
  }
  ObjectId first{};
  analysis::each_handle(call, [&](std::string_view, VkObjectType type, ObjectId id) {
    if (first == ObjectId::none && type != VK_OBJECT_TYPE_PIPELINE_LAYOUT) first = id;
  });
  lapses_.add(kind, call.call(), event, first);
  return true;
}

void BindWatcher::draw(CallRef call, const Program& program, uint64_t images, bool blends, EventId event) {
  pipelines_[0].used = true;
  if (blends) {
    // Nothing may be moved across it.
    switches_.last = nullptr;
    if (!switches_.programs.empty()) switches_.programs = {};
  } else if (std::exchange(switches_.last, &program) != &program && !switches_.programs.insert(&program).second) {
    if (switches_.needless++ == 0) {
      switches_.first = event;
      switches_.pipeline = program.pipeline;
    }
    switches_.most_programs = std::max(switches_.most_programs, switches_.programs.size());
  }

  std::array<uint64_t, 5> key{};
  if (const auto* plain = call.as<args::vkCmdDraw>()) {
    key = {plain->vertexCount, plain->instanceCount, plain->firstVertex, 0, images};
  } else if (const auto* indexed = call.as<args::vkCmdDrawIndexed>()) {
    key = {indexed->indexCount, indexed->instanceCount, indexed->firstIndex,
           static_cast<uint32_t>(indexed->vertexOffset), images};
  } else if (const auto* multi = call.as<args::vkCmdDrawMultiEXT>();
             multi != nullptr && multi->drawCount == 1 && multi->pVertexInfo != nullptr) {
    key = {multi->pVertexInfo->vertexCount, multi->instanceCount, multi->pVertexInfo->firstVertex, 0, images};
  } else if (const auto* both = call.as<args::vkCmdDrawMultiIndexedEXT>();
             both != nullptr && both->drawCount == 1 && both->pIndexInfo != nullptr) {
    const int32_t offset = both->pVertexOffset != nullptr ? *both->pVertexOffset : both->pIndexInfo->vertexOffset;
    key = {both->pIndexInfo->indexCount, both->instanceCount, both->pIndexInfo->firstIndex,
           static_cast<uint32_t>(offset), images};
  }
  const bool small = key[0] > 0 && key[0] <= most_vertices_of_a_small_draw && key[1] == 1;
  if (!small || key != run_.key || call.call() != run_.call) end_run();
  if (small && run_.draws++ == 0) run_ = {key, call.call(), program.pipeline, event, 1};
}

void BindWatcher::dispatch(Call call) {
  pipelines_[traces_rays(call) ? 2 : 1].used = true;
}

void BindWatcher::end_run() {
  if (run_.draws >= shortest_run)
    lapses_.add(Kind::same_draws, run_.call, run_.first, run_.pipeline, run_.key[0], run_.draws);
  run_.draws = 0;
}

void BindWatcher::end_pass() {
  end_run();
  if (switches_.needless >= fewest_needless_switches) {
    lapses_.add(Kind::pipeline_switches, Call::vkCmdBindPipeline, switches_.first, switches_.pipeline,
                switches_.most_programs, switches_.needless);
  }
  switches_ = {};
}

}  // namespace gpuwhy::judge
