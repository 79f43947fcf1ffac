// Four samples in "Samples", cleared to 5, 5, 5 with depth 0.5, and resolved into "Target". Sheet k is red 10(k+1)
// unless the table says otherwise.
//
//   n   marker        its sheets
//   0   No samples    one, with a pipeline mask of 0
//       Two samples   one, with a mask of samples 0 and 2
//   1   Shader mask   red 0 and red 6, which the shader also gives as its mask
//   2   Clear         one with alpha 0, and alpha to coverage
//       Opaque        likewise with alpha 1
//   3   Slope         one whose depth passes 0.5 in the middle of the cell's second column: samples 0 and 2 are nearer
//   4   Prepass       a slope that writes only depth
//       Equal         the same slope, tested for equality
//   5   Each          one, shaded for each sample s with green 40s
#include "stack.h"

#include "mask_frag.spv.h"
#include "sample_frag.spv.h"

namespace pixels {

void samples(const Options& options) {
  Gpu gpu = open_gpu("samples", {.version = VK_API_VERSION_1_2, .features = {FEATURE_1_0(sampleRateShading)}});
  const auto multisampled = [&](const char* name, VkFormat format, VkImageUsageFlags usage) {
    return make_image(
        gpu,
        {.name = name, .format = format, .extent = {side, side, 1}, .usage = usage, .samples = VK_SAMPLE_COUNT_4_BIT});
  };
  const Image color = multisampled("Samples", target_format, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
  const Image depth = multisampled("Depth", VK_FORMAT_D32_SFLOAT, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
  const Image target = make_target(gpu, "Target");
  const Pass pass =
      make_pass(gpu, "Cases",
                {{.image = &color},
                 {.image = &depth},
                 {.image = &target, .load = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .after = showable, .resolve = true}});
  Painter painter(gpu, pass.render_pass, make_layout(gpu), VK_SAMPLE_COUNT_4_BIT);

  const std::vector<Pixel> expected{{1, 1, {8, 3, 3}},  {9, 1, {6, 3, 3}},   {17, 1, {10, 0, 0}},
                                    {25, 1, {8, 3, 3}}, {33, 1, {10, 0, 0}}, {41, 1, {10, 60, 0}}};
  play(gpu, options, target, expected, [&](VkCommandBuffer cmd) {
    pass.begin(cmd, {clear_to(background), first_depth_stencil});
    painter.draw(cmd, "No samples", {.sample_mask = 0}, {.area = cell(0)});
    painter.draw(cmd, "Two samples", {.sample_mask = 0b101}, {.area = cell(0)});
    painter.draw(cmd, "Shader mask", {.fragment = mask_frag},
                 {.area = cell(1), .color = floats({0, 0, 0}), .red_step = 6 / 255.0F}, 2);
    painter.draw(cmd, "Clear", {.alpha_to_coverage = true}, {.area = cell(2), .color = floats({10, 0, 0, 0})});
    painter.draw(cmd, "Opaque", {.alpha_to_coverage = true}, {.area = cell(2)});
    painter.draw(cmd, "Slope", {}, {.area = cell(3), .depths = {0.425F}, .slope = 0.4F});
    const Stack slope{.area = cell(4), .depths = {0.123F}, .slope = 0.311F};
    painter.draw(cmd, "Prepass", {.blend = {}}, slope);
    painter.draw(cmd, "Equal", {.depth = VK_COMPARE_OP_EQUAL, .depth_write = false}, slope);
    painter.draw(cmd, "Each", {.fragment = sample_frag}, {.area = cell(5)});
    vkCmdEndRenderPass(cmd);
  });
}

}  // namespace pixels
