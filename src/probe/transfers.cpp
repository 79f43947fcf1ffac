#include "probe/transfers.h"

#include <cmath>

#include "analysis/objects.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using Kind = HistoryRow::Kind;
using Point = std::array<int64_t, 3>;

Point point_of(const VkOffset3D& offset) {
  return {offset.x, offset.y, offset.z};
}

Point point_of(const VkExtent3D& extent) {
  return {extent.width, extent.height, extent.depth};
}

// Of the one aspect that a copy names, or of the first of several.
VkImageAspectFlagBits lowest(VkImageAspectFlags aspects) {
  return static_cast<VkImageAspectFlagBits>(aspects & (0 - aspects));
}

class Finder {
 public:
  Finder(replay::Replayer& replayer, const Image& image, const replay::PictureRequest& spot)
      : replayer_(replayer),
        image_(image),
        at_(spot.subresource),
        sample_(spot.sample),
        point_{spot.pixel->x, spot.pixel->y, spot.slice},
        layout_(image::aspect_layout(image.info.format, at_.aspect)) {}

  Result<void> command(CallRef call) {
    using namespace args;
    if (const auto* one = call.as<vkCmdCopyImage>()) return copy(*one, Kind::copy);
    if (const auto* one = call.as<vkCmdCopyImage2>()) return copy(*one->pCopyImageInfo, Kind::copy);
    if (const auto* one = call.as<vkCmdResolveImage>()) return copy(*one, Kind::resolve);
    if (const auto* one = call.as<vkCmdResolveImage2>()) return copy(*one->pResolveImageInfo, Kind::resolve);
    if (const auto* one = call.as<vkCmdBlitImage>()) blit(*one);
    if (const auto* one = call.as<vkCmdBlitImage2>()) blit(*one->pBlitImageInfo);
    if (const auto* one = call.as<vkCmdCopyBufferToImage>()) upload(*one);
    if (const auto* one = call.as<vkCmdCopyBufferToImage2>()) upload(*one->pCopyBufferToImageInfo);
    if (const auto* one = call.as<vkCmdClearColorImage>()) clear(*one);
    if (const auto* one = call.as<vkCmdClearDepthStencilImage>()) clear(*one);
    return {};
  }

  void host_copy(const ImageBox& box) {
    if (box.subresource == at_ && place_in(point_of(box.offset), point_of(box.extent))) row = {.kind = Kind::host};
  }

  std::optional<HistoryRow> row;

 private:
  // The place of the spot's layer among these.
  [[nodiscard]] std::optional<uint32_t> layer_in(const VkImageSubresourceLayers& layers) const {
    const bool reached = (layers.aspectMask & at_.aspect) != 0 && layers.mipLevel == at_.mip &&
                         at_.layer >= layers.baseArrayLayer && at_.layer - layers.baseArrayLayer < layers.layerCount;
    return reached ? std::optional(at_.layer - layers.baseArrayLayer) : std::nullopt;
  }

  [[nodiscard]] std::optional<Point> place_in(const Point& start, const Point& size) const {
    Point place{};
    for (size_t axis = 0; axis < place.size(); ++axis) {
      place[axis] = point_[axis] - start[axis];
      if (place[axis] < 0 || place[axis] >= size[axis]) return std::nullopt;
    }
    return place;
  }

  void take_from(Kind kind, VkImage image, const VkImageSubresourceLayers& layers, uint32_t layer, const Point& point) {
    const VkImageAspectFlagBits aspect = (layers.aspectMask & at_.aspect) != 0 ? at_.aspect : lowest(layers.aspectMask);
    row = {.kind = kind,
           .source = replay::PictureRequest{
               .image = id_in(image),
               .subresource = {aspect, layers.mipLevel, layers.baseArrayLayer + layer},
               .slice = static_cast<uint32_t>(point[2]),
               .sample = kind == Kind::copy ? sample_ : std::nullopt,
               .pixel = VkOffset2D{static_cast<int32_t>(point[0]), static_cast<int32_t>(point[1])}}};
  }

