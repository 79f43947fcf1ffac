#include "vulkan/transfer/transfer.h"

#include <numeric>

#include "image/compare.h"
#include "image/format.h"
#include "vulkan/transfer/stand_in.h"

namespace gpuwhy::vulkan {
namespace {

// Holds the longest row of any image, and several pieces, so that a wait for the device is shared among them.
constexpr uint64_t staging_bytes = 8 * Transfer::piece_bytes;

uint64_t copy_alignment(const Image& image, const ImageBox& box) {
  return std::lcm(image::aspect_layout(image.info.format, box.subresource.aspect).block_bytes, 4U);
}

VkBufferImageCopy copy_region(uint64_t offset, const ImageBox& box) {
  const Subresource& at = box.subresource;
  return {offset, 0, 0, {static_cast<VkImageAspectFlags>(at.aspect), at.mip, at.layer, 1}, box.offset, box.extent};
}

// The same texels in the plain image that stands in for a multisampled one.
ImageBox in_stand_in(const ImageBox& box) {
  return {{box.subresource.aspect}, 0, box.offset, box.extent};
}

}  // namespace

Result<std::unique_ptr<Transfer>> Transfer::create(const Gpu& gpu) {
  std::unique_ptr<Transfer> transfer(new Transfer(gpu));
  TRY(transfer->batch_.create());
  TRY(transfer->create_staging());
  return transfer;
}

Result<void> Transfer::create_staging() {
  const DeviceFunctions& vk = *gpu_.vk;
  staging_ = TRY(owner_.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                               {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, staging_bytes,
                                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                               "vkCreateBuffer"));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(gpu_.device, staging_, &needs);
  // Every device has a visible and coherent type. Reading one that is not cached crawls.
  VkDeviceMemory memory =
      TRY(owner_.allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                          VK_MEMORY_PROPERTY_HOST_CACHED_BIT));
  TRY(check(vk.vkBindBufferMemory(gpu_.device, staging_, memory, 0), "vkBindBufferMemory"));
  return check(vk.vkMapMemory(gpu_.device, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&mapped_)),
               "vkMapMemory");
}

Result<uint64_t> Transfer::reserve(uint64_t size, uint64_t alignment) {
  if (round_up(used_, alignment) + size > staging_bytes) TRY(flush());
  const uint64_t offset = round_up(used_, alignment);
  used_ = offset + size;
  return offset;
}

Result<void> Transfer::flush() {
  const auto deliveries = std::exchange(deliveries_, {});
  used_ = 0;
  TRY(batch_.run());
  for (const auto& deliver : deliveries) TRY(deliver());
  return {};
}

Result<void> Transfer::read(VkBuffer buffer, ByteRange range, const BufferReceiver& receiver) {
  for (uint64_t offset = range.begin; offset < range.end; offset += piece_bytes) {
    const uint64_t size = std::min(piece_bytes, range.end - offset);
    const VkBufferCopy region{offset, TRY(reserve(size, 16)), size};
    gpu_.vk->vkCmdCopyBuffer(batch_.commands(), buffer, staging_, 1, &region);
    deliveries_.emplace_back(
        [=, bytes = std::span(mapped_ + region.dstOffset, size)] { return receiver(offset, bytes); });
  }
  return {};
}

Result<void> Transfer::write(VkBuffer buffer, std::span<const BufferWrite> writes) {
  std::vector<VkBufferCopy> regions;
  const auto record = [&] {
    if (regions.empty()) return;
    batch_.barrier();
    gpu_.vk->vkCmdCopyBuffer(batch_.commands(), staging_, buffer, regions.size(), regions.data());
    regions.clear();
  };
  for (const BufferWrite& write : writes) {
    for (uint64_t done = 0; done < write.bytes.size(); done += piece_bytes) {
      const ByteView piece = write.bytes.subspan(done, std::min(piece_bytes, write.bytes.size() - done));
      if (used_ + piece.size() > staging_bytes) record();
      regions.push_back({TRY(reserve(piece.size(), 1)), write.offset + done, piece.size()});
      std::ranges::copy(piece, mapped_ + regions.back().srcOffset);
    }
  }
  record();
  return {};
}

