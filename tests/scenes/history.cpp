// Two targets that load what earlier frames left in them.
//
// "Accumulator" starts black. Accumulate/Red adds 2 to red everywhere, and Accumulate/Green adds f to green in the
// left half, so after frame f the left half is 2(f+1), f(f+1)/2, 0.
//
// Each swapchain image is cleared to 0, 60, 120 on its first use only. Stripes/Stripe then draws column f in
// 200, f, 0, so an image carries one stripe for each frame that it has shown.
#include "scene.h"

namespace scenes {

void history(const Options& options) {
  Gpu gpu({.program = "history", .present = true});
  Window window(gpu, size);
  constexpr VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
  const Image accumulator = make_target(gpu, "Accumulator");
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, accumulator, {}, layout); });
  const Pass accumulate = make_pass(gpu, "Accumulate pass", {kept(accumulator, layout)});
  const Pipeline add = rect_pipeline(gpu, {.name = "Add", .render_pass = accumulate.render_pass, .additive = true});

  VkRenderPass stripes_pass = make_render_pass(gpu, "Stripes pass", {kept(window.images.front(), presentable)});
  const Pipeline paint = rect_pipeline(gpu, {.name = "Paint", .render_pass = stripes_pass});
  std::vector<Pass> stripes;
  for (const Image& image : window.images) stripes.push_back(make_pass(gpu, stripes_pass, {&image}));
  constexpr Rgba background{0, 60, 120};
  std::vector<std::vector<Pixel>> first_rows(window.images.size());
  VkCommandBuffer cmd = gpu.command_buffer("Frame");

  for (uint32_t f = 0; f < options.frames; ++f) {
    const uint32_t index = window.acquire();
    std::vector<Pixel>& first_row = first_rows[index];
    Gpu::begin(cmd);
    gpu.marked(cmd, "Accumulate", [&] {
      accumulate.begin(cmd);
      add.bind(cmd);
      gpu.marked(cmd, "Red", [&] { draw(cmd, add, {.color = floats({2, 0, 0})}); });
      gpu.marked(cmd, "Green", [&] { draw(cmd, add, {.area = {.width = side / 2}, .color = floats({0, f, 0})}); });
      vkCmdEndRenderPass(cmd);
    });
    if (first_row.empty()) {
      clear(cmd, window.images[index], background, presentable);
      for (uint32_t x = 0; x < side; ++x) first_row.push_back({x, 0, background});
    }
    Pixel& stripe = first_row[f % side];
    stripe.color = {200, f, 0};
    gpu.marked(cmd, "Stripes", [&] {
      stripes[index].begin(cmd);
      paint.bind(cmd);
      gpu.marked(cmd, "Stripe",
                 [&] { draw(cmd, paint, {.area = {.x = stripe.x, .width = 1}, .color = floats(stripe.color)}); });
      vkCmdEndRenderPass(cmd);
    });
    Gpu::end(cmd);
    window.submit({cmd});

    if (f + 1 == options.frames) {
      expect_pixels(gpu, accumulator, layout,
                    {{8, 8, {2 * (f + 1), f * (f + 1) / 2, 0}}, {40, 8, {2 * (f + 1), 0, 0}}});
      expect_pixels(gpu, window.images[index], presentable, first_row);
    }
    window.present();
  }
}

}  // namespace scenes
