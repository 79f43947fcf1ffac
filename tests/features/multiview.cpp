// Two images of three layers, drawn with the view mask 0b101: "Dynamic eyes" by dynamic rendering, under the marker
// Dynamic, and "Pass eyes" by a render pass, under Pass. Layer 1 keeps 9, 9, 9 from before the first frame. In layer v:
//
//   (the clear)   all          1, 1, f
//   Top           top half     100+f, 0, 50v
//   Right         right half   0, 100+f, 50v, and 20 more red in the render pass
//
// An occlusion query around Top and Right takes a slot for each view; the slots of "Samples" add up to 8192 for each
// image. The steps Dynamic 0 to 2 and Pass 0 to 2 then show the right half of each layer.
#include "recipe.h"
#include "viewer.h"

#include "eye_frag.spv.h"
#include "rect_vert.spv.h"

namespace features {
namespace {

constexpr uint32_t view_mask = 0b101;

VkRenderPass make_multiview_pass(Gpu& gpu, const Image& image) {
  const VkAttachmentDescription attachment = Attachment{.image = &image, .before = drawable}.describe();
  const VkAttachmentReference color{0, drawable};
  const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &color};
  const VkRenderPassMultiviewCreateInfo views{
      .sType = VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, .subpassCount = 1, .pViewMasks = &view_mask};
  return gpu.create(vkCreateRenderPass, vkDestroyRenderPass,
                    {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                     .pNext = &views,
                     .attachmentCount = 1,
                     .pAttachments = &attachment,
                     .subpassCount = 1,
                     .pSubpasses = &subpass});
}

Viewer view_layer(Stage& stage, Image image, uint32_t layer) {
  image.view = stage.gpu.create(vkCreateImageView, vkDestroyImageView,
                                {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                 .image = image.handle,
                                 .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                 .format = image.desc.format,
                                 .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, layer, 1}});
  return view_texture(stage, image);
}

}  // namespace

void multiview(const Options& options) {
  Stage stage("multiview", {.features = {FEATURE_1_1(multiview), FEATURE_1_0(occlusionQueryPrecise)}});
  Gpu& gpu = stage.gpu;
  const std::array<std::string, 2> kinds{"Dynamic", "Pass"};
  std::vector<Image> eyes;
  std::vector<Viewer> viewers;
  for (const std::string& kind : kinds) {
    eyes.push_back(make_image(gpu, {.name = kind + " eyes",
                                    .extent = {side, side, 1},
                                    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                                             VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                    .view_type = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                    .layers = 3}));
    gpu.run([&](VkCommandBuffer cmd) { clear(cmd, eyes.back(), {9, 9, 9}, readable); });
    for (uint32_t layer = 0; layer < 3; ++layer) viewers.push_back(view_layer(stage, eyes.back(), layer));
  }
  const Pass pass = make_pass(gpu, make_multiview_pass(gpu, eyes[1]), {&eyes[1]});
  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, eye_frag)},
                .view_mask = view_mask};
  const Pipeline dynamic_eye = recipe.make(gpu, "Dynamic eye");
  recipe.render_pass = pass.render_pass;
  const Pipeline pass_eye = recipe.make(gpu, "Pass eye");
  const Buffer samples =
      make_buffer(gpu, "Samples", 4 * sizeof(uint32_t), VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
  VkQueryPool pool = gpu.create(
      vkCreateQueryPool, vkDestroyQueryPool,
      {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_OCCLUSION, .queryCount = 4});

  VkCommandBuffer cmd = stage.cmd;
  stage.play(options, [&](uint32_t f) {
    const auto draws = [&](const Pipeline& pipeline, uint32_t kind) {
      pipeline.bind(cmd);
      vkCmdBeginQuery(cmd, pool, 2 * kind, VK_QUERY_CONTROL_PRECISE_BIT);
      gpu.marked(cmd, "Top", [&] { draw(cmd, pipeline, {{.height = side / 2}, floats({100 + f})}); });
      gpu.marked(cmd, "Right",
                 [&] { draw(cmd, pipeline, {{.x = side / 2, .width = side / 2}, floats({20 * kind, 100 + f})}); });
      vkCmdEndQuery(cmd, pool, 2 * kind);
    };
    vkCmdResetQueryPool(cmd, pool, 0, 4);
    for (const Image& image : eyes) transition(cmd, image, readable, drawable);
    gpu.marked(cmd, kinds[0], [&] {
      render_into(
          cmd, {cleared(eyes[0].view, drawable, clear_to({1, 1, f}))}, [&] { draws(dynamic_eye, 0); }, nullptr,
          view_mask);
    });
    gpu.marked(cmd, kinds[1], [&] {
      pass.begin(cmd, {clear_to({1, 1, f})});
      draws(pass_eye, 1);
      vkCmdEndRenderPass(cmd);
    });
    for (const Image& image : eyes) transition(cmd, image, drawable, readable);
    vkCmdCopyQueryPoolResults(cmd, pool, 0, 4, samples.handle, 0, sizeof(uint32_t), VK_QUERY_RESULT_WAIT_BIT);
    barrier(cmd);
    stage.render([&] {
      for (uint32_t kind = 0; kind < 2; ++kind)
        for (uint32_t v = 0; v < 3; ++v)
          viewers[3 * kind + v].step(stage, kinds[kind] + " " + std::to_string(v),
                                     v == 1 ? Rgba{9, 9, 9} : Rgba{20 * kind, 100 + f, 50 * v});
    });
  });
  const auto counts = samples.as<uint32_t>();
  for (uint32_t kind = 0; kind < 2; ++kind)
    expect(kinds[kind] + "'s samples", counts[2 * kind] + counts[2 * kind + 1], 2 * side * side);
}

}  // namespace features
