// Passes that are hard to end early and take up again.
#include <cstring>

#include "stage.h"

#include "carry_frag.spv.h"
#include "early_frag.spv.h"
#include "palette_frag.spv.h"
#include "swap_frag.spv.h"

namespace traps {
namespace {

constexpr VkImageLayout drawable = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;

}  // namespace

// The second subpass resolves "Color 4x" into "Resolved", which the first still reads as the last frame left it. In the
// first, "Before" draws 1, 2, f in column 0, and "Read" copies column 1 of Resolved, which is 0, 3f, 0. In the second,
// "Add" adds 0, 3, 0 to that column. Target gets a copy of Resolved.
void resolve(uint32_t frames) {
  Stage stage(frames);
  constexpr VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_4_BIT;
  const Image color = make_image(stage, {.name = "Color 4x",
                                         .extent = {side, side, 1},
                                         .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                         .samples = samples});
  const Image resolved = make_target(stage, "Resolved", VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT);
  const VkAttachmentReference drawn{0, drawable};
  const VkAttachmentReference read{1, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
  const VkAttachmentReference written{1, drawable};
  VkRenderPass render_pass = make_subpasses(
      stage,
      {Attachment{.image = &color, .store = VK_ATTACHMENT_STORE_OP_DONT_CARE}.describe(),
       kept(resolved, showable).describe()},
      {{.inputAttachmentCount = 1, .pInputAttachments = &read, .colorAttachmentCount = 1, .pColorAttachments = &drawn},
       {.colorAttachmentCount = 1, .pColorAttachments = &drawn, .pResolveAttachments = &written}});
  const Pass pass = make_pass(stage, render_pass, {&color, &resolved});
  const Set set = make_set(stage, "Input", {input(resolved)});
  const Pipeline flat = stage.pipeline({.render_pass = render_pass, .samples = samples});
  const Pipeline reading = stage.pipeline({.layout = make_layout(stage, {set.layout}),
                                           .fragment = make_shader(stage, "swap.frag", swap_frag),
                                           .render_pass = render_pass,
                                           .samples = samples});
  const Pipeline adding =
      stage.pipeline({.render_pass = render_pass, .subpass = 1, .samples = samples, .additive = true});
  stage.step([&](VkCommandBuffer cmd) { clear(cmd, resolved, {}, showable); });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      pass.begin(cmd, {clear_to({})});
      stage.paint(cmd, "Before", flat, {columns(0), floats({1, 2, f})});
      reading.bind(cmd, set);
      stage.paint(cmd, "Read", reading, {columns(1)});
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      stage.paint(cmd, "Add", adding, {columns(1), floats({0, 3, 0})});
      vkCmdEndRenderPass(cmd);
      stage.copy_to_target(cmd, resolved, showable);
    });
  });
  stage.expect_columns({{1, 2, stage.last}, {0, 3 * frames, 0}});
}

// The depth of "Depth" is 0.2 from before the frames, read-only, never stored, and sampled while it is tested against.
// Its stencil is cleared and written. The pass covers only columns 0 to 3, which it clears to 0, 0, 7.
// "Near" passes, and draws 51, f, 0 and stencil f+1 in column 0; the red is the depth. "Far" fails in column 1.
// "Stencilled" adds 0, 0, 90 to column 0 alone of the three that it covers.
void read_only(uint32_t frames) {
  Stage stage(frames);
  constexpr VkImageLayout layout = VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL;
  const Image depth = make_image(stage, {.name = "Depth",
                                         .format = depth_stencil_format(stage),
                                         .extent = {side, side, 1},
                                         .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
                                                  VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  Image depth_alone = depth;
  depth_alone.view = stage.create(vkCreateImageView, vkDestroyImageView,
                                  {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = depth.handle,
                                   .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                   .format = depth.desc.format,
                                   .subresourceRange = {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1}});
  VkAttachmentDescription tested = kept(depth, layout).describe();
  tested.storeOp = VK_ATTACHMENT_STORE_OP_NONE;
  tested.stencilLoadOp = VK_ATTACHMENT_LOAD_OP_CLEAR;
  const VkAttachmentReference color_use{0, drawable};
  const VkAttachmentReference depth_use{1, layout};
  VkRenderPass render_pass = make_subpasses(
      stage, {Attachment{.image = &stage.target, .before = showable, .after = showable}.describe(), tested},
      {{.colorAttachmentCount = 1, .pColorAttachments = &color_use, .pDepthStencilAttachment = &depth_use}});
  Pass pass = make_pass(stage, render_pass, {&stage.target, &depth});
  pass.size.width = side / 2;
  const Set set = make_set(stage, "Depth set", {sampled(depth_alone, make_sampler(stage, VK_FILTER_NEAREST), layout)});
  const Pipeline sampling = stage.pipeline({.layout = make_layout(stage, {set.layout}),
                                            .fragment = make_shader(stage, "carry.frag", carry_frag),
                                            .render_pass = render_pass,
                                            .depth_test = VK_COMPARE_OP_LESS,
                                            .stencil_write = true});
  const Pipeline stencilled =
      stage.pipeline({.render_pass = render_pass, .stencil_test = VK_COMPARE_OP_EQUAL, .additive = true});
  stage.step([&](VkCommandBuffer cmd) {
    const VkClearDepthStencilValue value{0.2F, 0};
    const VkImageSubresourceRange range = depth.whole();
    transition(cmd, depth, VK_IMAGE_LAYOUT_UNDEFINED, writable);
    vkCmdClearDepthStencilImage(cmd, depth.handle, writable, &value, 1, &range);
    transition(cmd, depth, writable, layout);
  });
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      pass.begin(cmd, {clear_to({0, 0, 7}), {}});
      const VkViewport whole{.width = side, .height = side, .maxDepth = 1};
      vkCmdSetViewport(cmd, 0, 1, &whole);
      vkCmdSetStencilReference(cmd, VK_STENCIL_FACE_FRONT_AND_BACK, f + 1);
      sampling.bind(cmd, set);
      stage.paint(cmd, "Near", sampling, {columns(0), floats({0, f, 0}), 0.1F});
      stage.paint(cmd, "Far", sampling, {columns(1), floats({0, f, 0}), 0.5F});
      stage.paint(cmd, "Stencilled", stencilled, {columns(0, 3), floats({0, 0, 90})});
      vkCmdEndRenderPass(cmd);
    });
  });
  stage.expect_columns({{51, stage.last, 90}, {0, 0, 7}, {0, 0, 7}, {0, 0, 7}, {}});
}

