#include "analysis/target_uses.h"

#include "analysis/settings.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

constexpr VkImageAspectFlags any_aspect = ~0U;
constexpr VkImageAspectFlags stencil_aspect = VK_IMAGE_ASPECT_STENCIL_BIT;

// Places in the table of settings.
struct Heeded {
  struct Face {
    size_t write_mask;
    std::array<size_t, 3> operations;
  };

  size_t note(std::string_view name) { return all.emplace_back(setting_index(name)); }
  Face face(const std::string& prefix) {
    return {note(prefix + "write_mask"), {note(prefix + "pass"), note(prefix + "fail"), note(prefix + "depth_fail")}};
  }

  std::vector<size_t> all;
  size_t discard = note("rasterizer_discard");
  size_t color_mask = note("color_write_mask");
  size_t color_write = note("color_write");
  size_t blend = note("blend");
  size_t logic = note("logic");
  size_t depth_test = note("depth_test");
  size_t depth_write = note("depth_write");
  size_t depth_bounds = note("depth_bounds_test");
  size_t stencil_test = note("stencil_test");
  std::array<Face, 2> faces{face("stencil_front_"), face("stencil_back_")};
};

const Heeded& heeded() {
  static const Heeded places;
  return places;
}

void add(const Execution& execution, uint32_t attachment, VkImageAspectFlags aspects, How how, Access access,
         UseList& list, uint32_t number = Use::no_number) {
  const AttachedImage attached = execution.attached(attachment);
  if (access != Access::none && (attached.range.aspectMask & aspects) != 0)
    list.add(list.use_of(attached.view->id, how, access, number));
}

bool uses(const Subpass& subpass, uint32_t attachment) {
  return subpass.draws_to(attachment) || std::ranges::contains(subpass.inputs, attachment) ||
         std::ranges::contains(subpass.resolves, attachment);
}

}  // namespace

bool writes_stencil(const BoundState& state, const Program& program) {
  return std::ranges::any_of(heeded().faces, [&](const Heeded::Face& face) {
    const Json& mask = state.setting(program, face.write_mask);
    return (!mask.is_number() || (mask.get<uint64_t>() & 0xff) != 0) &&
           std::ranges::any_of(face.operations,
                               [&](size_t one) { return state.setting(program, one) != "VK_STENCIL_OP_KEEP"; });
  });
}

void add_loads(const Execution& execution, UseList& list) {
  const OpenPass* pass = execution.pass();
  if (pass == nullptr) return;
  const auto earlier = std::span(pass->layout.subpasses).first(pass->subpass);
  for (uint32_t index = 0; index < pass->layout.attachments.size(); ++index) {
    const auto uses_it = [&](const Subpass& subpass) { return uses(subpass, index); };
    if (!uses_it(pass->current()) || std::ranges::any_of(earlier, uses_it)) continue;
    const auto load = [&](VkAttachmentLoadOp operation, VkImageAspectFlags aspects) {
      if (operation == VK_ATTACHMENT_LOAD_OP_LOAD) add(execution, index, aspects, How::load, Access::read, list);
      if (operation == VK_ATTACHMENT_LOAD_OP_CLEAR) add(execution, index, aspects, How::clear, Access::write, list);
    };
    load(pass->layout.attachments[index].load, ~stencil_aspect);
    load(pass->layout.attachments[index].stencil_load, stencil_aspect);
  }
}

void add_resolves(const Execution& execution, UseList& list) {
  const OpenPass* pass = execution.pass();
  if (pass == nullptr || pass->suspending) return;
  const Subpass& subpass = pass->current();
  std::vector<uint32_t> sources = subpass.colors;
  sources.insert(sources.end(), {subpass.depth, subpass.stencil});
  for (size_t index = 0; index < std::min(sources.size(), subpass.resolves.size()); ++index) {
    if (subpass.resolves[index] == VK_ATTACHMENT_UNUSED) continue;
    add(execution, sources[index], any_aspect, How::resolve_source, Access::read, list);
    add(execution, subpass.resolves[index], any_aspect, How::resolve, Access::write, list);
  }
}

void add_clears(const Execution& execution, const args::vkCmdClearAttachments& clear, UseList& list) {
  if (execution.pass() == nullptr) return;
  const Subpass& subpass = execution.pass()->current();
  for (const VkClearAttachment& one : items(clear.pAttachments, clear.attachmentCount)) {
    const auto clears = [&](uint32_t attachment, VkImageAspectFlags aspect) {
      if ((one.aspectMask & aspect) != 0) add(execution, attachment, any_aspect, How::clear, Access::write, list);
    };
    if (one.colorAttachment < subpass.colors.size())
      clears(subpass.colors[one.colorAttachment], VK_IMAGE_ASPECT_COLOR_BIT);
    clears(subpass.depth, VK_IMAGE_ASPECT_DEPTH_BIT);
    clears(subpass.stencil, stencil_aspect);
  }
}

void add_targets(const BoundState& state, const Program& program, UseList& list) {
  const Execution& execution = state.execution();
  const Heeded& at = heeded();
  const auto on = [&](size_t setting) { return is_on(state.setting(program, setting)); };
  if (execution.pass() == nullptr || on(at.discard)) return;
  const Subpass& subpass = execution.pass()->current();
  for (uint32_t number = 0; number < subpass.colors.size(); ++number) {
    const auto own = [&](size_t setting) -> const Json& { return element(state.setting(program, setting), number); };
    const bool unmapped = number < state.locations().size() && state.locations()[number] == VK_ATTACHMENT_UNUSED;
    const bool masked = (own(at.color_mask).is_array() && own(at.color_mask).empty()) || own(at.color_write) == false;
    if (unmapped || masked) continue;
    add(execution, subpass.colors[number], any_aspect, How::target,
        access_of(is_on(own(at.blend)) || on(at.logic), true), list, number);
  }
  add(execution, subpass.depth, VK_IMAGE_ASPECT_DEPTH_BIT, How::depth,
      access_of(on(at.depth_test) || on(at.depth_bounds), on(at.depth_test) && on(at.depth_write)), list);
  if (on(at.stencil_test))
    add(execution, subpass.stencil, stencil_aspect, How::stencil, access_of(true, writes_stencil(state, program)),
        list);
}

bool affects_targets(Call call) {
  return std::ranges::any_of(settings_set_by(call),
                             [](size_t one) { return std::ranges::contains(heeded().all, one); });
}

}  // namespace gpuwhy::analysis
