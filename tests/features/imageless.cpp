// One imageless framebuffer, used twice in each frame. First "Other" is cleared to 1, 2, f, and the draw Half paints
// its left half 200, f, 0. Then, through a view that lives within the frame, Target gets these:
//
//   First    10+f, 0, 0
//   Second   20+f, 0, 0
//   Other    1, 2, f      from the right half of Other
#include "viewer.h"

#include "texture_frag.spv.h"

namespace features {

void imageless(const Options& options) {
  Stage stage("imageless", {.features = {FEATURE_1_2(imagelessFramebuffer)}}, VK_IMAGE_USAGE_SAMPLED_BIT);
  Gpu& gpu = stage.gpu;
  const Image other = make_target(gpu, "Other", VK_IMAGE_USAGE_SAMPLED_BIT);
  VkRenderPass render_pass = make_render_pass(gpu, "Pass", {{.image = &other, .after = readable}});
  const VkFramebufferAttachmentImageInfo shape{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENT_IMAGE_INFO,
                                               .usage = other.desc.usage,
                                               .width = side,
                                               .height = side,
                                               .layerCount = 1,
                                               .viewFormatCount = 1,
                                               .pViewFormats = &target_format};
  const VkFramebufferAttachmentsCreateInfo shapes{VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO, nullptr, 1,
                                                  &shape};
  VkFramebuffer framebuffer = gpu.create(vkCreateFramebuffer, vkDestroyFramebuffer,
                                         {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                          .pNext = &shapes,
                                          .flags = VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT,
                                          .renderPass = render_pass,
                                          .attachmentCount = 1,
                                          .width = side,
                                          .height = side,
                                          .layers = 1});
  const Pipeline flat = rect_pipeline(gpu, {.name = "Flat", .render_pass = render_pass});
  const Set set = make_set(gpu, "Other set", {sampled(other, make_sampler(gpu, VK_FILTER_NEAREST))});
  const Viewer viewer{rect_pipeline(gpu, {.name = "View",
                                          .layout = make_layout(gpu, {set.layout}),
                                          .fragment = make_shader(gpu, "texture.frag", texture_frag),
                                          .render_pass = render_pass}),
                      set};

  VkCommandBuffer cmd = stage.cmd;
  const auto pass = [&](VkImageView view, Rgba background, const Stage::Action& draws) {
    const VkRenderPassAttachmentBeginInfo views{VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO, nullptr, 1, &view};
    const VkClearValue value = clear_to(background);
    const VkRenderPassBeginInfo info{
        VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, &views, render_pass, framebuffer, {.extent = size}, 1, &value};
    const VkSubpassBeginInfo begin{.sType = VK_STRUCTURE_TYPE_SUBPASS_BEGIN_INFO};
    const VkSubpassEndInfo end{.sType = VK_STRUCTURE_TYPE_SUBPASS_END_INFO};
    vkCmdBeginRenderPass2(cmd, &info, &begin);
    set_viewport(cmd, size);
    flat.bind(cmd);
    draws();
    vkCmdEndRenderPass2(cmd, &end);
  };
  stage.play(options, [&](uint32_t f) {
    pass(other.view, {1, 2, f},
         [&] { gpu.marked(cmd, "Half", [&] { draw(cmd, flat, {{.width = side / 2}, floats({200, f, 0})}); }); });
    VkImageView fresh = make_view(gpu, stage.target);
    stage.move_target(readable);  // as the pass will leave it
    pass(fresh, stage.background(), [&] {
      stage.step("First", {10 + f}, [&] { stage.fill(flat, {10 + f}); });
      stage.step("Second", {20 + f}, [&] { stage.fill(flat, {20 + f}); });
      viewer.step(stage, "Other", {1, 2, f});
    });
    stage.flush();
    gpu.destroy(fresh);
  });
}

}  // namespace features
