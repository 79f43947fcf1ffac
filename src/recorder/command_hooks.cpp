// Which commands are listed, and the lives of command buffers.

#include "recorder/device.h"
#include "vulkan/state/execution.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;
using flight::Entry;

template <Entry::Kind Kind>
void list_work(CommandBuffer& commands, CallRef call) {
  commands.work(Kind, call);
}

void list_barrier(CommandBuffer& commands, CallRef call) {
  commands.add({.kind = Entry::Kind::barrier, .call = call.info().stable_id});
  forward(commands.device, call);
}

void bind_resources(CommandBuffer& commands, CallRef call) {
  commands.pay_mark();
  forward(commands.device, call);
}

void copy_queries(CommandBuffer& commands, CallRef call) {
  const bool waits = (call.get<args::vkCmdCopyQueryPoolResults>().flags & VK_QUERY_RESULT_WAIT_BIT) != 0;
  commands.work(waits ? Entry::Kind::wait : Entry::Kind::transfer, call);
}

void bind_pipeline(CommandBuffer& commands, CallRef call) {
  const auto& bind = call.get<args::vkCmdBindPipeline>();
  commands.pay_mark();
  commands.add({.kind = Entry::Kind::bind, .values = {bind.pipelineBindPoint}, .handle = handle_value(bind.pipeline)});
  forward(commands.device, call);
}

void bind_shaders(CommandBuffer& commands, CallRef call) {
  const auto& bind = call.get<args::vkCmdBindShadersEXT>();
  commands.pay_mark();
  for (uint32_t index = 0; index < bind.stageCount; ++index) {
    commands.add({.kind = Entry::Kind::bind_shader,
                  .values = {bind.pStages[index]},
                  .handle = bind.pShaders != nullptr ? handle_value(bind.pShaders[index]) : 0});
  }
  forward(commands.device, call);
}

// A pointer that a command was given tells which resource it meant. Pairs of floats seldom look like one.
void push_constants(CommandBuffer& commands, CallRef call) {
  const auto note = [&](const auto& pushed) {
    const auto end = pushed.offset + pushed.size;
    for (auto at = static_cast<uint32_t>(round_up(pushed.offset, 8)); at + 8 <= end; at += 8) {
      const auto value = load<uint64_t>(static_cast<const uint8_t*>(pushed.pValues) + (at - pushed.offset));
      const uint64_t top = value >> 48;
      commands.push(at, value >> 32 != 0 && (top == 0 || top == 0xffff) ? value : 0);
    }
  };
  if (const auto* plain = call.as<args::vkCmdPushConstants>()) note(*plain);
  if (const auto* chained = call.as<args::vkCmdPushConstants2>()) note(*chained->pPushConstantsInfo);
  forward(commands.device, call);
}

// These are many, and seldom at fault.
void list_if_precise(CommandBuffer& commands, CallRef call) {
  if (commands.device.tier() == flight::Tier::precise && !commands.pass)
    return commands.work(Entry::Kind::transfer, call);
  forward(commands.device, call);
}

template <int Change>
void count_scope(CommandBuffer& commands, CallRef call) {
  if (commands.pass) commands.pass->open_scopes += Change;
  forward(commands.device, call);
}

void next_subpass(CommandBuffer& commands, CallRef call) {
  const auto* first = call.as<args::vkCmdNextSubpass>();
  const VkSubpassContents contents =
      first != nullptr ? first->contents : call.get<args::vkCmdNextSubpass2>().pSubpassBeginInfo->contents;
  if (commands.pass) commands.pass->holds_only_secondaries = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
  forward(commands.device, call);
}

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
  if (ends_pass(call)) return hand_to<&CommandBuffer::end_pass>;
  if (call == Call::vkCmdExecuteCommands) return hand_to<&CommandBuffer::execute>;
  if (is_draw(call)) return list_work<Entry::Kind::draw>;
  if (is_dispatch(call)) return list_work<Entry::Kind::dispatch>;
  if (call == Call::vkCmdCopyQueryPoolResults) return copy_queries;
  if (starts({"vkCmdCopy", "vkCmdBlit", "vkCmdResolve", "vkCmdClear", "vkCmdFill", "vkCmdUpdate", "vkCmdBuild"}))
    return list_work<Entry::Kind::transfer>;
  if (call == Call::vkCmdResetQueryPool) return list_work<Entry::Kind::transfer>;
  if (starts({"vkCmdWrite", "vkCmdSetEvent", "vkCmdResetEvent"})) return list_if_precise;
  if (starts({"vkCmdWaitEvents"})) return list_work<Entry::Kind::wait>;
  if (starts({"vkCmdPipelineBarrier"})) return list_barrier;
  if (call == Call::vkCmdBindPipeline) return bind_pipeline;
  if (call == Call::vkCmdBindShadersEXT) return bind_shaders;
  if (starts({"vkCmdBindDescriptorSets", "vkCmdPushDescriptorSet"})) return bind_resources;
  if (starts({"vkCmdPushConstants"})) return push_constants;
  if (starts({"vkCmdNextSubpass"})) return next_subpass;
  // A cut would end these too soon, or forget where the attachments have been moved to.
  if (starts({"vkCmdBeginQuery", "vkCmdBeginTransformFeedback", "vkCmdBeginConditional", "vkCmdSetRendering"}))
    return count_scope<1>;
  if (starts({"vkCmdEndQuery", "vkCmdEndTransformFeedback", "vkCmdEndConditional"})) return count_scope<-1>;
  return nullptr;
}

void create_pool(Device& device, args::vkCreateCommandPool& call) {
  forward(device, call);
  device.pools.add(call, device.queues.takes_marks(call.pCreateInfo->queueFamilyIndex));
}

void destroy_pool(Device& device, args::vkDestroyCommandPool& call) {
  device.pools.remove(call.commandPool);
  forward(device, call);
}

}  // namespace

void add_command_hooks(Hooks& hooks) {
  for (size_t index = 0; index < call_count; ++index) hooks.commands[index] = hook_for(static_cast<Call>(index));
  hooks.add<args::vkCreateCommandPool, create_pool>();
  hooks.add<args::vkDestroyCommandPool, destroy_pool>();
  add_buffer_hooks(hooks);
}

}  // namespace gpuwhy::recorder
