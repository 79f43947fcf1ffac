// The lives of command buffers.
#include "commands.h"

#include "table.h"

namespace disguise {
namespace {

VkResult vkCreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  VkCommandPoolCreateInfo real = *info;
  real.queueFamilyIndex = 0;
  return next.vkCreateCommandPool(device, &real, allocator, pool);
}

void vkDestroyCommandPool(VkDevice device, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
  all<Commands>().remove_if([&](const Commands& commands) { return commands.pool == pool; });
  next.vkDestroyCommandPool(device, pool, allocator);
}

VkResult vkAllocateCommandBuffers(VkDevice device, const VkCommandBufferAllocateInfo* info, VkCommandBuffer* cmds) {
  const VkResult result = next.vkAllocateCommandBuffers(device, info, cmds);
  if (result != VK_SUCCESS) return result;
  for (VkCommandBuffer cmd : items(cmds, info->commandBufferCount)) all<Commands>().add(cmd, info->commandPool);
  return result;
}

void vkFreeCommandBuffers(VkDevice device, VkCommandPool pool, uint32_t count, const VkCommandBuffer* cmds) {
  for (VkCommandBuffer cmd : items(cmds, count)) all<Commands>().remove(cmd);
  next.vkFreeCommandBuffers(device, pool, count, cmds);
}

VkResult vkBeginCommandBuffer(VkCommandBuffer cmd, const VkCommandBufferBeginInfo* info) {
  Commands& commands = all<Commands>().at(cmd);
  commands.unstored.clear();
  commands.touches.clear();
  commands.progress = {};
  return next.vkBeginCommandBuffer(cmd, info);
}

void vkCmdExecuteCommands(VkCommandBuffer cmd, uint32_t count, const VkCommandBuffer* secondaries) {
  std::vector<Touch>& touches = all<Commands>().at(cmd).touches;
  for (VkCommandBuffer secondary : items(secondaries, count)) {
    const std::vector<Touch>& more = all<Commands>().at(secondary).touches;
    touches.insert(touches.end(), more.begin(), more.end());
  }
  next.vkCmdExecuteCommands(cmd, count, secondaries);
}

}  // namespace

Hooks command_hooks() {
  return {HOOK(vkCreateCommandPool),  HOOK(vkDestroyCommandPool), HOOK(vkAllocateCommandBuffers),
          HOOK(vkFreeCommandBuffers), HOOK(vkBeginCommandBuffer), HOOK(vkCmdExecuteCommands)};
}

}  // namespace disguise
