// One render pass of two subpasses. The second reads the first's target as an input attachment, and is the first to
// use "Lit", whose clear therefore happens there.
//
//   target   marker          area                  colour
//   Albedo   (the clear)     all                   1, 2, 3+f
//   Albedo   Fill/First      top half              100+f, 50, 0
//   Albedo   Fill/Second     top left, 16 by 16    0, 60, 110+f
//   Lit      (the clear)     all                   40, 40+f, 40
//   Lit      Light/Swap      left half             Albedo with red and blue swapped
//   Lit      Light/Overlay   bottom quarter        200, 200, f
#include "scene.h"

#include "swap_frag.spv.h"

namespace scenes {
namespace {

VkRenderPass make_two_subpasses(Gpu& gpu, const Image& albedo, const Image& lit) {
  const std::array attachments = {
      Attachment{.image = &albedo, .after = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}.describe(),
      Attachment{.image = &lit, .after = showable}.describe()};
  const VkAttachmentReference write_albedo{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkAttachmentReference read_albedo{0, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
  const VkAttachmentReference write_lit{1, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const std::vector<VkSubpassDescription> both = {{.colorAttachmentCount = 1, .pColorAttachments = &write_albedo},
                                                  {.inputAttachmentCount = 1,
                                                   .pInputAttachments = &read_albedo,
                                                   .colorAttachmentCount = 1,
                                                   .pColorAttachments = &write_lit}};
  const VkSubpassDependency between{
      .srcSubpass = 0,
      .dstSubpass = 1,
      .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .dstStageMask = VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .srcAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_INPUT_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
      .dependencyFlags = VK_DEPENDENCY_BY_REGION_BIT};
  const std::array dependencies = {external_dependency(VK_SUBPASS_EXTERNAL, 0),
                                   external_dependency(VK_SUBPASS_EXTERNAL, 1), between,
                                   external_dependency(1, VK_SUBPASS_EXTERNAL)};
  return gpu.create(vkCreateRenderPass, vkDestroyRenderPass,
                    {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                     .attachmentCount = count(attachments),
                     .pAttachments = attachments.data(),
                     .subpassCount = count(both),
                     .pSubpasses = both.data(),
                     .dependencyCount = count(dependencies),
                     .pDependencies = dependencies.data()});
}

}  // namespace

void subpasses(const Options& options) {
  Gpu gpu({.program = "subpasses", .present = true});
  Window window(gpu, size);
  const Image albedo = make_target(gpu, "Albedo", VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT);
  const Image lit = make_target(gpu, "Lit");
  const Pass pass = make_pass(gpu, make_two_subpasses(gpu, albedo, lit), {&albedo, &lit});
  const Set set = make_set(gpu, "Albedo set", {input(albedo)});
  const Pipeline fill = rect_pipeline(gpu, {.name = "Fill", .render_pass = pass.render_pass});
  const Pipeline swap = rect_pipeline(gpu, {.name = "Swap",
                                            .layout = make_layout(gpu, {set.layout}),
                                            .fragment = make_shader(gpu, "swap.frag", swap_frag),
                                            .render_pass = pass.render_pass,
                                            .subpass = 1});
  const Pipeline overlay = rect_pipeline(gpu, {.name = "Overlay", .render_pass = pass.render_pass, .subpass = 1});
  VkCommandBuffer cmd = gpu.command_buffer("Frame");

  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    Gpu::begin(cmd);
    gpu.marked(cmd, "Deferred", [&] {
      pass.begin(cmd, {clear_to({1, 2, 3 + f}), clear_to({40, 40 + f, 40})});
      gpu.marked(cmd, "Fill", [&] {
        fill.bind(cmd);
        gpu.marked(cmd, "First", [&] { draw(cmd, fill, {.area = {.height = 32}, .color = floats({100 + f, 50, 0})}); });
        gpu.marked(cmd, "Second",
                   [&] { draw(cmd, fill, {.area = {0, 0, 16, 16}, .color = floats({0, 60, 110 + f})}); });
      });
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      gpu.marked(cmd, "Light", [&] {
        swap.bind(cmd, set);
        gpu.marked(cmd, "Swap", [&] { draw(cmd, swap, {.area = {.width = 32}}); });
        overlay.bind(cmd);
        gpu.marked(cmd, "Overlay",
                   [&] { draw(cmd, overlay, {.area = {.y = 48, .height = 16}, .color = floats({200, 200, f})}); });
      });
      vkCmdEndRenderPass(cmd);
    });
    Gpu::end(cmd);
    gpu.submit({cmd});
    window.show(lit);
  }

  const uint32_t f = options.frames - 1;
  expect_pixels(gpu, lit, showable,
                {{8, 8, {110 + f, 60, 0}},
                 {24, 8, {0, 50, 100 + f}},
                 {8, 40, {3 + f, 2, 1}},
                 {40, 8, {40, 40 + f, 40}},
                 {8, 56, {200, 200, f}}});
}

}  // namespace scenes
