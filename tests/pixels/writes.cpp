// Writes that reach a pixel through a view, or from a shader's store.
//
// "Array" is UNORM, with two mips of three layers, and is cleared to 5, 5, 5. Layers draws through an sRGB view of
// mip 1 and of layers 1 and 2. Its instance i goes to the view's layer i, in linear 0.8, 0.2i, 0: stored 231, 124i, 0.
//
// "Target" is cleared to 5, 5, 5, and then:
//
//   Store    stores 51, 102, 153 to the top left 4 by 4
//   Again    stores the same there
//   Corner   and to the top left pixel alone
//   Copy     copies 4 by 4 from 8,8 of Array's mip 1 and layer 2 to 16,0
//   Mirror   blits the same to 32,0, twice as large and from right to left
#include "stack.h"

#include "layered_vert.spv.h"
#include "store_comp.spv.h"

namespace pixels {
namespace {

constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;

Image make_array(Gpu& gpu) {
  Image array{.desc = {.name = "Array", .extent = {2 * side, 2 * side, 1}, .mips = 2, .layers = 3}};
  array.handle = gpu.named(gpu.create(vkCreateImage, vkDestroyImage,
                                      {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                       .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                                       .imageType = VK_IMAGE_TYPE_2D,
                                       .format = target_format,
                                       .extent = array.desc.extent,
                                       .mipLevels = array.desc.mips,
                                       .arrayLayers = array.desc.layers,
                                       .samples = VK_SAMPLE_COUNT_1_BIT,
                                       .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                                VK_IMAGE_USAGE_TRANSFER_DST_BIT}),
                           array.desc.name);
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, array.handle, &needs);
  check(vkBindImageMemory(gpu.device, array.handle, allocate(gpu, needs, Memory::device), 0));
  return array;
}

Pass make_layered_pass(Gpu& gpu, const Image& array) {
  const Image seen{.desc = {.format = VK_FORMAT_R8G8B8A8_SRGB}};
  VkImageView view = gpu.create(vkCreateImageView, vkDestroyImageView,
                                {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                 .image = array.handle,
                                 .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                 .format = seen.desc.format,
                                 .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 1, 2}});
  VkRenderPass pass = make_render_pass(gpu, "Layers", {kept(seen, general)});
  return {pass,
          gpu.create(vkCreateFramebuffer, vkDestroyFramebuffer,
                     {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &view, side, side, 2}),
          size};
}

}  // namespace

void writes(const Options& options) {
  Gpu gpu = open_gpu("writes", {.version = VK_API_VERSION_1_2, .features = {FEATURE_1_2(shaderOutputLayer)}});
  const Image array = make_array(gpu);
  const Pass pass = make_layered_pass(gpu, array);
  Painter painter(gpu, pass.render_pass, make_layout(gpu));
  const Image target = make_target(gpu, "Target", VK_IMAGE_USAGE_STORAGE_BIT);
  const Set set = make_set(gpu, "Canvas", {storage(target)});
  const Pipeline store =
      make_compute_pipeline(gpu, "Store", make_layout(gpu, {set.layout}), make_shader(gpu, "store.comp", store_comp));

  const std::vector<Pixel> expected{{1, 1, {51, 102, 153}}, {17, 1, {231, 124, 0}}, {33, 1, {231, 124, 0}}};
  play(gpu, options, target, expected, [&](VkCommandBuffer cmd) {
    clear(cmd, array, background, general);
    pass.begin(cmd);
    painter.draw(cmd, "Layers", {.vertex = layered_vert}, {.area = cell(9), .color = {0.8F, 0, 0, 1}}, 1, 2);
    vkCmdEndRenderPass(cmd);

    clear(cmd, target, background, general);
    const auto step = [&](const char* marker, const auto& record) {
      gpu.marked(cmd, marker, record);
      barrier(cmd);
    };
    store.bind(cmd, set);
    step("Store", [&] { vkCmdDispatch(cmd, 4, 4, 1); });
    step("Again", [&] { vkCmdDispatch(cmd, 4, 4, 1); });
    step("Corner", [&] { vkCmdDispatch(cmd, 1, 1, 1); });
    const VkImageSubresourceLayers from{VK_IMAGE_ASPECT_COLOR_BIT, 1, 2, 1};
    const VkImageSubresourceLayers to{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageCopy copy{from, {8, 8, 0}, to, {16, 0, 0}, {4, 4, 1}};
    step("Copy", [&] { vkCmdCopyImage(cmd, array.handle, general, target.handle, general, 1, &copy); });
    const VkImageBlit blit{from, {{8, 8, 0}, {12, 12, 1}}, to, {{40, 0, 0}, {32, 8, 1}}};
    step("Mirror",
         [&] { vkCmdBlitImage(cmd, array.handle, general, target.handle, general, 1, &blit, VK_FILTER_NEAREST); });
    transition(cmd, target, general, showable);
  });
}

}  // namespace pixels
