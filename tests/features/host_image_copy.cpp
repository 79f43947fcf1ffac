// Images that the host fills, copies and reads with no command buffer. The frame has two submits, and the host works
// between them.
//
//   marker      colour         image
//   Before      1, 2, 3        "Lasting", filled before the first frame
//   Stale       99+f, 0, 9     "Changing", as the frame before left it
//   -- the second submit --
//   Rewritten   100+f, 0, 9    Changing, of which the host has rewritten a part, from rows with padding
//   Copied      0, 50+f, 0     "Copy", copied by the host from "Cleared", which the first submit cleared
//   Raw         0, 50+f, 0     "Raw", which received Cleared's bytes in the driver's own arrangement
//   Read        0, 50+f, 0     none: the host read Cleared and pushes its colour
#include "viewer.h"

#include "flat_frag.spv.h"

namespace features {
namespace {

constexpr VkImageLayout general_layout = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkImageSubresourceLayers color_layer{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
constexpr VkExtent3D extent{8, 8, 1};

Image make_host_image(Gpu& gpu, const std::string& name) {
  Image image = make_image(
      gpu, {.name = name,
            .extent = extent,
            .usage = VK_IMAGE_USAGE_HOST_TRANSFER_BIT | VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  const VkHostImageLayoutTransitionInfo change{VK_STRUCTURE_TYPE_HOST_IMAGE_LAYOUT_TRANSITION_INFO,
                                               nullptr,
                                               image.handle,
                                               VK_IMAGE_LAYOUT_UNDEFINED,
                                               general_layout,
                                               image.whole()};
  check(PROC(vkTransitionImageLayout)(gpu.device, 1, &change));
  return image;
}

void upload(const Gpu& gpu, const Image& image, VkMemoryToImageCopy region, VkHostImageCopyFlags flags = 0) {
  region.sType = VK_STRUCTURE_TYPE_MEMORY_TO_IMAGE_COPY;
  region.imageSubresource = color_layer;
  const VkCopyMemoryToImageInfo info{
      VK_STRUCTURE_TYPE_COPY_MEMORY_TO_IMAGE_INFO, nullptr, flags, image.handle, general_layout, 1, &region};
  check(PROC(vkCopyMemoryToImage)(gpu.device, &info));
}

std::vector<uint32_t> download(const Gpu& gpu, const Image& image, VkHostImageCopyFlags flags = 0) {
  VkSubresourceHostMemcpySize raw{.sType = VK_STRUCTURE_TYPE_SUBRESOURCE_HOST_MEMCPY_SIZE};
  VkSubresourceLayout2 layout{.sType = VK_STRUCTURE_TYPE_SUBRESOURCE_LAYOUT_2, .pNext = &raw};
  const VkImageSubresource2 first{.sType = VK_STRUCTURE_TYPE_IMAGE_SUBRESOURCE_2,
                                  .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT}};
  PROC(vkGetImageSubresourceLayout2)(gpu.device, image.handle, &first, &layout);
  std::vector<uint32_t> words(flags ? (raw.size + 3) / 4 : extent.width * extent.height);
  const VkImageToMemoryCopy region{.sType = VK_STRUCTURE_TYPE_IMAGE_TO_MEMORY_COPY,
                                   .pHostPointer = words.data(),
                                   .imageSubresource = color_layer,
                                   .imageExtent = extent};
  const VkCopyImageToMemoryInfo info{
      VK_STRUCTURE_TYPE_COPY_IMAGE_TO_MEMORY_INFO, nullptr, flags, image.handle, general_layout, 1, &region};
  check(PROC(vkCopyImageToMemory)(gpu.device, &info));
  return words;
}

void fill_on_host(const Gpu& gpu, const Image& image, Rgba color) {
  const std::vector texels(extent.width * extent.height, texel(color));
  upload(gpu, image, {.pHostPointer = texels.data(), .imageExtent = extent});
}

}  // namespace

void host_image_copy(const Options& options) {
  Stage stage("host_image_copy", {.version = VK_API_VERSION_1_4, .features = {FEATURE_1_4(hostImageCopy)}});
  Gpu& gpu = stage.gpu;
  const Image lasting = make_host_image(gpu, "Lasting");
  const Image changing = make_host_image(gpu, "Changing");
  const Image source = make_host_image(gpu, "Cleared");
  const Image copy = make_host_image(gpu, "Copy");
  const Image raw = make_host_image(gpu, "Raw");
  fill_on_host(gpu, lasting, {1, 2, 3});
  fill_on_host(gpu, changing, {99, 0, 9});
  const std::array viewers = {view_texture(stage, lasting, general_layout),
                              view_texture(stage, changing, general_layout), view_texture(stage, copy, general_layout),
                              view_texture(stage, raw, general_layout)};
  const Pipeline flat = stage.pipeline("Flat", flat_frag);

  stage.play(options, [&](uint32_t f) {
    clear(stage.cmd, source, {0, 50 + f, 0}, general_layout);
    stage.render([&] {
      viewers[0].step(stage, "Before", {1, 2, 3});
      viewers[1].step(stage, "Stale", {99 + f, 0, 9});
    });
    stage.flush();

    // Two rows of two from 4,4, so that the last word lands on the texel that is shown.
    const std::array<uint32_t, 5> padded{1, 2, 3, 4, texel({100 + f, 0, 9})};
    upload(gpu, changing,
           {.pHostPointer = padded.data(), .memoryRowLength = 3, .imageOffset = {4, 4, 0}, .imageExtent = {2, 2, 1}});
    const VkImageCopy2 region{VK_STRUCTURE_TYPE_IMAGE_COPY_2, nullptr, color_layer, {}, color_layer, {}, extent};
    const VkCopyImageToImageInfo info{VK_STRUCTURE_TYPE_COPY_IMAGE_TO_IMAGE_INFO,
                                      nullptr,
                                      0,
                                      source.handle,
                                      general_layout,
                                      copy.handle,
                                      general_layout,
                                      1,
                                      &region};
    check(PROC(vkCopyImageToImage)(gpu.device, &info));
    const std::vector<uint32_t> arranged = download(gpu, source, VK_HOST_IMAGE_COPY_MEMCPY);
    upload(gpu, raw, {.pHostPointer = arranged.data(), .imageExtent = extent}, VK_HOST_IMAGE_COPY_MEMCPY);
    const uint32_t green = download(gpu, source).back() >> 8 & 0xff;

    stage.render_more([&] {
      viewers[1].step(stage, "Rewritten", {100 + f, 0, 9});
      viewers[2].step(stage, "Copied", {0, 50 + f, 0});
      viewers[3].step(stage, "Raw", {0, 50 + f, 0});
      stage.step("Read", {0, 50 + f, 0}, [&] {
        flat.bind(stage.cmd);
        stage.fill(flat, {0, green, 0});
      });
    });
  });
}

}  // namespace features
