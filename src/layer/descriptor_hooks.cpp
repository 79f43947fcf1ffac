// Descriptor sets. An update through a template is recorded as the plain writes that mean the same.

#include "layer/hooks.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

void allocate_sets(Device& device, args::vkAllocateDescriptorSets& call) {
  device.forward(call);
  if (call.result != VK_SUCCESS) return;
  const VkDescriptorSetAllocateInfo& all = *call.pAllocateInfo;
  const auto* counts = find_in_chain<VkDescriptorSetVariableDescriptorCountAllocateInfo>(
      all.pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
  const std::scoped_lock lock(device.mutex);
  for (uint32_t index = 0; index < all.descriptorSetCount; ++index) {
    VkDescriptorSetAllocateInfo info{all.sType, nullptr, all.descriptorPool, 1, all.pSetLayouts + index};
    VkDescriptorSetVariableDescriptorCountAllocateInfo count{};
    if (counts != nullptr && index < counts->descriptorSetCount) {
      count = {counts->sType, nullptr, 1, counts->pDescriptorCounts + index};
      info.pNext = &count;
    }
    args::vkAllocateDescriptorSets one{call.device, &info, call.pDescriptorSets + index};
    device.track_created(one, device.id_of(VK_OBJECT_TYPE_DESCRIPTOR_POOL, all.descriptorPool));
  }
}

void free_sets(Device& device, args::vkFreeDescriptorSets& call) {
  {
    const std::scoped_lock lock(device.mutex);
    device.journal(call);
    for (VkDescriptorSet set : items(call.pDescriptorSets, call.descriptorSetCount)) {
      device.track_destroyed(VK_OBJECT_TYPE_DESCRIPTOR_SET, handle_value(set));
    }
  }
  device.forward(call);
}

void reset_pool(Device& device, args::vkResetDescriptorPool& call) {
  {
    const std::scoped_lock lock(device.mutex);
    device.journal(call);
    device.destroy_children(device.id_of(VK_OBJECT_TYPE_DESCRIPTOR_POOL, call.descriptorPool));
  }
  device.forward(call);
}

void update_with_template(Device& device, args::vkUpdateDescriptorSetWithTemplate& call) {
  device.forward(call);
  const auto* update = device.live<UpdateTemplate>(call.descriptorUpdateTemplate);
  if (update == nullptr) return;
  Arena arena;
  const std::span writes = update->expand(call.descriptorSet, call.pData, arena);
  args::vkUpdateDescriptorSets plain{call.device, static_cast<uint32_t>(writes.size()), writes.data()};
  const std::scoped_lock lock(device.mutex);
  device.track(plain);
}

// For the arguments of the first version and the structure of the second, whose members have the same names.
void push_with_template(CommandBuffer& commands, const auto& push) {
  const auto* update = commands.device.live<UpdateTemplate>(push.descriptorUpdateTemplate);
  if (update == nullptr) return;
  commands.scratch.reset();
  const std::span writes = update->expand(VK_NULL_HANDLE, push.pData, commands.scratch);
  args::vkCmdPushDescriptorSet plain{
      VK_NULL_HANDLE, update->bind_point, push.layout, push.set, static_cast<uint32_t>(writes.size()), writes.data()};
  record_command(commands, plain);
}

}  // namespace

void add_descriptor_hooks(Hooks& hooks) {
  using namespace args;
  hooks.add<vkAllocateDescriptorSets, allocate_sets>();
  hooks.add<vkFreeDescriptorSets, free_sets>();
  hooks.add<vkResetDescriptorPool, reset_pool>();
  hooks.add({Call::vkUpdateDescriptorSets}, forward_and_track);
  hooks.add<vkUpdateDescriptorSetWithTemplate, update_with_template>();
  hooks.add_recorder<vkCmdPushDescriptorSetWithTemplate, push_with_template<vkCmdPushDescriptorSetWithTemplate>>();
  hooks.add_recorder<vkCmdPushDescriptorSetWithTemplate2, [](CommandBuffer& commands, const auto& call) {
    push_with_template(commands, *call.pPushDescriptorSetWithTemplateInfo);
  }>();
}

}  // namespace gpuwhy::layer
