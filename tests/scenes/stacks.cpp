// Never presents. Each submit runs one primary command buffer, which is recorded anew each time, and one secondary,
// which was recorded at the start. Only this file has debug information. A test finds each call's line by its comment.
#include "scene.h"

namespace scenes {
namespace {

// The barriers keep the calls from becoming jumps, which leave no frame.

[[gnu::always_inline]] inline void fill_inline(VkCommandBuffer cmd, const Buffer& buffer) {
  vkCmdFillBuffer(cmd, buffer.handle, 0, 4, 1);  // the inlined fill
  barrier(cmd);
}

[[gnu::noipa]] void record_primary(VkCommandBuffer cmd, const Buffer& buffer, VkCommandBuffer secondary) {
  fill_inline(cmd, buffer);  // the call of the inlined fill
  vkCmdExecuteCommands(cmd, 1, &secondary);
  barrier(cmd);
}

[[gnu::noipa]] void record_secondary(VkCommandBuffer cmd, const Buffer& buffer) {
  const uint32_t word = 2;
  vkCmdUpdateBuffer(cmd, buffer.handle, 0, sizeof word, &word);  // the secondary's update
  barrier(cmd);
}

}  // namespace

void stacks(const Options& options) {
  Gpu gpu({.program = "stacks"});
  const Buffer buffer = make_buffer(gpu, "Word", 4, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  VkCommandBuffer secondary = gpu.command_buffer("Secondary", VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const VkCommandBufferInheritanceInfo inheritance{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  Gpu::begin(secondary, 0, &inheritance);
  record_secondary(secondary, buffer);
  Gpu::end(secondary);

  VkCommandBuffer cmd = gpu.command_buffer("Primary");
  for (uint32_t n = 0; n < options.frames; ++n) {
    Gpu::begin(cmd);
    record_primary(cmd, buffer, secondary);  // the call of the primary's recording
    Gpu::end(cmd);
    gpu.submit({cmd});
    gpu.wait();
  }
}

}  // namespace scenes
