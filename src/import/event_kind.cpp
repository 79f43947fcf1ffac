#include "import/event_kind.h"

#include "vulkan/state/execution.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::import {
namespace {

using capture::Kind;

struct Rule {
  std::string_view prefix;
  Kind kind;
};

// The first that fits decides.
constexpr auto rules = std::to_array<Rule>({
    {"vkQueueSubmit", Kind::submit},
    {"vkQueuePresent", Kind::present},
    {"vkCmdCopy", Kind::copy},
    {"vkCmdBlit", Kind::copy},
    {"vkCmdResolve", Kind::copy},
    {"vkCmdUpdateBuffer", Kind::copy},
    {"vkCmdClear", Kind::clear},
    {"vkCmdFillBuffer", Kind::clear},
    {"vkCmdPipelineBarrier", Kind::barrier},
    {"vkCmdSetEvent", Kind::barrier},
    {"vkCmdResetEvent", Kind::barrier},
    {"vkCmdWaitEvents", Kind::barrier},
    {"vkTransitionImageLayout", Kind::barrier},
    {"vkCmdBind", Kind::state},
    {"vkCmdSet", Kind::state},
    {"vkCmdPush", Kind::state},
});

Kind classify(vulkan::Call call) {
  if (vulkan::is_label(call)) return Kind::marker;
  if (vulkan::begins_pass(call)) return Kind::pass;
  if (vulkan::is_draw(call)) return Kind::draw;
  if (vulkan::is_dispatch(call)) return Kind::dispatch;
  const std::string_view name = vulkan::schema::info(call).arguments.name;
  const auto* rule = std::ranges::find_if(rules, [&](const Rule& each) { return name.starts_with(each.prefix); });
  return rule != rules.end() ? rule->kind : Kind::other;
}

}  // namespace

Kind kind_of(vulkan::Call call) {
  static const auto kinds = [] {
    std::array<Kind, vulkan::call_count> all{};
    for (size_t index = 0; index < all.size(); ++index) all[index] = classify(static_cast<vulkan::Call>(index));
    return all;
  }();
  return kinds[static_cast<size_t>(call)];
}

}  // namespace gpuwhy::import
