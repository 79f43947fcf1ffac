#include "layer/label_search.h"

#include <fnmatch.h>

#include "layer/session.h"
#include "vulkan/codec/decode.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::layer {

using namespace vulkan;

bool LabelSearch::matches(const std::string& name, const std::string& path) const {
  return std::ranges::any_of(std::array{&name, &path}, [&](const std::string* text) {
    return *text == pattern_ || ::fnmatch(pattern_, text->c_str(), FNM_NOESCAPE) == 0;
  });
}

bool LabelSearch::finds(const Device& device, std::span<const VkCommandBuffer> commands) {
  if (commands.empty()) return false;
  std::string path;
  for (const auto* names : {&open_.of_queue, &open_.of_commands}) {
    for (const std::string& name : *names) {
      if (matches(name, path + name)) return true;
      path += name + "/";
    }
  }
  return std::ranges::any_of(commands, [&](VkCommandBuffer handle) {
    const CommandBuffer* found = CommandBuffer::of(handle);
    return found != nullptr && finds(device, *found, 0);
  });
}

bool LabelSearch::finds(const Device& device, const CommandBuffer& commands, int depth) {
  Arena arena;
  for (const size_t offset : commands.followed) {
    const ByteView bytes = commands.calls.bytes().subspan(offset);
    const std::optional<Call> which = peek_call(bytes);
    if (!which || (!is_label(*which) && which != Call::vkCmdExecuteCommands)) continue;
    arena.reset();
    const Result<CallRef> call = decode(bytes, arena);
    if (!call) continue;
    if (finds(*call)) return true;
    const auto* execute = call->as<args::vkCmdExecuteCommands>();
    if (execute == nullptr || depth == deepest_secondary) continue;
    for (VkCommandBuffer secondary : items(execute->pCommandBuffers, execute->commandBufferCount)) {
      const auto found = device.command_buffers.find(id_in(secondary));
      if (found != device.command_buffers.end() && finds(device, *found->second, depth + 1)) return true;
    }
  }
  return false;
}

bool LabelSearch::finds(CallRef call) {
  const std::optional<Label> label = label_in(call);
  if (!label) return false;
  std::vector<std::string>& open = label->of_queue ? open_.of_queue : open_.of_commands;
  if (label->action == Label::Action::end) {
    if (!open.empty()) open.pop_back();
    return false;
  }
  Session::get().count_cue();
  std::string path;
  for (const auto* names : {&open_.of_queue, &open_.of_commands}) {
    for (const std::string& name : *names) path += name + "/";
  }
  const std::string name(label->name);
  if (label->action == Label::Action::begin) open.push_back(name);
  return matches(name, path + name);
}

}  // namespace gpuwhy::layer
