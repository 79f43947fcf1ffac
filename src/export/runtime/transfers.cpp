// Bytes to the device and back.

#include <cstdio>
#include <cstring>

#include "internal.h"
#include "picture.h"

using namespace runtime;

namespace {

constexpr VkDeviceSize staging_bytes = 8 << 20;
// A multiple of the size of every texel block.
constexpr VkDeviceSize staging_alignment = 96;

Place staging;
Samples samples;

// Gives where the room is in the staging buffer.
VkDeviceSize take_staging(size_t size) {
  // Not earlier, as it could take a captured address.
  if (staging.mapped == nullptr) staging = allocate_staging(staging_bytes);
  if (round_up(staged, staging_alignment) + size > staging_bytes) submit();
  const VkDeviceSize offset = round_up(staged, staging_alignment);
  staged = offset + size;
  return offset;
}

VkDeviceSize stage(const void* bytes, size_t size) {
  const VkDeviceSize offset = take_staging(size);
  std::memcpy(staging.mapped + offset, bytes, size);
  return offset;
}

void copy_to(VkBuffer buffer, VkDeviceSize offset, size_t size, const void* bytes) {
  for (size_t done = 0; done < size; done += staging_bytes) {
    const size_t part = lesser(size - done, staging_bytes);
    const VkBufferCopy region{stage(static_cast<const char*>(bytes) + done, part), offset + done, part};
    vkCmdCopyBuffer(cmd, staging.whole, buffer, 1, &region);
  }
}

void copy_to(const SharedMemory& memory, VkDeviceSize offset, size_t size, const void* bytes) {
  copy_to(memory.place.whole, memory.place.offset + offset, size, bytes);
  for (const Stray& stray : memory.strays) {
    const VkDeviceSize first = greater(offset, stray.offset);
    const VkDeviceSize end = lesser(offset + size, stray.offset + stray.size);
    if (first >= end) continue;
    copy_to(stray.place.whole, stray.place.offset + first - stray.offset, end - first,
            static_cast<const char*>(bytes) + (first - offset));
  }
}

template <class Visit>
void each_piece(size_t size, const void* pieces, Visit visit) {
  for (const char *at = static_cast<const char*>(pieces), *end = at + size; at < end;) {
    Piece piece;
    std::memcpy(&piece, at, sizeof piece);
    visit(piece, at + sizeof piece);
    at += sizeof piece + piece.size;
  }
}

}  // namespace

void upload(VkBuffer buffer, VkDeviceSize offset, size_t size, const void* bytes) {
  copy_to(buffer, offset, size, bytes);
  full_barrier();
}

void upload(SharedMemory* memory, VkDeviceSize offset, size_t size, const void* bytes) {
  copy_to(*memory, offset, size, bytes);
  full_barrier();
}

void upload(VkImage image, VkImageLayout layout, VkImageSubresourceLayers part, VkOffset3D offset, VkExtent3D extent,
            size_t size, const void* texels) {
  const VkBufferImageCopy region{stage(texels, size), 0, 0, part, offset, extent};
  vkCmdCopyBufferToImage(cmd, staging.whole, image, layout, 1, &region);
  full_barrier();
}

void download(VkBuffer buffer, VkDeviceSize offset, size_t size, void* bytes) {
  for (size_t done = 0; done < size; done += staging_bytes) {
    const size_t part = lesser(size - done, staging_bytes);
    const VkBufferCopy region{offset + done, take_staging(part), part};
    vkCmdCopyBuffer(cmd, buffer, staging.whole, 1, &region);
    submit();
    std::memcpy(static_cast<char*>(bytes) + done, staging.mapped + region.dstOffset, part);
  }
}

void upload_pieces(VkBuffer buffer, size_t size, const void* pieces) {
  each_piece(size, pieces, [&](Piece piece, const char* bytes) { copy_to(buffer, piece.offset, piece.size, bytes); });
  full_barrier();
}

void upload_pieces(SharedMemory* memory, size_t size, const void* pieces) {
  each_piece(size, pieces, [&](Piece piece, const char* bytes) { copy_to(*memory, piece.offset, piece.size, bytes); });
  full_barrier();
}

void write_rows(VkImage linear, VkImageSubresource part, size_t size, const void* pieces) {
  char* const start = bytes_of(linear);
  if (start == nullptr) return;
  const VkSubresourceLayout rows = rows_of(linear, part);
  each_piece(size, pieces, [&](Piece piece, const char* bytes) {
    char* row = start + rows.offset + piece.slice * rows.depthPitch + piece.row * rows.rowPitch;
    std::memcpy(row + piece.offset, bytes, piece.size);
  });
}

void read_sample(VkImage image, VkImageSubresourceLayers part, int32_t slice, VkExtent2D size, uint32_t texel_bytes) {
  const size_t bytes = size_t{size.width} * size.height * texel_bytes;
  static const Place readback = allocate_staging(bytes);
  const VkBufferImageCopy region{0, 0, 0, part, {0, 0, slice}, {size.width, size.height, 1}};
  vkCmdCopyImageToBuffer(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, readback.whole, 1, &region);
  submit();
  samples.size = size;
  samples.texel_bytes = texel_bytes;
  samples.texels.emplace_back(bytes);
  std::memcpy(samples.texels.back().data(), readback.mapped, bytes);
}

void write_picture(const PictureFormat& format) {
  const std::vector<uint8_t> png = encode_png(samples, format);
  std::FILE* file = std::fopen(picture_path, "wb");
  if (file == nullptr || std::fwrite(png.data(), 1, png.size(), file) != png.size() || std::fclose(file) != 0)
    die("cannot write %s; name another file", picture_path);
  std::printf("Wrote %s\n", picture_path);
}
