#include "probe/contents.h"

namespace gpuwhy::probe {
namespace {

constexpr uint64_t page_bytes = 1 << 16;
constexpr uint32_t tile_side = 64;
constexpr uint64_t most_held_bytes = 32 << 20;

}  // namespace

replay::PictureRequest request_for(const TexelAddress& at, bool multisampled) {
  return {.image = at.image,
          .subresource = at.subresource,
          .slice = at.z,
          .sample = multisampled ? std::optional(at.sample) : std::nullopt,
          .pixel = VkOffset2D{static_cast<int32_t>(at.x), static_cast<int32_t>(at.y)},
          .seen_as = at.seen_as};
}

double float_in(ByteView bytes) {
  if (bytes.size() == 2) return static_cast<double>(load<_Float16>(bytes.data()));
  return bytes.size() == 4 ? load<float>(bytes.data()) : bytes.size() == 8 ? load<double>(bytes.data()) : 0;
}

void Contents::make_room(uint64_t bytes) {
  held_bytes_ += bytes;
  if (held_bytes_ <= most_held_bytes) return;
  pages_.clear();
  tiles_.clear();
  held_bytes_ = bytes;
}

Result<bool> Contents::read(vulkan::ObjectId buffer, uint64_t offset, std::span<uint8_t> into) {
  while (!into.empty()) {
    const uint64_t start = offset / page_bytes * page_bytes;
    auto page = pages_.find({buffer, start});
    if (page == pages_.end()) {
      const ByteRange range = TRY(replayer_.buffer(buffer))->range(start, page_bytes);
      if (range.empty()) return false;
      TRY(replayer_.seek(after_));
      make_room(range.size());
      page = pages_.emplace(std::pair(buffer, start), TRY(replay::read_buffer(replayer_, buffer, range))).first;
    }
    if (offset - start >= page->second.size()) return false;
    const size_t count = std::min(into.size(), page->second.size() - (offset - start));
    std::ranges::copy(ByteView(page->second).subspan(offset - start, count), into.begin());
    into = into.subspan(count);
    offset += count;
  }
  return true;
}

Result<StoredTexel> Contents::texel(const TexelAddress& at) {
  TexelAddress corner = at;
  corner.x -= at.x % tile_side;
  corner.y -= at.y % tile_side;
  auto tile = tiles_.find(corner);
  if (tile == tiles_.end()) {
    const VkExtent3D extent = TRY(replayer_.image(at.image))->extent_of(at.subresource);
    TRY(replayer_.seek(after_, replay::Interest{at.image, at.subresource}));
    replay::PictureRequest request = request_for(corner);
    request.size = {std::min(tile_side, extent.width - corner.x), std::min(tile_side, extent.height - corner.y)};
    replay::ReadPicture read = TRY(replay::read_picture(replayer_, request));
    make_room(read.picture.bytes.size());
    tile = tiles_.emplace(corner, std::move(read)).first;
  }
  return StoredTexel{TRY(image::texel_at(tile->second.picture, at.x - corner.x, at.y - corner.y)),
                     tile->second.undefined};
}

Result<std::optional<image::Texel>> Contents::texel(vulkan::ObjectId buffer, uint64_t offset, VkFormat format) {
  image::Picture one{format, VK_IMAGE_ASPECT_COLOR_BIT, 1, 1,
                     Bytes(image::aspect_layout(format, VK_IMAGE_ASPECT_COLOR_BIT).block_bytes)};
  if (!TRY(read(buffer, offset, one.bytes))) return std::nullopt;
  return TRY(image::texel_at(one, 0, 0));
}

}  // namespace gpuwhy::probe
