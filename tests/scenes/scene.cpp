#include "scene.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "flat_frag.spv.h"
#include "rect_vert.spv.h"

namespace scenes {

Vec4 floats(Rgba color) {
  const auto unit = [](uint32_t byte) { return static_cast<float>(std::min(byte, 255U)) / 255; };
  return {unit(color.r), unit(color.g), unit(color.b), unit(color.a)};
}

VkClearValue clear_to(Rgba color) {
  const auto [r, g, b, a] = floats(color);
  return {.color = {.float32 = {r, g, b, a}}};
}

void draw(VkCommandBuffer cmd, const Pipeline& pipeline, const Rect& rect) {
  push(cmd, pipeline.layout, rect);
  vkCmdDraw(cmd, rect_vertices, 1, 0, 0);
}

Pipeline rect_pipeline(Gpu& gpu, PipelineDesc desc) {
  if (!desc.vertex) desc.vertex = make_shader(gpu, "rect.vert", rect_vert);
  if (!desc.fragment) desc.fragment = make_shader(gpu, "flat.frag", flat_frag);
  if (!desc.layout) desc.layout = make_layout(gpu);
  return make_pipeline(gpu, desc);
}

Image make_target(Gpu& gpu, const std::string& name, VkImageUsageFlags further_usage) {
  constexpr VkImageUsageFlags usage =
      VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  return make_image(gpu, {.name = name, .extent = {side, side, 1}, .usage = usage | further_usage});
}

void clear(VkCommandBuffer cmd, const Image& image, Rgba color, VkImageLayout after) {
  const VkClearColorValue value = clear_to(color).color;
  const VkImageSubresourceRange range = image.whole();
  transition(cmd, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  vkCmdClearColorImage(cmd, image.handle, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, &value, 1, &range);
  transition(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, after);
}

void expect(const std::string& what, uint32_t actual, uint32_t expected, uint32_t tolerance) {
  if (std::max(actual, expected) - std::min(actual, expected) <= tolerance) return;
  std::fprintf(stderr, "%s is %u, but should be %u\n", what.c_str(), actual, expected);
  std::fflush(stdout);
  std::_Exit(1);
}

void expect_pixels(Gpu& gpu, const Image& image, VkImageLayout layout, const std::vector<Pixel>& pixels,
                   uint32_t tolerance) {
  const std::vector<uint32_t> texels = read_image(gpu, image, layout);
  for (const auto& [x, y, color] : pixels) {
    std::array expected = {color.r, color.g, color.b, color.a};
    if (image.desc.format == VK_FORMAT_B8G8R8A8_UNORM) std::swap(expected[0], expected[2]);
    for (uint32_t i = 0; i < expected.size(); ++i) {
      expect(
          "byte " + std::to_string(i) + " of " + image.desc.name + " at " + std::to_string(x) + "," + std::to_string(y),
          texels[y * image.size().width + x] >> 8 * i & 0xff, std::min(expected[i], 255U), tolerance);
    }
  }
}

}  // namespace scenes
