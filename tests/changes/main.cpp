// A still scene, to which each word of the command line makes one change. Every frame is the same:
//
//   Levels    a dispatch sets the first four floats of "Levels" to 1
//   Shadow    three passes that look alike, and each draw another pixel into an image that nothing reads
//   Scene     clears to 10,10,10; "Tiles" are 16 squares of 8 pixels in the top 16 rows; "Sign" covers 16,32 to 47,63
//             with the 2 by 2 texture "Paint", times a tint and a level
//   Scribble  draws one pixel into an image that nothing reads
//   Post      copies the scene into "Final", which it does not load
//
// As in real programs, what nothing reads differs from run to run: a uniform, the end of "Levels", most of "Scribbles".
#include <unistd.h>

#include <algorithm>
#include <set>

#include "scene.h"

#include "carry_frag.spv.h"
#include "edited_frag.spv.h"
#include "level_comp.spv.h"
#include "sign_frag.spv.h"
#include "sign_vert.spv.h"

namespace scenes {
namespace {

constexpr VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr uint32_t tiles = 16;

struct Material {
  Vec4 tint;
  uint32_t spare;
};

Image make_paint(Gpu& gpu, const std::array<uint32_t, 4>& texels) {
  const Buffer staging =
      upload_buffer(gpu, "Texels", std::as_bytes(std::span(texels)), VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  Image paint = make_image(
      gpu,
      {.name = "Paint", .extent = {2, 2, 1}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  gpu.run([&](VkCommandBuffer cmd) {
    const VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {2, 2, 1}};
    transition(cmd, paint, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    vkCmdCopyBufferToImage(cmd, staging.handle, paint.handle, VK_IMAGE_LAYOUT_GENERAL, 1, &all);
    transition(cmd, paint, VK_IMAGE_LAYOUT_GENERAL, readable);
  });
  return paint;
}

void run_changes(const std::set<std::string>& words) {
  const auto has = [&](const char* word) { return words.contains(word); };
  const auto garbage = static_cast<uint32_t>(getpid());
  Gpu gpu({.program = "changes", .present = true});
  // Another run's ids, and its threads' order of draws.
  for (int extra = 0; has("shuffled") && extra < 7; ++extra) make_target(gpu, "Unused");
  Window window(gpu, size);

  const Image scene = make_target(gpu, "Scene", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Image shadow = make_target(gpu, "Shadow");
  const Image scribbles = make_target(gpu, "Scribbles", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Image final = make_target(gpu, "Final");
  const Image paint = make_paint(gpu, {0xffffffff, 0xff8080ff, has("texture") ? 0xff000000 : 0xff80ff80, 0xffff8080});
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, scribbles, {garbage % 256, garbage / 256 % 256, 0}, readable); });
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, scene, {0, 0, 0}, readable); });

