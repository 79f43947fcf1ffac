// Which commands matter to timing, and the lives of command buffers.

#include "timer/device.h"
#include "vulkan/state/execution.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::timer {
namespace {

using namespace vulkan;

Hooks::Command hook_for(Call call) {
  const std::string_view name = schema::info(call).arguments.name;
  const auto starts = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (call == Call::vkBeginCommandBuffer) return hand_to<&CommandBuffer::begin>;
  if (call == Call::vkEndCommandBuffer) return hand_to<&CommandBuffer::end>;
  if (!name.starts_with("vkCmd")) return nullptr;
  if (is_label(call)) return hand_to<&CommandBuffer::label>;
  if (begins_pass(call)) return hand_to<&CommandBuffer::begin_pass>;
  if (begins_subpass(call)) return hand_to<&CommandBuffer::next_subpass>;
  if (ends_pass(call)) return hand_to<&CommandBuffer::end_pass>;
  if (call == Call::vkCmdExecuteCommands) return hand_to<&CommandBuffer::execute>;
  if (call == Call::vkCmdBindPipeline) return hand_to<&CommandBuffer::bind_pipeline>;
  if (is_draw(call)) return hand_to<&CommandBuffer::draw>;
  if (is_dispatch(call) || starts({"vkCmdBuild"})) return hand_to<&CommandBuffer::dispatch>;
  if (starts({"vkCmdPipelineBarrier", "vkCmdWaitEvents", "vkCmdCopyQuery"})) return hand_to<&CommandBuffer::barrier>;
  if (starts({"vkCmdCopy", "vkCmdBlit", "vkCmdResolve", "vkCmdClear", "vkCmdFill", "vkCmdUpdate"}))
    return hand_to<&CommandBuffer::transfer>;
  return nullptr;
}

void create_pool(Device& device, args::vkCreateCommandPool& call) {
  create_object(device, call);
  device.pools.add(call, device.abilities.can_time(call.pCreateInfo->queueFamilyIndex));
}

void destroy_pool(Device& device, args::vkDestroyCommandPool& call) {
  device.pools.remove(call.commandPool);
  destroy_object(device, call);
}

}  // namespace

void add_command_hooks(Hooks& hooks) {
  for (size_t index = 0; index < call_count; ++index) hooks.commands[index] = hook_for(static_cast<Call>(index));
  hooks.add<args::vkCreateCommandPool, create_pool>();
  hooks.add<args::vkDestroyCommandPool, destroy_pool>();
  add_buffer_hooks(hooks);
}

}  // namespace gpuwhy::timer
