#include "ownership.h"

#include <cstdlib>

#include "commands.h"
#include "table.h"

namespace disguise {
namespace {

bool is_outside(uint32_t family) {
  return family == VK_QUEUE_FAMILY_EXTERNAL || family == VK_QUEUE_FAMILY_FOREIGN_EXT;
}

// Moves `owner` on, and says whether the contents survive.
bool follow(Owner& owner, uint32_t family, const Touch& touch) {
  const bool transfers = touch.from != touch.to;
  const bool acquires = transfers && touch.to == family;
  const bool unowned = owner.family == VK_QUEUE_FAMILY_IGNORED;
  const bool rightful = acquires ? is_outside(touch.from) || (owner.family == touch.from && owner.released_to == family)
                                 : owner.family == family && owner.released_to == VK_QUEUE_FAMILY_IGNORED;
  owner = {.family = family, .released_to = transfers && !acquires ? touch.to : VK_QUEUE_FAMILY_IGNORED};
  return unowned || rightful || touch.discards;
}

}  // namespace

void note(VkCommandBuffer cmd, const Touch& touch) {
  all<Commands>().at(cmd).touches.push_back(touch);
}

Ownership::~Ownership() {
  next.vkDestroyCommandPool(device_, pool_, nullptr);
}

std::vector<VkCommandBuffer> Ownership::enforce(uint32_t family, std::span<const VkCommandBuffer> cmds) {
  VkCommandBuffer poisoning{};
  for (VkCommandBuffer cmd : cmds) {
    for (const Touch& touch : all<Commands>().at(cmd).touches) {
      Image* image = all<Image>().find(touch.image);
      if (image == nullptr || image->owners.empty()) continue;
      const VkImageSubresourceRange range = image->resolve(touch.range);
      for (uint32_t layer = range.baseArrayLayer; layer < range.baseArrayLayer + range.layerCount; ++layer) {
        for (uint32_t mip = range.baseMipLevel; mip < range.baseMipLevel + range.levelCount; ++mip) {
          if (follow(image->owners[layer * image->info.mipLevels + mip], family, touch)) continue;
          if (poisoning == nullptr) poisoning = begin_poisoning();
          poison(poisoning, *image, {aspects_of(image->info.format), mip, 1, layer, 1});
        }
      }
    }
  }
  std::vector<VkCommandBuffer> result(cmds.begin(), cmds.end());
  if (poisoning == nullptr) return result;
  complain("a queue family uses an image that it does not own, which is now poisoned; release and acquire it");
  next.vkEndCommandBuffer(poisoning);
  result.insert(result.begin(), poisoning);
  return result;
}

VkCommandBuffer Ownership::begin_poisoning() {
  const auto must = [](VkResult result) {
    if (result == VK_SUCCESS) return;
    complain("lavapipe gave no command buffer; free some memory");
    std::abort();
  };
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  if (pool_ == nullptr) must(next.vkCreateCommandPool(device_, &pool, nullptr, &pool_));
  const VkCommandBufferAllocateInfo one{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_, .commandBufferCount = 1};
  VkCommandBuffer cmd{};
  must(next.vkAllocateCommandBuffers(device_, &one, &cmd));
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  must(next.vkBeginCommandBuffer(cmd, &begin));
  return cmd;
}

}  // namespace disguise
