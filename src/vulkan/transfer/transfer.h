#pragma once

#include <memory>

#include "vulkan/transfer/sample_copier.h"

namespace gpuwhy::vulkan {

// Reads and writes buffers and images through one small staging buffer, so it needs the same memory for any amount of
// data. Work is queued in a Batch; a read's receiver is called when the staging buffer fills, or by flush().
class Transfer {
 public:
  // What is read comes in pieces of about this size.
  static constexpr uint64_t piece_bytes = 1 << 20;

  using BufferReceiver = std::function<Result<void>(uint64_t offset, std::span<uint8_t> bytes)>;
  using ImageReceiver = std::function<Result<void>(const ImageBox& box, std::span<uint8_t> bytes)>;

  struct BufferWrite {
    uint64_t offset;
    ByteView bytes;
  };

  static Result<std::unique_ptr<Transfer>> create(const Gpu& gpu);

  Result<void> read(VkBuffer buffer, ByteRange range, const BufferReceiver& receiver);
  Result<void> write(VkBuffer buffer, std::span<const BufferWrite> writes);
  // Both leave the image in its layout. Bits that the format leaves undefined are read as zero.
  Result<void> read(Image& image, const ImageBox& box, const ImageReceiver& receiver);
  Result<void> write(Image& image, const ImageBox& box, ByteView bytes);
  // Every sample of a subresource.
  Result<void> read(Image& image, const Subresource& subresource, const ImageReceiver& receiver);

  Result<void> flush();
  Batch& batch() { return batch_; }

 private:
  explicit Transfer(const Gpu& gpu) : gpu_(gpu), owner_(gpu_), stand_in_owner_(gpu_), batch_(gpu_), samples_(batch_) {}

  Result<void> create_staging();
  Result<uint64_t> reserve(uint64_t size, uint64_t alignment);
  Result<Image*> stand_in_for(const Image& multisampled);
  Result<void> read_piece(Image& image, const ImageBox& piece, const ImageBox& reported, const ImageReceiver& receiver);
  Result<void> write_piece(Image& image, const ImageBox& piece, ByteView bytes);

  Gpu gpu_;
  Owner owner_;
  Owner stand_in_owner_;
  Batch batch_;
  SampleCopier samples_;
  VkBuffer staging_ = VK_NULL_HANDLE;
  uint8_t* mapped_ = nullptr;
  uint64_t used_ = 0;
  std::vector<std::function<Result<void>()>> deliveries_;
  std::unique_ptr<Image> stand_in_;
};

}  // namespace gpuwhy::vulkan
