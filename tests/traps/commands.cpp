// Command buffers that are reused or nested, and draws whose inputs or results only the GPU has.
#include "stage.h"

#include "add_comp.spv.h"
#include "column_vert.spv.h"
#include "draw_index_vert.spv.h"

namespace traps {

// One command buffer is recorded three times a frame, and "Take n" draws 40(n+1), f, 0 in column n. Another, recorded
// once, stands twice in one submit, and each "Again" adds 0, 0, 30 to column 0.
void rerecord(uint32_t frames) {
  Stage stage(frames);
  const Pipeline adding = stage.pipeline({.additive = true});
  const auto record = [&](VkCommandBuffer cmd, VkCommandBufferUsageFlags flags, const std::string& marker,
                          const Rect& rect) {
    Gpu::begin(cmd, flags);
    stage.pass.begin(cmd);
    stage.paint(cmd, marker, adding, rect);
    vkCmdEndRenderPass(cmd);
    Gpu::end(cmd);
  };
  VkCommandBuffer takes = stage.command_buffer("Takes");
  VkCommandBuffer again = stage.command_buffer("Again");
  record(again, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, "Again", {columns(0), floats({0, 0, 30})});
  stage.play([&](uint32_t f) {
    for (uint32_t n = 0; n < 3; ++n) {
      record(takes, 0, "Take " + std::to_string(n), {columns(n), floats({40 * (n + 1), f, 0})});
      stage.submit({takes});
      stage.wait();
    }
    stage.submit({again, again});
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{40, f, 60}, {80, f, 0}, {120, f, 0}});
}

// The first subpass of a render pass is made of secondaries: "Old", recorded once with no framebuffer named, adds
// 20, 0, 0 to column 0; "New" adds 0, 50+f, 0 to column 1 through a scissor of its own; Old runs again. The second
// subpass is inline, and "Inline" adds 0, 0, 70 to columns 0 to 2. After the pass, the secondary "Count" adds 3 to
// Result[0].
void secondaries(uint32_t frames) {
  Stage stage(frames);
  const VkAttachmentReference color{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &color};
  const Pass pass = make_pass(
      stage, make_subpasses(stage, {kept(stage.target, showable).describe()}, {subpass, subpass}), {&stage.target});
  const Pipeline first = stage.pipeline({.render_pass = pass.render_pass, .additive = true});
  const Pipeline second = stage.pipeline({.render_pass = pass.render_pass, .subpass = 1, .additive = true});
  const Set set = make_set(stage, "Result set", {storage(stage.result)});
  const Pipeline add =
      make_compute_pipeline(stage, "Add", make_layout(stage, {set.layout}), make_shader(stage, "add.comp", add_comp));

  constexpr VkCommandBufferLevel secondary = VK_COMMAND_BUFFER_LEVEL_SECONDARY;
  constexpr VkCommandBufferUsageFlags continues = VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
  VkCommandBufferInheritanceInfo inherited{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  VkCommandBuffer counting = stage.command_buffer("Count", secondary);
  Gpu::begin(counting, 0, &inherited);
  stage.marked(counting, "Count", [&] {
    add.bind(counting, set);
    push(counting, add.layout, std::array{3U, 1U});
    vkCmdDispatch(counting, 1, 1, 1);
  });
  Gpu::end(counting);

  inherited.renderPass = pass.render_pass;
  VkCommandBuffer old = stage.command_buffer("Old", secondary);
  Gpu::begin(old, continues | VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &inherited);
  set_viewport(old, size);
  stage.paint(old, "Old", first, {columns(0), floats({20, 0, 0})});
  Gpu::end(old);

  inherited.framebuffer = pass.framebuffer;
  VkCommandBuffer fresh = stage.command_buffer("New", secondary);
  stage.play([&](uint32_t f) {
    Gpu::begin(fresh, continues, &inherited);
    set_viewport(fresh, size);
    const VkRect2D scissor{{8, 0}, {8, side}};
    vkCmdSetScissor(fresh, 0, 1, &scissor);
    stage.paint(fresh, "New", first, {{}, floats({0, 50 + f, 0})});
    Gpu::end(fresh);
    stage.step([&](VkCommandBuffer cmd) {
      const VkRenderPassBeginInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                       .renderPass = pass.render_pass,
                                       .framebuffer = pass.framebuffer,
                                       .renderArea = {.extent = size}};
      const std::array parts = {old, fresh, old};
      vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
      vkCmdExecuteCommands(cmd, count(parts), parts.data());
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      set_viewport(cmd, size);
      stage.paint(cmd, "Inline", second, {columns(0, 3), floats({0, 0, 70})});
      vkCmdEndRenderPass(cmd);
      vkCmdExecuteCommands(cmd, 1, &counting);
    });
  });
  stage.expect_columns({{40, 0, 70}, {0, 50 + stage.last, 70}, {0, 0, 70}, {}});
  stage.expect_result({3 * frames});
}

// Draw n of a multi-draw has red 10(n+1). "Fixed" makes two draws from column 0, with green f. "Counted" makes f%3+1 of
// at most four from column 2, with blue f. The GPU writes "Arguments" and "Count" before the pass and zeroes them
// after.
void indirect(uint32_t frames) {
  Stage stage(frames);
  struct Padded {
    VkDrawIndirectCommand draw{.vertexCount = rect_vertices, .instanceCount = 1};
    uint32_t padding = ~0U;
  };
  const std::array<Padded, 4> draws;
  constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  const Buffer arguments = make_buffer(stage, "Arguments", sizeof draws, usage);
  const Buffer number = make_buffer(stage, "Count", word_bytes, usage);
  const Pipeline pipeline = stage.pipeline({.vertex = make_shader(stage, "draw_index.vert", draw_index_vert)});
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      vkCmdUpdateBuffer(cmd, arguments.handle, 0, sizeof draws, draws.data());
      vkCmdFillBuffer(cmd, number.handle, 0, VK_WHOLE_SIZE, f % 3 + 1);
      barrier(cmd);
      stage.pass.begin(cmd);
      pipeline.bind(cmd);
      stage.marked(cmd, "Fixed", [&] {
        push(cmd, pipeline.layout, Rect{columns(0), floats({0, f, 0})});
        vkCmdDrawIndirect(cmd, arguments.handle, 0, 2, sizeof(Padded));
      });
      stage.marked(cmd, "Counted", [&] {
        push(cmd, pipeline.layout, Rect{columns(2), floats({0, 0, f})});
        vkCmdDrawIndirectCount(cmd, arguments.handle, 0, number.handle, 0, count(draws), sizeof(Padded));
      });
      vkCmdEndRenderPass(cmd);
      barrier(cmd);
      for (const Buffer* buffer : {&arguments, &number}) vkCmdFillBuffer(cmd, buffer->handle, 0, VK_WHOLE_SIZE, 0);
    });
  });
  const uint32_t f = stage.last;
  std::vector<Rgba> expected = {{10, f, 0}, {20, f, 0}};
  for (uint32_t n = 0; n < draws.size(); ++n) expected.push_back(n <= f % 3 ? Rgba{10 * (n + 1), 0, f} : Rgba{});
  stage.expect_columns(expected);
}

