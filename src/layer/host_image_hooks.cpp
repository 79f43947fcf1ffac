// Host image copies. While capturing, the texels are read back from the image, since the program's own may have any row
// length, or the driver's private form.

#include "layer/capturer.h"
#include "layer/hooks.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

Result<void> journal_texels(Device& device, const Image& image, VkImageLayout layout, const ImageBox& box) {
  for (const ImageBox& piece : image.split(box, Transfer::piece_bytes)) {
    Bytes bytes(image.size_of(piece));
    const Subresource& at = piece.subresource;
    const VkImageToMemoryCopy region{
        .sType = VK_STRUCTURE_TYPE_IMAGE_TO_MEMORY_COPY,
        .pHostPointer = bytes.data(),
        .imageSubresource = {static_cast<VkImageAspectFlags>(at.aspect), at.mip, at.layer, 1},
        .imageOffset = piece.offset,
        .imageExtent = piece.extent};
    const VkCopyImageToMemoryInfo info{
        VK_STRUCTURE_TYPE_COPY_IMAGE_TO_MEMORY_INFO, nullptr, 0, image.as<VkImage>(), layout, 1, &region};
    TRY(check(device.next.vkCopyImageToMemory(device.gpu.device, &info), "vkCopyImageToMemory"));
    device.capturer->write(record::HostTexels{image.id, piece, bytes});
  }
  return {};
}

// `box_in` gives the part of a subresource that a region has written.
void copy_to_image(Device& device, CallRef call, const auto& info, auto layers, auto box_in) {
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  const auto* image = device.live<Image>(info.dstImage);
  if (!device.capturer || image == nullptr || call.result() != VK_SUCCESS) return;
  for (const auto& region : items(info.pRegions, info.regionCount)) {
    image->for_each(range_of(region.*layers), [&](const Subresource& at) {
      device.capturer->expect(journal_texels(device, *image, info.dstImageLayout, box_in(region, at)));
    });
  }
}

void copy_from_memory(Device& device, args::vkCopyMemoryToImage& call) {
  copy_to_image(device, call, *call.pCopyMemoryToImageInfo, &VkMemoryToImageCopy::imageSubresource,
                [](const VkMemoryToImageCopy& region, const Subresource& at) {
                  return ImageBox{at, 0, region.imageOffset, region.imageExtent};
                });
}

void copy_from_image(Device& device, args::vkCopyImageToImage& call) {
  copy_to_image(device, call, *call.pCopyImageToImageInfo, &VkImageCopy2::dstSubresource,
                [](const VkImageCopy2& region, const Subresource& at) {
                  return ImageBox{at, 0, region.dstOffset, region.extent};
                });
}

}  // namespace

void add_host_image_hooks(Hooks& hooks) {
  hooks.add({Call::vkTransitionImageLayout}, forward_and_track);
  hooks.add<args::vkCopyMemoryToImage, copy_from_memory>();
  hooks.add<args::vkCopyImageToImage, copy_from_image>();
}

}  // namespace gpuwhy::layer
