#pragma once

// The texels that later events are known to read, at one moment of a walk back through a capture.

#include "trim/selection.h"

namespace gpuwhy::trim {

using Pixel = std::pair<int32_t, int32_t>;  // x, y

// Pixels one by one or, when they are too many, all of a rectangle.
struct Area {
  static constexpr size_t most_pixels = 4096;

  static Area of(Pixel pixel) { return {{{pixel.first, pixel.second}, {1, 1}}, {pixel}}; }

  [[nodiscard]] bool is_exact() const { return !pixels.empty(); }
  [[nodiscard]] bool empty() const { return box.extent.width == 0 || box.extent.height == 0; }
  void add(const Area& other);
  [[nodiscard]] Area within(const VkRect2D& rectangle) const;
  // A rectangle stays as it is, unless it is wholly covered.
  void remove(const Area& other);

  VkRect2D box{};  // around them all; removing does not shrink it
  std::set<Pixel> pixels;
};

VkRect2D around(const VkRect2D& a, const VkRect2D& b);
bool holds(const VkRect2D& outer, const VkRect2D& inner);

// One slice of an image.
struct Plane {
  static Plane of(const replay::PictureRequest& request) { return {request.image, request.subresource, request.slice}; }
  [[nodiscard]] replay::PictureRequest at(std::optional<Pixel> pixel = std::nullopt) const;
  auto operator<=>(const Plane&) const = default;

  ObjectId image{};
  vulkan::Subresource subresource;
  uint32_t slice = 0;
};

struct Demand {
  Area area;
  EventId reader{};  // the earliest so far; 0 for the pixel that was asked about
};

}  // namespace gpuwhy::trim