// Draws that depend on the order in which state was set. Each adds to what is there, and each "... again" draws once
// more with nothing set in between.
//   Dynamic             column 0    30, f, 0          a dynamic scissor
//   Static, again       column 1    0, 20+f, 0 each   the pipeline's own scissor, which replaces that one
//   Offset, again       column 2    0, 0, 40+f each   set 0 at a dynamic offset, bound after an incompatible layout's
//   set 1
void rebind(uint32_t frames) {
  Stage stage(frames);
  const Pipeline scissored = stage.pipeline({.additive = true});
  const VkRect2D second_column{{8, 0}, {8, side}};
  RawPipeline raw(stage, {.layout = scissored.layout, .additive = true});
  raw.dynamic.dynamicStateCount = 1;
  raw.viewport.pScissors = &second_column;
  const Pipeline fixed = raw.create(stage);

  constexpr uint32_t offset = 256;  // the largest alignment that a device may ask for
  constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
  const Buffer colors =
      make_buffer(stage, "Colors", VkDeviceSize{2} * offset, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  std::memset(colors.mapping, 0, colors.size);
  const Set moving = make_set(stage, "Moving", {{.type = type, .buffer = {colors.handle, 0, 4 * sizeof(Vec4)}}});
  const Set stale = make_set(stage, "Stale", {storage(stage.result)});
  VkPipelineLayout incompatible = make_layout(stage, {stale.layout, stale.layout});
  const Pipeline palette = stage.pipeline({.layout = make_layout(stage, {moving.layout}),
                                           .fragment = make_shader(stage, "palette.frag", palette_frag),
                                           .additive = true});
  stage.play([&](uint32_t f) {
    colors.as<Vec4>()[offset / sizeof(Vec4)] = floats({0, 0, 40 + f});
    stage.render([&](VkCommandBuffer cmd) {
      const auto again = [&](const char* marker) {
        stage.marked(cmd, marker, [&] { vkCmdDraw(cmd, rect_vertices, 1, 0, 0); });
      };
      const VkRect2D first_column{{0, 0}, {8, side}};
      vkCmdSetScissor(cmd, 0, 1, &first_column);
      stage.paint(cmd, "Dynamic", scissored, {{}, floats({30, f, 0})});
      stage.paint(cmd, "Static", fixed, {{}, floats({0, 20 + f, 0})});
      again("Static again");
      palette.bind(cmd);
      set_viewport(cmd, size);
      vkCmdBindDescriptorSets(cmd, palette.bind_point, incompatible, 1, 1, &stale.handle, 0, nullptr);
      vkCmdBindDescriptorSets(cmd, palette.bind_point, palette.layout, 0, 1, &moving.handle, 1, &offset);
      stage.paint(cmd, "Offset", palette, {columns(2)});
      again("Offset again");
    });
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{30, f, 0}, {0, 2 * (20 + f), 0}, {0, 0, 2 * (40 + f)}, {}});
}

// A rendering has "Bystander", cleared to 9, 9, 9, as attachment 0 and Target as attachment 1, and sends the shader's
// only output to attachment 1. "First" draws 80, f, 0 in column 0, and "Second" draws 0, f, 80 in column 1.
void remap(uint32_t frames) {
  Stage stage(frames, {VK_KHR_DYNAMIC_RENDERING_LOCAL_READ_EXTENSION_NAME});
  const auto set_locations =
      stage.function<PFN_vkCmdSetRenderingAttachmentLocations>("vkCmdSetRenderingAttachmentLocationsKHR");
  const Image bystander = make_target(stage, "Bystander");
  const std::array numbers = {VK_ATTACHMENT_UNUSED, 0U};
  const VkRenderingAttachmentLocationInfo locations{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_LOCATION_INFO, nullptr, 2,
                                                    numbers.data()};
  const std::array formats = {bystander.desc.format, stage.target.desc.format};
  const VkPipelineRenderingCreateInfo rendering{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, &locations, 0, 2,
                                                formats.data()};
  RawPipeline raw(stage, {});
  raw.blend.attachmentCount = 2;
  raw.info.pNext = &rendering;
  raw.info.renderPass = nullptr;
  const Pipeline pipeline = raw.create(stage);
  const auto attach = [](const Image& image) {
    return VkRenderingAttachmentInfo{
        .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageView = image.view, .imageLayout = drawable};
  };
  const std::array attachments = {attach(bystander), attach(stage.target)};
  const VkRenderingInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                             .renderArea = {.extent = size},
                             .layerCount = 1,
                             .colorAttachmentCount = 2,
                             .pColorAttachments = attachments.data()};
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      clear(cmd, bystander, {9, 9, 9}, drawable);
      transition(cmd, stage.target, showable, drawable);
      vkCmdBeginRendering(cmd, &info);
      set_viewport(cmd, size);
      set_locations(cmd, &locations);
      stage.paint(cmd, "First", pipeline, {columns(0), floats({80, f, 0})});
      stage.paint(cmd, "Second", pipeline, {columns(1), floats({0, f, 80})});
      vkCmdEndRendering(cmd);
      transition(cmd, stage.target, drawable, showable);
    });
  });
  stage.expect_columns({{80, stage.last, 0}, {0, stage.last, 80}, {}});
  expect_pixels(stage, bystander, drawable, {{4, 0, {9, 9, 9}}});
}

