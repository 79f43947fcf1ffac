#include "tally.h"

namespace scenes {

Tally::Tally(Gpu& gpu)
    : picture(make_target(gpu, "Picture")),
      gpu_(gpu),
      tally_(make_buffer(gpu, "Tally", 4, VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT)),
      pass_(make_pass(gpu, "Tally pass", {{.image = &picture, .after = showable}})),
      pipeline_(rect_pipeline(gpu, {.name = "Flat", .render_pass = pass_.render_pass})),
      cmd_(gpu.command_buffer("Step")) {}

void Tally::record(VkCommandBuffer cmd, uint32_t n) const {
  vkCmdFillBuffer(cmd, tally_.handle, 0, VK_WHOLE_SIZE, n);
  pass_.begin(cmd, {clear_to({})});
  pipeline_.bind(cmd);
  draw(cmd, pipeline_, {.color = floats({n, 50, 0})});
  vkCmdEndRenderPass(cmd);
  barrier(cmd);
}

void Tally::step(uint32_t n, const std::string& marker, VkSubmitInfo rest) {
  Gpu::begin(cmd_);
  gpu_.marked(cmd_, marker, [&] { record(cmd_, n); });
  Gpu::end(cmd_);
  gpu_.submit({cmd_}, rest);
  gpu_.wait();
}

void Tally::expect_step(uint32_t n) {
  expect("the tally", read_buffer(gpu_, tally_)[0], n);
  expect_pixels(gpu_, picture, showable, {{1, 1, {n, 50, 0}}});
}

}  // namespace scenes
