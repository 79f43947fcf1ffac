#include "compare/witness.h"

#include "image/picture.h"

namespace gpuwhy::compare {
namespace {

image::AspectLayout layout_of(const Region& region) {
  if (region.is_buffer()) return {.block_bytes = 4};
  return image::aspect_layout(static_cast<VkFormat>(region.format), static_cast<VkImageAspectFlagBits>(region.aspect));
}

Json value_of(const Region& region, ByteView element) {
  if (region.is_buffer()) {
    uint32_t word = 0;
    std::memcpy(&word, element.data(), element.size());
    return {{"u32", word}, {"f32", json_number(std::bit_cast<float>(word))}};
  }
  const image::Picture one{static_cast<VkFormat>(region.format), static_cast<VkImageAspectFlagBits>(region.aspect), 1,
                           1, Bytes(element.begin(), element.end())};
  Json numbers;
  // A compressed block has no one value.
  if (const Result<image::Texel> texel = image::texel_at(one, 0, 0)) {
    for (const double number : *texel) numbers.push_back(json_number(number));
  }
  return numbers;
}

}  // namespace

Mask differing(const Region& region, ByteView a, ByteView b, const Mask* within) {
  const size_t step = layout_of(region).block_bytes;
  const size_t size = std::min(a.size(), b.size());
  Mask mask(divide_up(size, step));
  // Most of it is equal.
  constexpr size_t together = 64;
  for (size_t first = 0; first < mask.size(); first += together) {
    if (std::memcmp(&a[first * step], &b[first * step], std::min(together * step, size - first * step)) == 0) continue;
    for (size_t index = first; index < std::min(first + together, mask.size()); ++index) {
      const size_t at = index * step;
      if (within == nullptr || (index < within->size() && (*within)[index] != 0))
        mask[index] = std::memcmp(&a[at], &b[at], std::min(step, size - at)) != 0 ? 1 : 0;
    }
  }
  return mask;
}

bool any(const Mask& mask) {
  return !mask.empty() && std::memchr(mask.data(), 1, mask.size()) != nullptr;
}

Result<Json> witness_of(Sides sides, const Both<Region>& regions, Both<ByteView> bytes, const Mask& mask) {
  const Region& region = regions[0];
  const image::AspectLayout layout = layout_of(region);
  const auto count = std::ranges::count(mask, 1);
  size_t index = 0;
  for (int64_t left = (count - 1) / 2; mask[index] == 0 || left > 0; ++index) left -= mask[index];

  Json json{{"count", count}};
  if (region.is_buffer()) {
    json["offset"] = region.offset + index * layout.block_bytes;
  } else {
    const uint64_t across = divide_up(region.extent[0], layout.block.width);
    const uint64_t down = divide_up(region.extent[1], layout.block.height);
    json["pixel"] = {region.corner[0] + index % across * layout.block.width,
                     region.corner[1] + index / across % down * layout.block.height};
    json["aspect"] = region.aspect == VK_IMAGE_ASPECT_DEPTH_BIT     ? "depth"
                     : region.aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? "stencil"
                                                                    : "color";
    if (region.samples > 1) json["sample"] = index / across / down;
  }
  for (const size_t side : both_sides) {
    const Region& own = regions[side];
    Json& about = json[side_names[side]];
    about["resource"] = TRY(sides[side]->reference_to(own.resource));
    const uint64_t slice = own.extent[2] > 1 ? index / (mask.size() / own.extent[2]) : 0;
    if (!own.is_buffer()) about.update({{"mip", own.mip}, {"layer", own.layer + slice}});
    const ByteView rest = bytes[side].subspan(index * layout.block_bytes);
    about["value"] = value_of(own, rest.first(std::min<size_t>(rest.size(), layout.block_bytes)));
  }
  return json;
}

std::string shape_of(const Region& region) {
  if (region.is_buffer()) return std::format("{} bytes", region.size);
  return std::format("{}x{}{} {}{}", region.extent[0], region.extent[1],
                     region.extent[2] > 1 ? std::format("x{}", region.extent[2]) : "",
                     image::format_name(static_cast<VkFormat>(region.format)),
                     region.samples > 1 ? std::format(", {} samples", region.samples) : "");
}

}  // namespace gpuwhy::compare