// "Occluder" draws 100, 0, 0 and depth 0.25 in column 0. "Early" covers columns 0 and 1 at depth 0.5 with early tests,
// so only column 1 becomes 0, 100+f, 0 and Result[0] counts 512 more fragments each frame. "Bounded" covers columns 0
// to 2, but only column 0 is within its depth bounds and gains 0, 0, 100; without that feature it covers only that
// column.
void fragments(uint32_t frames) {
  Stage stage(frames);
  const Image depth = make_image(stage, {.name = "Depth",
                                         .format = VK_FORMAT_D16_UNORM,
                                         .extent = {side, side, 1},
                                         .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  const Pass pass = make_pass(stage, "Fragments pass", {kept(stage.target, showable), {.image = &depth}});
  const Set set = make_set(stage, "Result set", {storage(stage.result)});
  const Pipeline occluder = stage.pipeline({.render_pass = pass.render_pass, .depth_write = true});
  const Pipeline early = stage.pipeline({.layout = make_layout(stage, {set.layout}),
                                         .fragment = make_shader(stage, "early.frag", early_frag),
                                         .render_pass = pass.render_pass,
                                         .depth_test = VK_COMPARE_OP_LESS});
  VkPhysicalDeviceFeatures features;
  vkGetPhysicalDeviceFeatures(stage.physical, &features);
  RawPipeline raw(stage, {.render_pass = pass.render_pass, .additive = true});
  raw.depth.depthBoundsTestEnable = features.depthBounds;
  raw.depth.minDepthBounds = 0.2F;
  raw.depth.maxDepthBounds = 0.3F;
  const Pipeline bounded = raw.create(stage);
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      pass.begin(cmd, {{}, {.depthStencil = {1, 0}}});
      stage.paint(cmd, "Occluder", occluder, {columns(0), floats({100, 0, 0}), 0.25F});
      early.bind(cmd, set);
      stage.paint(cmd, "Early", early, {columns(0, 2), floats({0, 100 + f, 0}), 0.5F});
      stage.paint(cmd, "Bounded", bounded, {columns(0, features.depthBounds ? 3 : 1), floats({0, 0, 100})});
      vkCmdEndRenderPass(cmd);
    });
  });
  stage.expect_columns({{100, 0, 100}, {0, 100 + stage.last, 0}, {}});
  stage.expect_result({512 * frames});
}

// A bug: "Forgotten" is cleared to 77, 88, 99, and a pass then loads it from the layout UNDEFINED, which loses that
// colour on some devices. "Drawn" fills column 0 with f, 0, 200, and only that column is copied into Target.
void undefined(uint32_t frames) {
  Stage stage(frames);
  const Image forgotten = make_target(stage, "Forgotten");
  const Pass pass =
      make_pass(stage, "Careless pass", {{.image = &forgotten, .load = VK_ATTACHMENT_LOAD_OP_LOAD, .after = showable}});
  const Pipeline pipeline = stage.pipeline({.render_pass = pass.render_pass});
  Image first_column = forgotten;
  first_column.desc.extent.width = 8;
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      clear(cmd, forgotten, {77, 88, 99}, drawable);
      pass.begin(cmd);
      stage.paint(cmd, "Drawn", pipeline, {columns(0), floats({f, 0, 200})});
      vkCmdEndRenderPass(cmd);
      stage.copy_to_target(cmd, first_column, showable);
    });
  });
  stage.expect_columns({{stage.last, 0, 200}, {}});
}

}  // namespace traps
