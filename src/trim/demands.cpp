#include "trim/demands.h"

#include "probe/draw_setup.h"

namespace gpuwhy::trim {

VkRect2D around(const VkRect2D& a, const VkRect2D& b) {
  if (a.extent.width == 0 || b.extent.width == 0) return a.extent.width == 0 ? b : a;
  const VkOffset2D start{std::min(a.offset.x, b.offset.x), std::min(a.offset.y, b.offset.y)};
  return {start,
          {std::max(a.offset.x + a.extent.width, b.offset.x + b.extent.width) - start.x,
           std::max(a.offset.y + a.extent.height, b.offset.y + b.extent.height) - start.y}};
}

bool holds(const VkRect2D& outer, const VkRect2D& inner) {
  const VkExtent2D shared = probe::intersection(outer, inner).extent;
  return shared.width == inner.extent.width && shared.height == inner.extent.height;
}

void Area::add(const Area& other) {
  if (other.empty()) return;
  const bool stays_exact = (empty() || is_exact()) && other.is_exact();
  box = around(box, other.box);
  pixels.insert(other.pixels.begin(), other.pixels.end());
  if (!stays_exact || pixels.size() > most_pixels) pixels.clear();
}

Area Area::within(const VkRect2D& rectangle) const {
  if (!is_exact()) return {probe::intersection(box, rectangle)};
  Area inside;
  for (const Pixel& pixel : pixels) {
    if (probe::contains(rectangle, {pixel.first, pixel.second})) inside.add(of(pixel));
  }
  return inside;
}

void Area::remove(const Area& other) {
  if (!is_exact()) {
    if (!other.is_exact() && holds(other.box, box)) box = {};
    return;
  }
  std::erase_if(pixels, [&](const Pixel& pixel) {
    return other.is_exact() ? other.pixels.contains(pixel) : probe::contains(other.box, {pixel.first, pixel.second});
  });
  if (pixels.empty()) box = {};
}

replay::PictureRequest Plane::at(std::optional<Pixel> pixel) const {
  return {.image = image, .subresource = subresource, .slice = slice, .pixel = pixel.transform([](Pixel one) {
            return VkOffset2D{one.first, one.second};
          })};
}

}  // namespace gpuwhy::trim
