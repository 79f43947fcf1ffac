// Textures of many shapes and formats, uploaded before the first frame. The draw Sample reads one texel of each into
// a column of "Swatches", four pixels wide; swatches.frag says which texel.
//
//   Mips, Layers, Cube, Volume   10x+1, 10y+2, 60*mip + 10*(layer or z) + 3
//   Half                         1 + x/4, -2, 1024, 0.5
//   Integers                     0xf0000000 + 4y + x
//   Special                      x, y, 0, 1, but NaN, inf, -inf, 1.5 at 1,1
//   Srgb                         188, 0, 255 as stored, which is 128, 0, 255 when sampled
//   Blocks                       BC1: a red, a green, a blue and a white block, with a black texel at 1,0 of each
//   Linear                       as Mips, written through a mapping; each frame rewrites texel 1,2 as 150+f, 0, 0
#include <algorithm>
#include <bit>
#include <limits>

#include "scene.h"

#include "swatches_frag.spv.h"

namespace scenes {
namespace {

using Words = std::vector<uint32_t>;
// The words of one texel, or of one block of a compressed format. `slice` is the layer or z.
using Texel = Words (*)(uint32_t x, uint32_t y, uint32_t slice, uint32_t mip);

uint32_t pack(Rgba color) {
  return std::min(color.r, 255U) | color.g << 8 | color.b << 16 | color.a << 24;
}

Words position_texel(uint32_t x, uint32_t y, uint32_t slice, uint32_t mip) {
  return {pack({10 * x + 1, 10 * y + 2, 60 * mip + 10 * slice + 3})};
}

Words half_texel(uint32_t x, uint32_t /*y*/, uint32_t /*slice*/, uint32_t /*mip*/) {
  return {0xc000'3c00 + 0x100 * x, 0x3800'6400};
}

Words integer_texel(uint32_t x, uint32_t y, uint32_t /*slice*/, uint32_t /*mip*/) {
  return {0xf0000000 + 4 * y + x};
}

Words special_texel(uint32_t x, uint32_t y, uint32_t /*slice*/, uint32_t /*mip*/) {
  using Limits = std::numeric_limits<float>;
  Vec4 value = {static_cast<float>(x), static_cast<float>(y), 0, 1};
  if (x == 1 && y == 1) value = {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), 1.5F};
  const auto bits = std::bit_cast<std::array<uint32_t, 4>>(value);
  return {bits.begin(), bits.end()};
}

Words srgb_texel(uint32_t /*x*/, uint32_t /*y*/, uint32_t /*slice*/, uint32_t /*mip*/) {
  return {pack({188, 0, 255})};
}

// The first endpoint is the block's colour and the second is black; only the second texel selects the second.
Words bc1_block(uint32_t x, uint32_t y, uint32_t /*slice*/, uint32_t /*mip*/) {
  constexpr std::array<uint32_t, 4> rgb565 = {0xf800, 0x07e0, 0x001f, 0xffff};
  return {rgb565[2 * y + x], 0b0100};
}

Image upload(Gpu& gpu, ImageDesc desc, Texel texel, uint32_t block_side = 1) {
  desc.usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  const Image image = make_image(gpu, desc);
  Words words;
  std::vector<VkBufferImageCopy> regions;
  for (uint32_t mip = 0; mip < desc.mips; ++mip) {
    const VkExtent3D extent{desc.extent.width >> mip, desc.extent.height >> mip,
                            std::max(desc.extent.depth >> mip, 1U)};
    regions.push_back({.bufferOffset = words.size() * sizeof(uint32_t),
                       .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, 0, desc.layers},
                       .imageExtent = extent});
    for (uint32_t slice = 0; slice < desc.layers * extent.depth; ++slice)
      for (uint32_t y = 0; y < extent.height / block_side; ++y)
        for (uint32_t x = 0; x < extent.width / block_side; ++x)
          for (const uint32_t word : texel(x, y, slice, mip)) words.push_back(word);
  }
  const Buffer staging =
      make_buffer(gpu, "Staging", words.size() * sizeof(uint32_t), VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
  std::ranges::copy(words, staging.as<uint32_t>().begin());
  gpu.run([&](VkCommandBuffer cmd) {
    transition(cmd, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    vkCmdCopyBufferToImage(cmd, staging.handle, image.handle, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, count(regions),
                           regions.data());
    transition(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
  });
  destroy(gpu, staging);
  return image;
}

void write_mapped_texel(const Gpu& gpu, const Image& image, uint32_t x, uint32_t y, uint32_t word) {
  const VkImageSubresource first{.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT};
  VkSubresourceLayout layout;
  vkGetImageSubresourceLayout(gpu.device, image.handle, &first, &layout);
  static_cast<uint32_t*>(image.mapping)[(layout.offset + y * layout.rowPitch) / sizeof word + x] = word;
}

Image make_linear(Gpu& gpu) {
  const Image image = make_image(
      gpu, {.name = "Linear", .extent = {5, 4, 1}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT, .memory = Memory::mapped});
  for (uint32_t y = 0; y < image.size().height; ++y)
    for (uint32_t x = 0; x < image.size().width; ++x)
      write_mapped_texel(gpu, image, x, y, position_texel(x, y, 0, 0).front());
  gpu.run(
      [&](VkCommandBuffer cmd) { transition(cmd, image, VK_IMAGE_LAYOUT_PREINITIALIZED, VK_IMAGE_LAYOUT_GENERAL); });
  return image;
}

}  // namespace

void textures(const Options& options) {
  Gpu gpu({.program = "textures", .present = true});
  Window window(gpu, size);
  constexpr VkExtent3D small{4, 4, 1};
  constexpr VkExtent3D large{8, 8, 1};
  const std::vector uploaded = {
      upload(gpu, {.name = "Mips", .extent = large, .mips = 4}, position_texel),
      upload(gpu, {.name = "Layers", .extent = small, .view_type = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .mips = 2, .layers = 3},
             position_texel),
      upload(gpu, {.name = "Cube", .extent = small, .view_type = VK_IMAGE_VIEW_TYPE_CUBE, .layers = 6}, position_texel),
      upload(gpu, {.name = "Volume", .extent = {4, 4, 4}, .view_type = VK_IMAGE_VIEW_TYPE_3D, .mips = 2},
             position_texel),
      upload(gpu, {.name = "Half", .format = VK_FORMAT_R16G16B16A16_SFLOAT, .extent = small}, half_texel),
      upload(gpu, {.name = "Integers", .format = VK_FORMAT_R32_UINT, .extent = small}, integer_texel),
      upload(gpu, {.name = "Special", .format = VK_FORMAT_R32G32B32A32_SFLOAT, .extent = small}, special_texel),
      upload(gpu, {.name = "Srgb", .format = VK_FORMAT_R8G8B8A8_SRGB, .extent = small}, srgb_texel),
      upload(gpu, {.name = "Blocks", .format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK, .extent = large}, bc1_block, 4)};
  const Image linear = make_linear(gpu);

  VkSampler sampler = make_sampler(gpu, VK_FILTER_NEAREST);
  std::vector<Descriptor> descriptors;
  for (const Image& image : uploaded) descriptors.push_back(sampled(image, sampler));
  descriptors.push_back(sampled(linear, sampler, VK_IMAGE_LAYOUT_GENERAL));
  const Set set = make_set(gpu, "Textures", descriptors);
  const Image target = make_target(gpu, "Swatches");
  const Pass pass = make_pass(gpu, "Swatches pass", {{.image = &target, .after = showable}});
  const Pipeline pipeline = rect_pipeline(gpu, {.name = "Swatches pipeline",
                                                .layout = make_layout(gpu, {set.layout}),
                                                .fragment = make_shader(gpu, "swatches.frag", swatches_frag),
                                                .render_pass = pass.render_pass});
  VkCommandBuffer cmd = gpu.command_buffer("Frame");

  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    write_mapped_texel(gpu, linear, 1, 2, pack({150 + f, 0, 0}));
    Gpu::begin(cmd);
    gpu.marked(cmd, "Sample", [&] {
      pass.begin(cmd, {clear_to({})});
      pipeline.bind(cmd, set);
      draw(cmd, pipeline, {});
      vkCmdEndRenderPass(cmd);
    });
    Gpu::end(cmd);
    gpu.submit({cmd});
    window.show(target);
  }

  const uint32_t f = options.frames - 1;
  const std::vector<Rgba> columns = {{11, 2, 123},   {11, 12, 83}, {21, 22, 43},    {11, 22, 33},
                                     {150, 20, 128}, {240, 9, 0},  {255, 255, 255}, {128, 0, 255},
                                     {0, 255, 0},    {41, 32, 3},  {150 + f, 0, 0}};
  std::vector<Pixel> pixels;
  for (const Rgba color : columns) pixels.push_back({4 * count(pixels), 0, color});
  expect_pixels(gpu, target, showable, pixels);
}

}  // namespace scenes
