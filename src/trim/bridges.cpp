#include "trim/bridges.h"

#include "edit/creations.h"

namespace gpuwhy::trim {

using namespace vulkan;

Bytes Bridges::barrier(EventId event) {
  constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  constexpr VkImageAspectFlags depth_stencil = VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
  std::vector<VkImageMemoryBarrier> moves;
  for (auto& [id, ours] : layouts_) {
    const Image& image = *source_.graph().find<Image>(id);
    if (ours == image.layouts || image.displaced || !source_.exists_at(id, event)) continue;
    image.for_each(image.whole(), [&](const Subresource& at) {
      const VkImageLayout from = ours[image.index_of(at)];
      const VkImageLayout to = image.layout(at);
      if (from == to || to == VK_IMAGE_LAYOUT_UNDEFINED) return;
      // Planes move together. So must depth and stencil, unless the program itself has given them different layouts.
      VkImageSubresourceRange range = range_of(at);
      const Subresource stencil{VK_IMAGE_ASPECT_STENCIL_BIT, at.mip, at.layer};
      if ((at.aspect & depth_stencil) == 0) {
        range.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT;
      } else if (image.has(stencil) && ours[image.index_of(stencil)] == from && image.layout(stencil) == to) {
        range.aspectMask |= stencil.aspect;
      }
      adopt(id, range);
      moves.push_back({VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT, any_access, from,
                       to, VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED, id_as<VkImage>(id), range});
    });
  }
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT, any_access};
  args::vkCmdPipelineBarrier call{.srcStageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  .dstStageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  .memoryBarrierCount = 1,
                                  .pMemoryBarriers = &all,
                                  .imageMemoryBarrierCount = static_cast<uint32_t>(moves.size()),
                                  .pImageMemoryBarriers = moves.data()};
  return edit::encoded(call);
}

void Bridges::adopt(ObjectId image, const VkImageSubresourceRange& range) {
  const auto ours = layouts_.find(image);
  if (ours == layouts_.end()) return;
  const Image& theirs = *source_.graph().find<Image>(image);
  theirs.for_each(range, [&](const Subresource& at) { ours->second[theirs.index_of(at)] = theirs.layout(at); });
}

}  // namespace gpuwhy::trim