  const Buffer material =
      make_buffer(gpu, "Material", sizeof(Material), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  material.as<Material>()[0] = {{1, has("uniform") ? 0.25F : 1, 1, 1}, has("tidy") ? 0 : garbage};
  const Buffer levels = make_buffer(gpu, "Levels", 32, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  std::ranges::fill(levels.as<float>(), has("tidy") ? 0 : static_cast<float>(garbage));
  const float right = has("vertex") ? 0.25F : 0.5F;
  const std::array<float, 18> corners{-0.5, 0, 0, 0.5, 0, 0, -0.5, 1, 0, -0.5, 1, 0, 0.5, 0, 0, right, 1, 0};
  const Buffer mesh = upload_buffer(gpu, "Mesh", std::as_bytes(std::span(corners)), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);

  const Pass scene_pass =
      make_pass(gpu, "Scene", {has("load") ? kept(scene, readable) : Attachment{.image = &scene, .after = readable}});
  const Pass scribble_pass = make_pass(gpu, "Scribble", {kept(scribbles, readable)});
  const Pass shadow_pass = make_pass(
      gpu, "Shadow",
      {{.image = &shadow, .store = has("discard") ? VK_ATTACHMENT_STORE_OP_DONT_CARE : VK_ATTACHMENT_STORE_OP_STORE}});
  const Pass glow_pass = make_pass(gpu, "Glow", {kept(scene, readable)});
  const Pass post_pass =
      make_pass(gpu, "Post", {{.image = &final, .load = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .after = showable}});
  const Pass overlay_pass = make_pass(gpu, "Overlay", {kept(final, showable)});

  VkSampler sampler = make_sampler(gpu, has("sampler") ? VK_FILTER_LINEAR : VK_FILTER_NEAREST);
  const Set level_set = make_set(gpu, "Level set", {storage(levels)});
  const Set sign_set = make_set(gpu, "Sign set", {uniform(material), sampled(paint, sampler), storage(levels)});
  const Set post_set = make_set(gpu, "Post set", {sampled(scene, sampler)});
  const Pipeline level = make_compute_pipeline(gpu, "Level", make_layout(gpu, {level_set.layout}),
                                               make_shader(gpu, "level.comp", level_comp));
  const Pipeline flat = rect_pipeline(gpu, {.name = "Flat", .render_pass = scene_pass.render_pass});
  const Pipeline sign = make_pipeline(
      gpu,
      {.name = "Sign",
       .layout = make_layout(gpu, {sign_set.layout}),
       .vertex = make_shader(gpu, "sign.vert", sign_vert),
       .fragment = make_shader(gpu, "sign.frag", has("shader") ? std::span<const uint32_t>(edited_frag) : sign_frag),
       .render_pass = scene_pass.render_pass,
       .vertex_vec3s = 1,
       .additive = has("blend")});
  const Pipeline carry = rect_pipeline(gpu, {.name = "Carry",
                                             .layout = make_layout(gpu, {post_set.layout}),
                                             .fragment = make_shader(gpu, "carry.frag", carry_frag),
                                             .render_pass = post_pass.render_pass});

  VkCommandBuffer cmd = gpu.command_buffer("Frame");
  const auto dot_pass = [&](const char* name, const Pass& pass, Area area) {
    gpu.marked(cmd, name, [&] {
      pass.begin(cmd, {clear_to({0, 0, 0})});
      flat.bind(cmd);
      draw(cmd, flat, {.area = area, .color = floats({255, 255, 0})});
      vkCmdEndRenderPass(cmd);
    });
  };
  const auto draw_tiles = [&] {
    flat.bind(cmd);
    for (uint32_t turn = 0; turn < tiles; ++turn) {
      const uint32_t tile = has("shuffled") ? turn * 7 % tiles : turn;
      if ((tile == 5 && has("missing")) || (tile == 2 && has("culled"))) continue;
      const uint32_t blue = tile == 11 && has("push") ? 255 : 0;
      const uint32_t hidden = tile == 2 ? side : 0;
      draw(cmd, flat, {.area = {tile % 8 * 8 + hidden, tile / 8 * 8, 8, 8}, .color = floats({15 * tile, 100, blue})});
    }
  };
  const auto draw_badge = [&] {
    flat.bind(cmd);
    draw(cmd, flat, {.area = {20, 40, 4, 4}, .color = floats({0, 0, 200})});
  };
  for (int frame = 0; frame < 4; ++frame) {
    window.acquire();
    Gpu::begin(cmd);
    gpu.marked(cmd, "Levels", [&] {
      level.bind(cmd, level_set);
      push(cmd, level.layout, has("level") ? 0.5F : 1.0F);
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    barrier(cmd);
    if (has("early")) dot_pass("Scribble", scribble_pass, {0, 0, 1, 1});
    for (uint32_t light = 0; light < 3; ++light) {
      if (light != 0 || !has("unlit")) dot_pass("Shadow", shadow_pass, {light, 0, 1, 1});
    }
    gpu.marked(cmd, "Scene", [&] {
      scene_pass.begin(cmd, {clear_to({10, 10, has("clear") ? 51U : 10U})});
      gpu.marked(cmd, "Tiles", draw_tiles);
      if (has("under")) gpu.marked(cmd, "Badge", draw_badge);
      gpu.marked(cmd, "Sign", [&] {
        const VkDeviceSize start = 0;
        sign.bind(cmd, sign_set);
        vkCmdBindVertexBuffers(cmd, 0, 1, &mesh.handle, &start);
        vkCmdDraw(cmd, has("count") ? 3 : 6, 1, 0, 0);
      });
      if (has("over")) gpu.marked(cmd, "Badge", draw_badge);
      vkCmdEndRenderPass(cmd);
    });
    if (has("glow")) dot_pass("Glow", glow_pass, {0, 20, 3, 2});
    if (!has("early")) dot_pass("Scribble", scribble_pass, {0, 0, 1, 1});
    gpu.marked(cmd, "Post", [&] {
      post_pass.begin(cmd);
      carry.bind(cmd, post_set);
      draw(cmd, carry, {.color = {has("post") ? 0.2F : 0, 0, 0, 0}});
      vkCmdEndRenderPass(cmd);
    });
    if (has("overlay")) dot_pass("Overlay", overlay_pass, {60, 20, 2, 2});
    Gpu::end(cmd);
    gpu.submit({cmd});
    window.show(final);
  }
  gpu.wait();
}

}  // namespace
}  // namespace scenes

int main(int count, char** words) {
  scenes::run_changes({words + 1, words + count});
}
