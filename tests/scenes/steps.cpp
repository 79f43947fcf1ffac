// Overlapping rectangles in one render pass, straight into the swapchain, coloured from a mapped uniform buffer.
//
//   marker          square     colour            depth   stencil
//   (the clear)     all        10, 20, 30+f      1       0
//   Back            8 to 40    100+f, 0, 0       0.75    10+f
//   Middle          16 to 48   0, 100+f, 0       0.5     20+f
//   Near/Front      24 to 56   188, 0, 100+f     0.25    30+f
//   Near/Hidden     32 to 64   255, 255, f       0.625   40+f     shows only where Front and Middle are not
//
// These are under Queue/Frame/Opaque. Queue is a queue label; Frame opens in the first submit and closes in the
// second command buffer of the next. Depth and stencil are not stored. "Frame number" is filled with f.
#include <bit>

#include "scene.h"

#include "palette_frag.spv.h"

namespace scenes {
namespace {

// Front's red, 188/255 once rounded. No other stored bytes look like it, so a test can find it and corrupt it.
constexpr auto distinctive_red = std::bit_cast<float>(0x3f3cafe0U);

void write_palette(std::span<Vec4> palette, uint32_t f) {
  palette[0] = floats({100 + f, 0, 0});
  palette[1] = floats({0, 100 + f, 0});
  palette[2] = floats({0, 0, 100 + f});
  palette[2][0] = distinctive_red;
  palette[3] = floats({255, 255, f});
}

}  // namespace

void steps(const Options& options) {
  Gpu gpu({.program = "steps", .present = true});
  Window window(gpu, size);
  const auto insert_label = gpu.function<PFN_vkCmdInsertDebugUtilsLabelEXT>("vkCmdInsertDebugUtilsLabelEXT");
  const auto begin_queue_label = gpu.function<PFN_vkQueueBeginDebugUtilsLabelEXT>("vkQueueBeginDebugUtilsLabelEXT");
  const auto end_queue_label = gpu.function<PFN_vkQueueEndDebugUtilsLabelEXT>("vkQueueEndDebugUtilsLabelEXT");
  const VkDebugUtilsLabelEXT halfway{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = "Halfway"};
  const VkDebugUtilsLabelEXT queue_label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = "Queue"};

  const Image depth = make_image(gpu, {.name = "Depth",
                                       .format = depth_stencil_format(gpu),
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  VkRenderPass render_pass = make_render_pass(gpu, "Opaque pass",
                                              {{.image = &window.images.front(), .after = presentable},
                                               {.image = &depth, .store = VK_ATTACHMENT_STORE_OP_DONT_CARE}});
  std::vector<Pass> passes;
  for (const Image& image : window.images) passes.push_back(make_pass(gpu, render_pass, {&image, &depth}));

  const Buffer palette =
      make_buffer(gpu, "Palette", 4 * sizeof(Vec4), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  const Buffer frame_number = make_buffer(gpu, "Frame number", 16, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Set set = make_set(gpu, "Palette set", {uniform(palette)});
  const Pipeline pipeline = rect_pipeline(gpu, {.name = "Rectangles",
                                                .layout = make_layout(gpu, {set.layout}),
                                                .fragment = make_shader(gpu, "palette.frag", palette_frag),
                                                .render_pass = render_pass,
                                                .depth_test = VK_COMPARE_OP_LESS,
                                                .depth_write = true,
                                                .stencil_write = true});
  VkCommandBuffer opening = gpu.command_buffer("Opening");
  VkCommandBuffer cmd = gpu.command_buffer("Drawing");
  VkCommandBuffer closing = gpu.command_buffer("Closing");

  for (uint32_t f = 0; f < options.frames; ++f) {
    const uint32_t index = window.acquire();
    write_palette(palette.as<Vec4>(), f);
    begin_queue_label(gpu.queue, &queue_label);

    Gpu::begin(opening);
    gpu.begin_marker(opening, "Frame");
    gpu.marked(opening, "Prepare", [&] { vkCmdFillBuffer(opening, frame_number.handle, 0, VK_WHOLE_SIZE, f); });
    Gpu::end(opening);
    gpu.submit({opening});

    const auto square = [&](const char* name, uint32_t slot, float z) {
      gpu.marked(cmd, name, [&] {
        const uint32_t corner = 8 * (slot + 1);
        vkCmdSetStencilReference(cmd, VK_STENCIL_FACE_FRONT_AND_BACK, 10 * (slot + 1) + f);
        draw(cmd, pipeline, {.area = {corner, corner, 32, 32}, .depth = z, .slot = slot});
      });
    };
    Gpu::begin(cmd);
    gpu.marked(cmd, "Opaque", [&] {
      passes[index].begin(cmd, {clear_to({10, 20, 30 + f}), {.depthStencil = {1, 0}}});
      pipeline.bind(cmd, set);
      square("Back", 0, 0.75F);
      square("Middle", 1, 0.5F);
      insert_label(cmd, &halfway);
      gpu.marked(cmd, "Near", [&] {
        square("Front", 2, 0.25F);
        square("Hidden", 3, 0.625F);
      });
      vkCmdEndRenderPass(cmd);
    });
    Gpu::end(cmd);

    Gpu::begin(closing);
    gpu.marked(closing, "Finish", [&] { barrier(closing); });
    gpu.end_marker(closing);
    Gpu::end(closing);
    window.submit({cmd, closing});
    end_queue_label(gpu.queue);

    if (f + 1 == options.frames) {
      expect_pixels(gpu, window.images[index], presentable,
                    {{4, 4, {10, 20, 30 + f}},
                     {12, 12, {100 + f, 0, 0}},
                     {20, 20, {0, 100 + f, 0}},
                     {36, 36, {188, 0, 100 + f}},
                     {60, 60, {255, 255, f}}});
    }
    window.present();
  }
}

}  // namespace scenes