// Float k of "Floats" is 10k+f. An attribute of three floats has an offset and a stride of one float, so instance n of
// the four in "Overlapping" fills column n with 10n+10+f, 10n+20+f, 10n+30+f, and the last one reads to the buffer's
// end.
void stride(uint32_t frames) {
  Stage stage(frames);
  constexpr uint32_t instances = 4;
  const Buffer fed =
      make_buffer(stage, "Floats", (instances + 3) * sizeof(float), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, Memory::mapped);
  const VkVertexInputBindingDescription binding{0, sizeof(float), VK_VERTEX_INPUT_RATE_INSTANCE};
  const VkVertexInputAttributeDescription attribute{0, 0, VK_FORMAT_R32G32B32_SFLOAT, sizeof(float)};
  RawPipeline raw(stage, {.vertex = make_shader(stage, "column.vert", column_vert)});
  raw.vertices = {raw.vertices.sType, nullptr, 0, 1, &binding, 1, &attribute};
  const Pipeline pipeline = raw.create(stage);
  stage.play([&](uint32_t f) {
    for (uint32_t k = 0; float& value : fed.as<float>()) value = floats({10 * k++ + f})[0];
    stage.render([&](VkCommandBuffer cmd) {
      const VkDeviceSize start = 0;
      pipeline.bind(cmd);
      vkCmdBindVertexBuffers(cmd, 0, 1, &fed.handle, &start);
      stage.marked(cmd, "Overlapping", [&] { vkCmdDraw(cmd, rect_vertices, instances, 0, 0); });
    });
  });
  std::vector<Rgba> expected;
  for (uint32_t base = stage.last; expected.size() < instances; base += 10)
    expected.push_back({base + 10, base + 20, base + 30});
  stage.expect_columns(expected);
}

