// Command buffers and what is recorded in them.

#include "layer/hooks.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

void record_followed(CommandBuffer& commands, CallRef call) {
  commands.followed.push_back(commands.calls.size());
  record_command(commands, call);
}

void allocate_command_buffers(Device& device, args::vkAllocateCommandBuffers& call) {
  device.forward(call);
  if (call.result != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  VkCommandBufferAllocateInfo info = *call.pAllocateInfo;
  info.commandBufferCount = 1;
  for (uint32_t index = 0; index < call.pAllocateInfo->commandBufferCount; ++index) {
    args::vkAllocateCommandBuffers one{call.device, &info, call.pCommandBuffers + index};
    device.track_created(one, device.id_of(VK_OBJECT_TYPE_COMMAND_POOL, info.commandPool));
  }
}

void free_buffers(Device& device, args::vkFreeCommandBuffers& call) {
  {
    const std::scoped_lock lock(device.mutex);
    device.journal(call);
    for (VkCommandBuffer handle : items(call.pCommandBuffers, call.commandBufferCount)) {
      device.track_destroyed(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle));
    }
  }
  device.forward(call);
}

void wait_events(CommandBuffer& commands, args::vkCmdWaitEvents& call) {
  if (call.srcStageMask == VK_PIPELINE_STAGE_HOST_BIT) {
    commands.host_events.insert(commands.host_events.end(), call.pEvents, call.pEvents + call.eventCount);
  }
  record_followed(commands, call);
}

// The codec takes arrays without gaps.
template <class Args, auto Draws>
void multi_draw(CommandBuffer& commands, Args call) {
  using Draw = std::remove_cvref_t<decltype(*(call.*Draws))>;
  commands.scratch.reset();
  const std::span<Draw> packed = commands.scratch.array<Draw>(call.drawCount);
  for (size_t index = 0; index < packed.size(); ++index) {
    packed[index] = load<Draw>(reinterpret_cast<const uint8_t*>(call.*Draws) + index * call.stride);
  }
  call.*Draws = packed.data();
  call.stride = sizeof(Draw);
  record_command(commands, call);
}

}  // namespace

void record_command(CommandBuffer& commands, CallRef call) {
  LiveFacts facts(commands.device, LiveFacts::Keep::layouts, commands.retained);
  encode(call, facts, commands.calls);
}

void add_command_hooks(Hooks& hooks) {
  using namespace args;
  for (size_t index = 0; index < call_count; ++index) {
    const auto call = static_cast<Call>(index);
    const schema::CallInfo& info = schema::info(call);
    if (!info.recorded || !std::string_view(info.arguments.name).starts_with("vkCmd")) continue;
    const bool followed = Execution::follows(call) || is_label(call) || call == Call::vkCmdExecuteCommands;
    hooks.recorders[index] = followed ? record_followed : record_command;
  }
  // Resetting a pool needs no hook: its buffers cannot be submitted until they are begun again.
  for (const Call call : {Call::vkBeginCommandBuffer, Call::vkResetCommandBuffer}) {
    hooks.recorders[Hooks::index(call)] = [](CommandBuffer& commands, CallRef) { commands.restart(); };
  }
  hooks.add_recorder<vkCmdWaitEvents, wait_events>();
  hooks.add_recorder<vkCmdDrawMultiEXT, multi_draw<vkCmdDrawMultiEXT, &vkCmdDrawMultiEXT::pVertexInfo>>();
  hooks.add_recorder<vkCmdDrawMultiIndexedEXT,
                     multi_draw<vkCmdDrawMultiIndexedEXT, &vkCmdDrawMultiIndexedEXT::pIndexInfo>>();
  hooks.add<vkAllocateCommandBuffers, allocate_command_buffers>();
  hooks.add<vkFreeCommandBuffers, free_buffers>();
}

}  // namespace gpuwhy::layer
