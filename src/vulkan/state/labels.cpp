#include "vulkan/state/labels.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"

namespace gpuwhy::vulkan {
namespace {

using enum Label::Action;

struct LabelCall {
  Call call;
  Label::Action action;
  bool of_queue;
};

constexpr auto label_calls = std::to_array<LabelCall>({
    {Call::vkCmdBeginDebugUtilsLabelEXT, begin, false},
    {Call::vkCmdEndDebugUtilsLabelEXT, end, false},
    {Call::vkCmdInsertDebugUtilsLabelEXT, insert, false},
    {Call::vkCmdDebugMarkerBeginEXT, begin, false},
    {Call::vkCmdDebugMarkerEndEXT, end, false},
    {Call::vkCmdDebugMarkerInsertEXT, insert, false},
    {Call::vkQueueBeginDebugUtilsLabelEXT, begin, true},
    {Call::vkQueueEndDebugUtilsLabelEXT, end, true},
    {Call::vkQueueInsertDebugUtilsLabelEXT, insert, true},
});

static_assert(offsetof(VkDebugUtilsLabelEXT, pLabelName) == offsetof(VkDebugMarkerMarkerInfoEXT, pMarkerName));

}  // namespace

bool is_label(Call call) {
  return std::ranges::contains(label_calls, call, &LabelCall::call);
}

std::optional<Label> label_in(CallRef call) {
  const auto* found = std::ranges::find(label_calls, call.call(), &LabelCall::call);
  if (found == label_calls.end()) return std::nullopt;
  if (found->action == end) return Label{end, found->of_queue, {}};
  // The last argument points to a structure of either extension, and both keep the name in the same place.
  const uint32_t last = call.info().arguments.members.back().offset;
  const auto* info = load<const uint8_t*>(static_cast<const uint8_t*>(call.arguments()) + last);
  const auto* name = load<const char*>(info + offsetof(VkDebugUtilsLabelEXT, pLabelName));
  return Label{found->action, found->of_queue, name != nullptr ? name : ""};
}

}  // namespace gpuwhy::vulkan
