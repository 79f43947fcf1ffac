// Four-sample colour, depth and stencil, all kept from frame to frame, with the colour resolved into "Resolved".
//
// "Sample s" touches only sample s: it adds 4(s+1) to red, and writes depth (s+1)/8 + f/256 and stencil 16s+f+1.
// It covers everything in frame 0, and only the left half after that.
//
// So the right half keeps frame 0's depth and stencil, which two draws there turn into colour. "Depth probe" adds 4
// to the green of samples 2 and 3, and "Stencil probe" adds 4 to the blue of sample 1. Resolved after frame f:
// 10(f+1), 0, 0 on the left, and 10, 2(f+1), f+1 on the right.
#include <algorithm>

#include "scene.h"

namespace scenes {
namespace {

constexpr VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_4_BIT;
constexpr Area left{.width = side / 2};
constexpr Area right{.x = side / 2, .width = side / 2};

void expect_resolved(Gpu& gpu, const Image& resolved, uint32_t frames) {
  const auto gained = [&](uint32_t per_frame) { return std::min(per_frame * frames, 255U); };
  const uint32_t red = (gained(4) + gained(8) + gained(12) + gained(16)) / 4;
  // Until a sample saturates the mean is whole; after that its rounding is up to the device.
  const uint32_t tolerance = gained(16) == 255 ? 1 : 0;
  expect_pixels(gpu, resolved, showable, {{8, 8, {red, 0, 0}}, {40, 8, {10, gained(4) / 2, gained(4) / 4}}}, tolerance);
}

}  // namespace

void msaa(const Options& options) {
  Gpu gpu({.program = "msaa", .present = true});
  Window window(gpu, size);
  const Image color = make_image(gpu, {.name = "Color 4x",
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                       .samples = samples});
  const Image depth = make_image(gpu, {.name = "Depth 4x",
                                       .format = depth_stencil_format(gpu),
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                                       .samples = samples});
  const Image resolved = make_target(gpu, "Resolved");

  const Pass clearing = make_pass(gpu, "Clearing pass", {{.image = &color}, {.image = &depth}});
  gpu.run([&](VkCommandBuffer cmd) {
    clearing.begin(cmd, {clear_to({}), {.depthStencil = {1, 0}}});
    vkCmdEndRenderPass(cmd);
  });

  const Pass pass =
      make_pass(gpu, "Samples pass",
                {kept(color, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL),
                 kept(depth, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
                 {.image = &resolved, .load = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .after = showable, .resolve = true}});
  const auto adding = [&](PipelineDesc desc) {
    desc.render_pass = pass.render_pass;
    desc.samples = samples;
    desc.additive = true;
    return rect_pipeline(gpu, desc);
  };
  std::array<Pipeline, samples> one_sample;
  for (uint32_t s = 0; s < samples; ++s)
    one_sample[s] = adding({.sample_mask = 1U << s, .depth_write = true, .stencil_write = true});
  const Pipeline depth_probe = adding({.depth_test = VK_COMPARE_OP_LESS});
  const Pipeline stencil_probe = adding({.stencil_test = VK_COMPARE_OP_EQUAL});

  VkCommandBuffer cmd = gpu.command_buffer("Frame");
  const auto step = [&](const std::string& name, const Pipeline& pipeline, uint32_t stencil, const Rect& rect) {
    gpu.marked(cmd, name, [&] {
      pipeline.bind(cmd);
      vkCmdSetStencilReference(cmd, VK_STENCIL_FACE_FRONT_AND_BACK, stencil);
      draw(cmd, pipeline, rect);
    });
  };
  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    Gpu::begin(cmd);
    gpu.marked(cmd, "Samples", [&] {
      pass.begin(cmd);
      for (uint32_t s = 0; s < samples; ++s) {
        const float z = static_cast<float>(32 * (s + 1) + f % 128) / 256;
        step("Sample " + std::to_string(s), one_sample[s], 16 * s + f + 1,
             {.area = f == 0 ? Area{} : left, .color = floats({4 * (s + 1), 0, 0}), .depth = z});
      }
      step("Depth probe", depth_probe, 0, {.area = right, .color = floats({0, 4, 0}), .depth = 0.3F});
      step("Stencil probe", stencil_probe, 17, {.area = right, .color = floats({0, 0, 4})});
      vkCmdEndRenderPass(cmd);
    });
    Gpu::end(cmd);
    gpu.submit({cmd});
    window.show(resolved);
  }
  expect_resolved(gpu, resolved, options.frames);
}

}  // namespace scenes