// An occlusion query and a statistics query span "First", "Second" and "Third", which fill columns 0 to 2 with 90, f,
// 0, the last only f+2 pixels high. Result is their samples, 1024 + 8(f+2), then their 18 vertices, then the samples of
// the frame before, as a waiting copy gives them and as the host reads them. The host resets the queries.
void queries(uint32_t frames) {
  Stage stage(frames);
  const Pipeline pipeline = stage.pipeline();
  VkQueryPool samples = stage.make_queries(VK_QUERY_TYPE_OCCLUSION, 2);
  VkQueryPool vertices =
      stage.make_queries(VK_QUERY_TYPE_PIPELINE_STATISTICS, 1, VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT);
  const auto copy = [&](VkCommandBuffer cmd, VkQueryPool pool, uint32_t query, uint32_t word) {
    vkCmdCopyQueryPoolResults(cmd, pool, query, 1, stage.result.handle, word * word_bytes, word_bytes,
                              VK_QUERY_RESULT_WAIT_BIT);
  };
  const auto measure = [&](uint32_t query, uint32_t green, uint32_t height) {
    vkResetQueryPool(stage.device, samples, query, 1);
    vkResetQueryPool(stage.device, vertices, 0, 1);
    stage.render([&](VkCommandBuffer cmd) {
      vkCmdBeginQuery(cmd, samples, query, VK_QUERY_CONTROL_PRECISE_BIT);
      vkCmdBeginQuery(cmd, vertices, 0, 0);
      stage.paint(cmd, "First", pipeline, {columns(0), floats({90, green, 0})});
      stage.paint(cmd, "Second", pipeline, {columns(1), floats({90, green, 0})});
      stage.paint(cmd, "Third", pipeline, {{16, 0, 8, height}, floats({90, green, 0})});
      vkCmdEndQuery(cmd, vertices, 0);
      vkCmdEndQuery(cmd, samples, query);
    });
  };
  stage.step([&](VkCommandBuffer cmd) { clear(cmd, stage.target, {}, showable); });
  measure(1, 0, 1);
  stage.play([&](uint32_t f) {
    measure(f % 2, f, f + 2);
    uint32_t before = 0;
    check(vkGetQueryPoolResults(stage.device, samples, 1 - f % 2, 1, word_bytes, &before, word_bytes,
                                VK_QUERY_RESULT_WAIT_BIT));
    stage.step([&](VkCommandBuffer cmd) {
      copy(cmd, samples, f % 2, 0);
      copy(cmd, vertices, 0, 1);
      copy(cmd, samples, 1 - f % 2, 2);
      vkCmdFillBuffer(cmd, stage.result.handle, 3 * word_bytes, word_bytes, before);
    });
  });
  const uint32_t before = 1024 + 8 * (stage.last + 1);
  stage.expect_result({before + 8, 18, before, before});
}

// "Time" receives a timestamp, which differs between correct runs. Result[0] is f.
void timestamp(uint32_t frames) {
  Stage stage(frames);
  const Buffer time = make_buffer(stage, "Time", sizeof(uint64_t), buffer_transfers);
  VkQueryPool pool = stage.make_queries(VK_QUERY_TYPE_TIMESTAMP, 1);
  stage.play([&](uint32_t f) {
    stage.step([&](VkCommandBuffer cmd) {
      vkCmdResetQueryPool(cmd, pool, 0, 1);
      vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
      vkCmdCopyQueryPoolResults(cmd, pool, 0, 1, time.handle, 0, time.size,
                                VK_QUERY_RESULT_WAIT_BIT | VK_QUERY_RESULT_64_BIT);
      vkCmdFillBuffer(cmd, stage.result.handle, 0, word_bytes, f);
    });
  });
  stage.expect_result({stage.last});
}

}  // namespace traps
