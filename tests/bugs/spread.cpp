// A NaN that is made in the first pass, and shows three passes later.
//
//   Normals/Floor    "Normals" becomes 0, 1, 0
//   Normals/Hidden   would write a NaN at 8..15, 40..47, but fails the depth test
//   Normals/Dent     writes a NaN at 8..15, 16..23; in the sound variant, 0, 0, 1
//   Normals/Rock     writes 0.6, 0, 0.8 at 24..39, 24..39
//   Light            a dispatch: "Lit" at 63-x,y becomes half of Normals at x,y
//   Blur             "Blurred" becomes the mean of 3 by 3 texels of Lit
//   Haze             clears "Haze" to white
//   Tonemap/Map      "Shown", of 8 bits, becomes (Blurred + 0.04 Haze) times "Tint", which is white and never changes
//   Tonemap/Glint    adds 0, 0, 16 at 0..31, 24..39
//   Tonemap/Badge    adds 200, 0, 0 at 0..7, 0..7
#include <map>

#include "bugs.h"

#include "blur_frag.spv.h"
#include "light_comp.spv.h"
#include "normals_frag.spv.h"
#include "normals_hlsl.spv.h"
#include "normals_non_semantic.spv.h"
#include "normals_stripped.spv.h"
#include "tonemap_frag.spv.h"

namespace bugs {

void spread(uint32_t frames, const std::string& variant) {
  const std::map<std::string, std::span<const uint32_t>> variants{{"glsl", normals_frag},
                                                                  {"non_semantic", normals_non_semantic},
                                                                  {"stripped", normals_stripped},
                                                                  {"hlsl", normals_hlsl},
                                                                  {"sound", normals_frag}};
  if (!variants.contains(variant)) die("there is no variant " + variant);
  const bool sound = variant == "sound";
  Gpu gpu = features::open_gpu("spread", {});
  const auto floats_image = [&](const std::string& name, VkImageUsageFlags usage) {
    return make_image(gpu, {.name = name,
                            .format = VK_FORMAT_R16G16B16A16_SFLOAT,
                            .extent = {side, side, 1},
                            .usage = usage | VK_IMAGE_USAGE_SAMPLED_BIT});
  };
  const Image normals = floats_image("Normals", VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
  const Image lit = floats_image("Lit", VK_IMAGE_USAGE_STORAGE_BIT);
  const Image blurred = floats_image("Blurred", VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
  const Image depth = make_image(gpu, {.name = "Depth",
                                       .format = VK_FORMAT_D32_SFLOAT,
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  const Image haze = make_target(gpu, "Haze", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Image tint = make_target(gpu, "Tint", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Image shown = make_target(gpu, "Shown");
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, tint, {255, 255, 255}, readable); });

  constexpr VkAttachmentLoadOp any = VK_ATTACHMENT_LOAD_OP_DONT_CARE;
  const Pass first =
      make_pass(gpu, "Normals", {{.image = &normals, .load = any, .after = readable}, {.image = &depth}});
  const Pass blur_pass = make_pass(gpu, "Blur", {{.image = &blurred, .load = any, .after = readable}});
  const Pass last = make_pass(gpu, "Tonemap", {{.image = &shown, .load = any, .after = showable}});

  VkSampler linear = make_sampler(gpu, VK_FILTER_LINEAR);
  VkSampler nearest = make_sampler(gpu, VK_FILTER_NEAREST);
  const Set light_set = make_set(gpu, "Light set", {sampled(normals, nearest), storage(lit)});
  const Set blur_set = make_set(gpu, "Blur set", {sampled(lit, nearest)});
  const Set tonemap_set =
      make_set(gpu, "Tonemap set", {sampled(haze, linear), sampled(blurred, nearest), sampled(tint, linear)});
  const Pipeline bend = rect_pipeline(gpu, {.name = "Normals",
                                            .fragment = make_shader(gpu, "normals", variants.at(variant)),
                                            .render_pass = first.render_pass,
                                            .depth_test = VK_COMPARE_OP_LESS,
                                            .depth_write = true});
  const Pipeline light = make_compute_pipeline(gpu, "Light", make_layout(gpu, {light_set.layout}),
                                               make_shader(gpu, "light.comp", light_comp));
  const Pipeline blur = rect_pipeline(gpu, {.name = "Blur",
                                            .layout = make_layout(gpu, {blur_set.layout}),
                                            .fragment = make_shader(gpu, "blur.frag", blur_frag),
                                            .render_pass = blur_pass.render_pass});
  const Pipeline tonemap = rect_pipeline(gpu, {.name = "Tonemap",
                                               .layout = make_layout(gpu, {tonemap_set.layout}),
                                               .fragment = make_shader(gpu, "tonemap.frag", tonemap_frag),
                                               .render_pass = last.render_pass});
  const Pipeline add = rect_pipeline(gpu, {.name = "Add", .render_pass = last.render_pass, .additive = true});

  show_frames(gpu, frames, shown, [&](VkCommandBuffer cmd) {
    const auto rect = [&](const char* name, const Pipeline& pipeline, const Rect& one) {
      gpu.marked(cmd, name, [&] { draw(cmd, pipeline, one); });
    };
    gpu.marked(cmd, "Normals", [&] {
      first.begin(cmd, {{}, {.depthStencil = {1, 0}}});
      bend.bind(cmd);
      rect("Floor", bend, {{}, {0, 1, 0, 1}, 0.5F});
      rect("Hidden", bend, {{8, 40, 8, 8}, {0, 0, 0, 1}, 0.75F});
      rect("Dent", bend, {{8, 16, 8, 8}, {0, 0, sound ? 1.0F : 0.0F, 1}, 0.25F});
      rect("Rock", bend, {{24, 24, 16, 16}, {1.5F, 0, 2, 1}, 0.25F});
      vkCmdEndRenderPass(cmd);
    });
    barrier(cmd);
    gpu.marked(cmd, "Light", [&] {
      transition(cmd, lit, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
      light.bind(cmd, light_set);
      vkCmdDispatch(cmd, side / 16, side / 8, 1);
      transition(cmd, lit, VK_IMAGE_LAYOUT_GENERAL, readable);
    });
    gpu.marked(cmd, "Blur", [&] {
      blur_pass.begin(cmd);
      blur.bind(cmd, blur_set);
      draw(cmd, blur, {});
      vkCmdEndRenderPass(cmd);
    });
    gpu.marked(cmd, "Haze", [&] { clear(cmd, haze, {255, 255, 255}, readable); });
    gpu.marked(cmd, "Tonemap", [&] {
      last.begin(cmd);
      tonemap.bind(cmd, tonemap_set);
      rect("Map", tonemap, {});
      add.bind(cmd);
      rect("Glint", add, {{0, 24, 32, 16}, floats({0, 0, 16})});
      rect("Badge", add, {{0, 0, 8, 8}, floats({200, 0, 0})});
      vkCmdEndRenderPass(cmd);
    });
  });
  expect_pixels(gpu, shown, showable, {{40, 5, {10, 138, 10}}, {28, 30, {87, 10, 128}}, {3, 3, {210, 138, 10}}}, 1);
  if (sound) expect_pixels(gpu, shown, showable, {{52, 20, {10, 10, 138}}}, 1);
}

}  // namespace bugs
