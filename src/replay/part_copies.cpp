#include "replay/part_copies.h"

namespace gpuwhy::replay {

using namespace vulkan;

// One buffer with room for many pages.
struct PartCopies::Slab : std::enable_shared_from_this<Slab> {
  static constexpr uint64_t bytes = 128 * Part::page_bytes;

  explicit Slab(PartCopies& all) : copies(all), owner(all.batch_.gpu()) {}
  ~Slab() { copies.roomy_slabs_.erase(this); }

  PartCopies& copies;
  Owner owner;
  VkBuffer buffer = VK_NULL_HANDLE;
  std::vector<uint64_t> free_offsets;
};

struct PartCopy {
  explicit PartCopy(PartCopies& all) : copies(all), owner(all.batch_.gpu()) {}
  ~PartCopy() {
    copies.bytes_ -= bytes;
    if (image != VK_NULL_HANDLE) --copies.images_;
    if (slab == nullptr) return;
    slab->free_offsets.push_back(offset);
    copies.roomy_slabs_.insert(slab.get());
  }

  PartCopies& copies;
  uint64_t bytes = 0;
  Owner owner;
  VkImage image = VK_NULL_HANDLE;
  std::shared_ptr<PartCopies::Slab> slab;
  uint64_t offset = 0;
};

namespace {

// Copies the part's layers to the layers from 0 of `twin`, or back.
void copy_layers(Batch& batch, const Part& part, VkImage twin, bool back) {
  Image& image = *part.image;
  std::vector<VkImageCopy> regions;
  image.for_each({image.aspects, 0, image.info.mipLevels, 0, 1}, [&](const Subresource& at) {
    const VkImageSubresourceLayers theirs{at.aspect, at.mip, part.layers.baseArrayLayer, part.layers.layerCount};
    const VkImageSubresourceLayers ours{at.aspect, at.mip, 0, part.layers.layerCount};
    regions.push_back({back ? ours : theirs, {}, back ? theirs : ours, {}, image.extent_of(at)});
  });
  const std::vector<VkImageLayout> before = image.layouts;
  const VkImageLayout layout = back ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
  batch.transition(image, part.layers, layout);
  batch.barrier();
  const PFN_vkCmdCopyImage copy = batch.gpu().vk->vkCmdCopyImage;
  if (back)
    copy(batch.commands(), twin, VK_IMAGE_LAYOUT_GENERAL, image.as<VkImage>(), layout, regions.size(), regions.data());
  if (!back)
    copy(batch.commands(), image.as<VkImage>(), layout, twin, VK_IMAGE_LAYOUT_GENERAL, regions.size(), regions.data());
  batch.transition(image, before);
  // Nothing can be moved to UNDEFINED, but anything can be treated as if it were.
  image.layouts = before;
}

bool holds_nothing(const Part& part) {
  const Image& image = *part.image;
  return image.displaced || std::ranges::all_of(image.subresources(part.layers), [&](const Subresource& at) {
           return image.layout(at) == VK_IMAGE_LAYOUT_UNDEFINED || image.discarded[image.index_of(at)];
         });
}

}  // namespace

Result<std::shared_ptr<const PartCopy>> PartCopies::save(const Part& part) {
  auto copy = std::make_shared<PartCopy>(*this);
  // Touching a dead alias would spoil the live one.
  if (part.is_aliased && holds_nothing(part)) return copy;
  TRY(part.image != nullptr ? save_image(part, *copy) : save_page(part, *copy));
  bytes_ += copy->bytes = part.bytes;
  return copy;
}

Result<void> PartCopies::save_page(const Part& part, PartCopy& copy) {
  const Gpu& gpu = batch_.gpu();
  std::shared_ptr<Slab> slab =
      roomy_slabs_.empty() ? std::make_shared<Slab>(*this) : (*roomy_slabs_.begin())->shared_from_this();
  if (slab->buffer == VK_NULL_HANDLE) {
    slab->buffer = TRY(slab->owner.create(gpu.vk->vkCreateBuffer, gpu.vk->vkDestroyBuffer,
                                          {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, Slab::bytes,
                                           VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                                          "vkCreateBuffer"));
    VkMemoryRequirements needs;
    gpu.vk->vkGetBufferMemoryRequirements(gpu.device, slab->buffer, &needs);
    VkDeviceMemory memory = TRY(slab->owner.allocate(needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
    TRY(check(gpu.vk->vkBindBufferMemory(gpu.device, slab->buffer, memory, 0), "vkBindBufferMemory"));
    for (uint64_t offset = 0; offset < Slab::bytes; offset += Part::page_bytes) slab->free_offsets.push_back(offset);
    roomy_slabs_.insert(slab.get());
  }
  copy.offset = slab->free_offsets.back();
  slab->free_offsets.pop_back();
  if (slab->free_offsets.empty()) roomy_slabs_.erase(slab.get());
  copy.slab = std::move(slab);
  const VkBufferCopy region{part.page.range.begin, copy.offset, part.page.range.size()};
  gpu.vk->vkCmdCopyBuffer(batch_.commands(), part.page.block, copy.slab->buffer, 1, &region);
  return {};
}

Result<void> PartCopies::save_image(const Part& part, PartCopy& copy) {
  const VkImageCreateInfo& like = part.image->info;
  Image twin;
  twin.describe_with({.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                      .imageType = like.imageType,
                      .format = like.format,
                      .extent = like.extent,
                      .mipLevels = like.mipLevels,
                      .arrayLayers = part.layers.layerCount,
                      .samples = like.samples,
                      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  copy.image = TRY(copy.owner.create_image(twin.info));
  ++images_;
  twin.handle = handle_value(copy.image);
  batch_.transition(twin, twin.whole(), VK_IMAGE_LAYOUT_GENERAL);
  copy_layers(batch_, part, copy.image, false);
  return {};
}

void PartCopies::restore(const Part& part, const PartCopy& copy) {
  if (copy.image != VK_NULL_HANDLE) copy_layers(batch_, part, copy.image, true);
  if (copy.slab == nullptr) return;
  const VkBufferCopy region{copy.offset, part.page.range.begin, part.page.range.size()};
  batch_.gpu().vk->vkCmdCopyBuffer(batch_.commands(), copy.slab->buffer, part.page.block, 1, &region);
}

}  // namespace gpuwhy::replay
