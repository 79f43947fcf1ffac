// An exclusive tiled image loses its contents when a queue family uses it without a release and an acquire. Command
// buffers note what they touch, and the notes are followed in the order of execution. Barriers, copies, blits and
// attachments count; what shaders reach through descriptors is not seen.
#pragma once

#include "driver.h"

namespace disguise {

struct Touch {
  VkImage image{};
  VkImageSubresourceRange range{};
  bool discards = false;
  uint32_t from = VK_QUEUE_FAMILY_IGNORED;  // These two differ in a release or an acquire.
  uint32_t to = VK_QUEUE_FAMILY_IGNORED;
};

void note(VkCommandBuffer cmd, const Touch& touch);

class Ownership {
 public:
  explicit Ownership(VkDevice device) : device_(device) {}
  ~Ownership();
  Ownership(const Ownership&) = delete;
  Ownership& operator=(const Ownership&) = delete;

  // Returns `cmds`, behind a command buffer that poisons whatever they use without owning it, if they do.
  std::vector<VkCommandBuffer> enforce(uint32_t family, std::span<const VkCommandBuffer> cmds);

 private:
  VkCommandBuffer begin_poisoning();

  VkDevice device_;
  VkCommandPool pool_{};  // Its command buffers last as long as the device; a correct program causes none.
};

}  // namespace disguise
