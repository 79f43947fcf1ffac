#pragma once

// The usage that resources need beyond the program's own, so that Transfer can reach them. The same change must be made
// wherever a usage is given: at creation, in queries about formats and memory, and in imageless framebuffers.

#include "base/arena.h"
#include "vulkan/state/render_pass.h"

namespace gpuwhy::vulkan {

enum class Reach : uint8_t { read, read_and_write };

VkImageUsageFlags widened(VkImageUsageFlags usage, VkSampleCountFlagBits samples, Reach reach);

// Each returns a changed copy, whose changed parts are in `arena`.
VkBufferCreateInfo widened(VkBufferCreateInfo info, Reach reach, Arena& arena);
VkImageCreateInfo widened(VkImageCreateInfo info, Reach reach, Arena& arena);
VkFramebufferCreateInfo widened(VkFramebufferCreateInfo info, const PassLayout& pass, Reach reach, Arena& arena);

}  // namespace gpuwhy::vulkan
