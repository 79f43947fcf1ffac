#pragma once

#include <functional>

#include "vulkan/state/object.h"

namespace gpuwhy::vulkan {

struct Subresource {
  VkImageAspectFlagBits aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  uint32_t mip = 0;
  uint32_t layer = 0;

  auto operator<=>(const Subresource&) const = default;
};

// Texels of one sample of one subresource. Their bytes are tightly packed, as a copy to a buffer leaves them.
struct ImageBox {
  Subresource subresource;
  uint32_t sample = 0;
  VkOffset3D offset{};
  VkExtent3D extent{};
};

// Where a linear image keeps a subresource in its memory, on the device that was captured.
struct LinearLayout {
  Subresource subresource;
  VkSubresourceLayout layout;
};

// The first half of a transfer between queue families.
struct Release {
  VkImageSubresourceRange range;
  VkImageLayout old_layout;
  VkImageLayout new_layout;
  uint32_t from;
  uint32_t to;
};

struct Image : Resource {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_IMAGE;
  // Far above any device's limits, and low enough that damaged input cannot exhaust memory.
  static constexpr uint32_t most_mips = 17;
  static constexpr uint32_t most_layers = 16384;
  static constexpr uint32_t longest_side = 65536;

  void describe_with(const VkImageCreateInfo& create_info);

  [[nodiscard]] bool has(const Subresource& subresource) const;
  [[nodiscard]] size_t index_of(const Subresource& subresource) const;
  [[nodiscard]] VkImageSubresourceRange whole() const { return {aspects, 0, info.mipLevels, 0, info.arrayLayers}; }
  // Visits what `range` names of this image. The colour aspect stands for all planes.
  void for_each(const VkImageSubresourceRange& range, const std::function<void(const Subresource&)>& visit) const;
  [[nodiscard]] std::vector<Subresource> subresources(const VkImageSubresourceRange& range) const;

  [[nodiscard]] VkImageLayout layout(const Subresource& subresource) const { return layouts[index_of(subresource)]; }
  void set_layout(const VkImageSubresourceRange& range, VkImageLayout layout);
  void set_discarded(const VkImageSubresourceRange& range, bool value);

  // That family now owns these subresources, and a release of them is over.
  void set_owner(const VkImageSubresourceRange& range, uint32_t family);

  [[nodiscard]] bool is_tiled() const { return info.tiling != VK_IMAGE_TILING_LINEAR; }
  [[nodiscard]] ByteRange in_memory() const { return {memory_offset, memory_offset + footprint}; }
  [[nodiscard]] VkExtent3D extent_of(const Subresource& subresource) const;
  [[nodiscard]] bool contains(const ImageBox& box) const;
  [[nodiscard]] uint64_t size_of(const ImageBox& box) const;
  // Cuts a box into whole slices or whole rows of about `most_bytes` each.
  [[nodiscard]] std::vector<ImageBox> split(const ImageBox& box, uint64_t most_bytes) const;

  VkImageCreateInfo info{};  // without its pointers
  VkImageAspectFlags aspects = 0;
  std::vector<VkImageLayout> layouts;  // by index_of
  std::vector<bool> discarded;         // likewise: the program has let the contents become undefined
  std::vector<LinearLayout> linear_layouts;
  ObjectId swapchain{};
  uint64_t footprint = 0;  // in its memory on the device that was captured; 0 if not known
  bool displaced = false;  // an alias has taken its memory since it was last used
  // Only the layer follows these two, and only for an exclusive image.
  std::vector<uint32_t> owners;   // queue families by index_of, or empty before the first use
  std::vector<Release> releases;  // that have yet to be acquired
};

struct ImageView : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_IMAGE_VIEW;
  ObjectId image{};
  VkFormat format{};
  VkImageSubresourceRange range{};
};

// Whether two such images at the same place would read the same texels from their bytes.
bool made_alike(const VkImageCreateInfo& a, const VkImageCreateInfo& b);
// Whether an image in this layout holds anything that a command can read.
bool has_texels(VkImageLayout layout);

VkImageSubresourceRange range_of(const VkImageSubresourceLayers& layers);
VkImageSubresourceRange range_of(const Subresource& subresource);

}  // namespace gpuwhy::vulkan