  Result<void> copy(const auto& info, Kind kind) {
    const Image& source = *TRY(replayer_.image(id_in(info.srcImage)));
    const bool from_solid = source.info.imageType == VK_IMAGE_TYPE_3D;
    const bool to_solid = image_.info.imageType == VK_IMAGE_TYPE_3D;
    for (const auto& region : items(info.pRegions, info.regionCount)) {
      // The extent counts the source's texels, and a block of them becomes one block here.
      const Point theirs =
          point_of(image::aspect_layout(source.info.format, lowest(region.srcSubresource.aspectMask)).block);
      const Point ours = point_of(layout_.block);
      Point size = point_of(region.extent);
      for (size_t axis = 0; axis < 2; ++axis) {
        if (theirs[axis] != ours[axis]) size[axis] = divide_up(size[axis], theirs[axis]) * ours[axis];
      }
      const std::optional<uint32_t> layer = layer_in(region.dstSubresource);
      std::optional<Point> place = place_in(point_of(region.dstOffset), size);
      if (!layer || !place) continue;
      // Slices and layers stand for each other.
      const int64_t along = to_solid ? (*place)[2] : *layer;
      (*place)[2] = from_solid ? along : 0;
      for (size_t axis = 0; axis < 3; ++axis) {
        if (axis < 2 && theirs[axis] != ours[axis]) (*place)[axis] = (*place)[axis] / ours[axis] * theirs[axis];
        (*place)[axis] += point_of(region.srcOffset)[axis];
      }
      take_from(kind, info.srcImage, region.srcSubresource, from_solid ? 0 : along, *place);
    }
    return {};
  }

  void blit(const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount)) {
      const std::optional<uint32_t> layer = layer_in(region.dstSubresource);
      bool inside = layer.has_value();
      Point from{};
      for (size_t axis = 0; inside && axis < 3; ++axis) {
        const auto end = [&](const VkOffset3D& offset) { return static_cast<double>(point_of(offset)[axis]); };
        const double share = (static_cast<double>(point_[axis]) + 0.5 - end(region.dstOffsets[0])) /
                             (end(region.dstOffsets[1]) - end(region.dstOffsets[0]));
        inside = share > 0 && share < 1;
        if (inside)
          from[axis] = std::lround(std::floor(std::lerp(end(region.srcOffsets[0]), end(region.srcOffsets[1]), share)));
      }
      if (inside) take_from(Kind::blit, info.srcImage, region.srcSubresource, *layer, from);
    }
  }

  void upload(const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount)) {
      const std::optional<uint32_t> layer = layer_in(region.imageSubresource);
      const std::optional<Point> place = place_in(point_of(region.imageOffset), point_of(region.imageExtent));
      if (!layer || !place) continue;
      const VkExtent3D& block = layout_.block;
      const uint64_t row_blocks =
          divide_up(region.bufferRowLength != 0 ? region.bufferRowLength : region.imageExtent.width, block.width);
      const uint64_t rows =
          divide_up(region.bufferImageHeight != 0 ? region.bufferImageHeight : region.imageExtent.height, block.height);
      const uint64_t blocks =
          (((*place)[2] + *layer) * rows + (*place)[1] / block.height) * row_blocks + (*place)[0] / block.width;
      row = {.kind = Kind::copy,
             .source_buffer = std::pair(id_in(info.srcBuffer), region.bufferOffset + blocks * layout_.block_bytes)};
    }
  }

  void clear(const auto& info) {
    for (const VkImageSubresourceRange& range : items(info.pRanges, info.rangeCount)) {
      if (std::ranges::contains(image_.subresources(range), at_)) row = {.kind = Kind::clear};
    }
  }

  replay::Replayer& replayer_;
  const Image& image_;
  Subresource at_;
  std::optional<uint32_t> sample_;
  Point point_;
  image::AspectLayout layout_;
};

}  // namespace

Result<std::optional<HistoryRow>> transfer_to(replay::Replayer& replayer, capture::EventId event,
                                              const replay::PictureRequest& spot) {
  const Bytes payload = TRY(replayer.capture().payload(event));
  Finder finder(replayer, *TRY(replayer.image(spot.image)), spot);
  Arena arena;
  if (record::type_of(payload) == record::Type::host_texels) {
    finder.host_copy(TRY(record::read<record::HostTexels>(payload)).box);
  } else if (record::type_of(payload) == record::Type::call) {
    TRY(finder.command(TRY(analysis::call_in(payload, arena))));
  }
  if (finder.row) finder.row->event = event;
  return finder.row;
}

}  // namespace gpuwhy::probe
