#include "judge/pass_watcher.h"

#include <bit>

#include "analysis/settings.h"
#include "analysis/target_uses.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;
using analysis::element;
using analysis::is_on;
using analysis::Program;
using analysis::setting_index;
using Kind = Lapse::Kind;

constexpr VkImageAspectFlags color_aspect = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr VkImageAspectFlags depth_aspect = VK_IMAGE_ASPECT_DEPTH_BIT;
constexpr VkImageAspectFlags stencil_aspect = VK_IMAGE_ASPECT_STENCIL_BIT;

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

}  // namespace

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

}  // namespace gpuwhy::judge