Result<Image*> Transfer::stand_in_for(const Image& multisampled) {
  const VkImageCreateInfo& like = multisampled.info;
  if (stand_in_ != nullptr && stand_in_->info.format == like.format &&
      stand_in_->info.extent.width == like.extent.width && stand_in_->info.extent.height == like.extent.height) {
    return stand_in_.get();
  }
  TRY(flush());
  stand_in_.reset();
  stand_in_owner_.clear();
  const VkImageCreateInfo info = stand_in_info(multisampled);
  const uint64_t handle = handle_value(TRY(stand_in_owner_.create_image(info)));
  stand_in_ = std::make_unique<Image>();
  stand_in_->handle = handle;
  stand_in_->describe_with(info);
  batch_.transition(*stand_in_, stand_in_->whole(), VK_IMAGE_LAYOUT_GENERAL);
  return stand_in_.get();
}

Result<void> Transfer::read_piece(Image& image, const ImageBox& piece, const ImageBox& reported,
                                  const ImageReceiver& receiver) {
  const uint64_t size = image.size_of(piece);
  const VkBufferImageCopy region = copy_region(TRY(reserve(size, copy_alignment(image, piece))), piece);
  const BorrowedLayout layout(batch_, image, piece.subresource, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
  gpu_.vk->vkCmdCopyImageToBuffer(batch_.commands(), image.as<VkImage>(), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                  staging_, 1, &region);
  deliveries_.emplace_back([=, format = image.info.format, bytes = std::span(mapped_ + region.bufferOffset, size)] {
    image::clear_padding(format, reported.subresource.aspect, bytes);
    return receiver(reported, bytes);
  });
  return {};
}

Result<void> Transfer::write_piece(Image& image, const ImageBox& piece, ByteView bytes) {
  const VkBufferImageCopy region = copy_region(TRY(reserve(bytes.size(), copy_alignment(image, piece))), piece);
  std::ranges::copy(bytes, mapped_ + region.bufferOffset);
  const BorrowedLayout layout(batch_, image, piece.subresource, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  batch_.barrier();
  gpu_.vk->vkCmdCopyBufferToImage(batch_.commands(), staging_, image.as<VkImage>(),
                                  VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region);
  return {};
}

Result<void> Transfer::read(Image& image, const ImageBox& box, const ImageReceiver& receiver) {
  const bool plain = image.info.samples == VK_SAMPLE_COUNT_1_BIT;
  Image* source = plain ? &image : TRY(stand_in_for(image));
  if (!plain) TRY(samples_.copy(image, box, *source, in_stand_in(box)));
  for (const ImageBox& piece : image.split(box, piece_bytes)) {
    TRY(read_piece(*source, plain ? piece : in_stand_in(piece), piece, receiver));
  }
  return {};
}

Result<void> Transfer::read(Image& image, const Subresource& subresource, const ImageReceiver& receiver) {
  for (uint32_t sample = 0; sample < static_cast<uint32_t>(image.info.samples); ++sample) {
    TRY(read(image, ImageBox{subresource, sample, {}, image.extent_of(subresource)}, receiver));
  }
  return {};
}

Result<void> Transfer::write(Image& image, const ImageBox& box, ByteView bytes) {
  if (!image.contains(box) || image.size_of(box) != bytes.size()) {
    return fail("the stored texels do not fit image {}, so the capture is damaged; capture again",
                std::to_underlying(image.id));
  }
  const bool plain = image.info.samples == VK_SAMPLE_COUNT_1_BIT;
  Image* destination = plain ? &image : TRY(stand_in_for(image));
  for (const ImageBox& piece : image.split(box, piece_bytes)) {
    const uint64_t size = image.size_of(piece);
    TRY(write_piece(*destination, plain ? piece : in_stand_in(piece), bytes.first(size)));
    bytes = bytes.subspan(size);
  }
  return plain ? Result<void>{} : samples_.copy(*destination, in_stand_in(box), image, box);
}

}  // namespace gpuwhy::vulkan
