#include "vulkan/state/image.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "image/format.h"

namespace gpuwhy::vulkan {

void Image::describe_with(const VkImageCreateInfo& create_info) {
  info = create_info;
  info.pNext = nullptr;
  info.pQueueFamilyIndices = nullptr;
  info.mipLevels = std::min(info.mipLevels, most_mips);
  info.arrayLayers = std::min(info.arrayLayers, most_layers);
  for (uint32_t* side : {&info.extent.width, &info.extent.height, &info.extent.depth}) {
    *side = std::min(*side, longest_side);
  }
  aspects = image::format_aspects(info.format);
  layouts.assign(size_t{info.mipLevels} * info.arrayLayers * std::popcount(aspects), info.initialLayout);
  discarded.assign(layouts.size(), false);
}

bool Image::has(const Subresource& subresource) const {
  return std::has_single_bit<uint32_t>(subresource.aspect) && (aspects & subresource.aspect) != 0 &&
         subresource.mip < info.mipLevels && subresource.layer < info.arrayLayers;
}

size_t Image::index_of(const Subresource& subresource) const {
  const size_t aspect = std::popcount(aspects & (subresource.aspect - 1U));
  return (aspect * info.mipLevels + subresource.mip) * info.arrayLayers + subresource.layer;
}

void Image::for_each(const VkImageSubresourceRange& range, const std::function<void(const Subresource&)>& visit) const {
  const auto end = [](uint64_t first, uint64_t count, uint64_t limit) { return std::min(first + count, limit); };
  // The layers of a view of a 3D image are its slices.
  const bool solid = info.imageType == VK_IMAGE_TYPE_3D;
  const uint32_t first_layer = solid ? 0 : range.baseArrayLayer;
  const bool all_planes = (range.aspectMask & VK_IMAGE_ASPECT_COLOR_BIT) != 0;
  for (uint32_t left = all_planes ? aspects : aspects & range.aspectMask; left != 0; left &= left - 1) {
    const auto aspect = static_cast<VkImageAspectFlagBits>(left & (0 - left));
    for (uint32_t mip = range.baseMipLevel; mip < end(range.baseMipLevel, range.levelCount, info.mipLevels); ++mip) {
      for (uint32_t layer = first_layer; layer < end(first_layer, range.layerCount, info.arrayLayers); ++layer) {
        visit({aspect, mip, layer});
      }
    }
  }
}

std::vector<Subresource> Image::subresources(const VkImageSubresourceRange& range) const {
  std::vector<Subresource> result;
  for_each(range, [&](const Subresource& subresource) { result.push_back(subresource); });
  return result;
}

void Image::set_layout(const VkImageSubresourceRange& range, VkImageLayout layout) {
  for_each(range, [&](const Subresource& subresource) { layouts[index_of(subresource)] = layout; });
}

void Image::set_discarded(const VkImageSubresourceRange& range, bool value) {
  // Any later dispatch may have written a storage image, so it never counts as discarded.
  if ((info.usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0) return;
  for_each(range, [&](const Subresource& subresource) { discarded[index_of(subresource)] = value; });
}

void Image::set_owner(const VkImageSubresourceRange& range, uint32_t family) {
  owners.resize(layouts.size(), VK_QUEUE_FAMILY_IGNORED);
  for_each(range, [&](const Subresource& subresource) { owners[index_of(subresource)] = family; });
  const auto meet = [](uint64_t first, uint64_t count, uint64_t other, uint64_t other_count) {
    return first < other + other_count && other < first + count;
  };
  std::erase_if(releases, [&](const Release& release) {
    const VkImageSubresourceRange& released = release.range;
    return (range.aspectMask & released.aspectMask) != 0 &&
           meet(range.baseMipLevel, range.levelCount, released.baseMipLevel, released.levelCount) &&
           meet(range.baseArrayLayer, range.layerCount, released.baseArrayLayer, released.layerCount);
  });
}

VkExtent3D Image::extent_of(const Subresource& subresource) const {
  const image::AspectLayout texels = image::aspect_layout(info.format, subresource.aspect);
  const auto side = [&](uint32_t length) { return std::max(length >> subresource.mip, 1U); };
  return {side(info.extent.width / texels.width_divisor), side(info.extent.height / texels.height_divisor),
          side(info.extent.depth)};
}

bool Image::contains(const ImageBox& box) const {
  if (!has(box.subresource) || box.sample >= static_cast<uint32_t>(info.samples)) return false;
  const auto fits = [](int64_t offset, int64_t length, int64_t limit) {
    return offset >= 0 && length > 0 && offset + length <= limit;
  };
  const VkExtent3D limit = extent_of(box.subresource);
  return fits(box.offset.x, box.extent.width, limit.width) && fits(box.offset.y, box.extent.height, limit.height) &&
         fits(box.offset.z, box.extent.depth, limit.depth);
}

uint64_t Image::size_of(const ImageBox& box) const {
  const image::AspectLayout texels = image::aspect_layout(info.format, box.subresource.aspect);
  return divide_up(box.extent.width, texels.block.width) * divide_up(box.extent.height, texels.block.height) *
         divide_up(box.extent.depth, texels.block.depth) * texels.block_bytes;
}

std::vector<ImageBox> Image::split(const ImageBox& box, uint64_t most_bytes) const {
  const VkExtent3D block = image::aspect_layout(info.format, box.subresource.aspect).block;
  const uint64_t row_bytes = size_of({box.subresource, 0, {}, {box.extent.width, 1, 1}});
  const uint64_t slice_bytes = size_of({box.subresource, 0, {}, {box.extent.width, box.extent.height, 1}});
  if (slice_bytes == 0) return {};
  const uint64_t rows = std::max<uint64_t>(most_bytes / row_bytes, 1) * block.height;
  const uint64_t slices = std::max<uint64_t>(most_bytes / slice_bytes, 1) * block.depth;

  std::vector<ImageBox> pieces;
  for (uint64_t z = 0; z < box.extent.depth; z += slices) {
    for (uint64_t y = 0; y < box.extent.height; y += rows) {
      ImageBox& piece = pieces.emplace_back(box);
      piece.offset.y += static_cast<int32_t>(y);
      piece.offset.z += static_cast<int32_t>(z);
      piece.extent.height = std::min(rows, box.extent.height - y);
      piece.extent.depth = std::min(slices, box.extent.depth - z);
    }
  }
  return pieces;
}

bool made_alike(const VkImageCreateInfo& a, const VkImageCreateInfo& b) {
  const auto key = [](const VkImageCreateInfo& i) {
    return std::tie(i.flags, i.imageType, i.format, i.extent.width, i.extent.height, i.extent.depth, i.mipLevels,
                    i.arrayLayers, i.samples, i.tiling, i.usage);
  };
  return key(a) == key(b);
}

bool has_texels(VkImageLayout layout) {
  return layout != VK_IMAGE_LAYOUT_UNDEFINED && layout != VK_IMAGE_LAYOUT_PREINITIALIZED;
}

VkImageSubresourceRange range_of(const VkImageSubresourceLayers& layers) {
  return {layers.aspectMask, layers.mipLevel, 1, layers.baseArrayLayer, layers.layerCount};
}

VkImageSubresourceRange range_of(const Subresource& subresource) {
  return {static_cast<VkImageAspectFlags>(subresource.aspect), subresource.mip, 1, subresource.layer, 1};
}

}  // namespace gpuwhy::vulkan
