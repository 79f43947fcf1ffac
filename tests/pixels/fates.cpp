// Each way in which a fragment can end. "Target" is cleared to 5, 5, 5, depth to 0.5 and stencil to 3. Sheet k is red
// 10(k+1) unless the table says otherwise.
//
//   n   marker      its sheets
//   0   Overlap     at depths 0.4, 0.45 and 0.2: the second fails
//   1   Culled      the first faces back
//   2   Scissored   one, with a scissor that leaves out the cell's top half
//   3   Late        at 0.1, 0.3 and 0.9. The first and last are discarded, so the second passes
//   4   Early       the same with early tests: the first writes its depth, so the others fail
//   5   Written     at 0.9 and 0.2, but the shader writes one minus that: the second fails
//   6   Stencil     at 0.4, 0.2 and 0.9, which need stencil 3 and add 1 to it: only the first passes
//   7   Masked      one that may write no colour
//   8   Blended     three of 200, 100, 0, each mixed by half
//   9   Crowd       800 in each of two instances, which each add 1 to red
//   10  Counted     two over the cell's first pixel alone, inside an occlusion query that "Samples" receives. Each adds
//                   1 to "Counter", which starts at 0, and is red by ten times the sum
//   11  Cleared     one, and then a clear of the cell to 0, 90, 0
//   12  Racing      like Counted, but one sheet over two pixels, which take their numbers in any order
//
// The scene `bounds` has two draws that need a stored depth from 0.6 to 0.7. Before them, Far writes 0.65 to cell 1.
//
//   0   Outside     fails, though it would fail the depth test too
//   1   Inside      passes, with green 50
#include "stack.h"

#include "count_frag.spv.h"
#include "depth_frag.spv.h"
#include "early_frag.spv.h"

namespace pixels {
namespace {

struct Targets {
  explicit Targets(Gpu& gpu)
      : color(make_target(gpu, "Target")),
        depth(make_image(gpu, {.name = "Depth",
                               .format = depth_stencil_format(gpu),
                               .extent = {side, side, 1},
                               .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT})),
        pass(make_pass(gpu, "Cases", {{.image = &color, .after = showable}, {.image = &depth}})) {}

  Image color;
  Image depth;
  Pass pass;
};

Style blended(VkBlendFactor source, VkBlendFactor target) {
  return {.depth_write = false,
          .blend = {VK_TRUE, source, target, VK_BLEND_OP_ADD, VK_BLEND_FACTOR_ZERO, VK_BLEND_FACTOR_ONE,
                    VK_BLEND_OP_ADD, 0xf}};
}

}  // namespace

void fates(const Options& options) {
  Gpu gpu =
      open_gpu("fates", {.version = VK_API_VERSION_1_2,
                         .features = {FEATURE_1_0(fragmentStoresAndAtomics), FEATURE_1_0(occlusionQueryPrecise)}});
  const Targets targets(gpu);
  constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  const Buffer counter = make_buffer(gpu, "Counter", 4, usage);
  const Buffer samples = make_buffer(gpu, "Samples", 4, usage);
  const Set set = make_set(gpu, "Counter", {storage(counter)});
  VkPipelineLayout layout = make_layout(gpu, {set.layout});
  VkQueryPool pool = gpu.create(
      vkCreateQueryPool, vkDestroyQueryPool,
      {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_OCCLUSION, .queryCount = 1});
  Painter painter(gpu, targets.pass.render_pass, layout);

  const std::vector<Pixel> expected{{1, 1, {30, 0, 0}},  {9, 1, {20, 0, 0}},  {17, 1, background},
                                    {25, 1, {20, 0, 0}}, {33, 1, background}, {41, 1, {10, 0, 0}},
                                    {49, 1, {10, 0, 0}}, {57, 1, background}, {1, 9, {176, 88, 1}},
                                    {9, 9, {255, 5, 5}}, {16, 8, {20, 0, 0}}, {25, 9, {0, 90, 0}}};
  play(gpu, options, targets.color, expected, [&](VkCommandBuffer cmd) {
    vkCmdResetQueryPool(cmd, pool, 0, 1);
    vkCmdFillBuffer(cmd, counter.handle, 0, 4, 0);
    barrier(cmd);
    targets.pass.begin(cmd, {clear_to(background), first_depth_stencil});
    vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set.handle, 0, nullptr);
    painter.draw(cmd, "Overlap", {}, {.area = cell(0), .depths = {0.4F, 0.45F, 0.2F}}, 3);
    painter.draw(cmd, "Culled", {.cull = VK_CULL_MODE_BACK_BIT}, {.area = cell(1), .reversed = 1}, 2);
    const VkRect2D lower{{0, 4}, {side, 4}};
    vkCmdSetScissor(cmd, 0, 1, &lower);
    painter.draw(cmd, "Scissored", {}, {.area = cell(2)});
    set_viewport(cmd, size);
    const Vec4 receding{0.1F, 0.3F, 0.9F};
    painter.draw(cmd, "Late", {}, {.area = cell(3), .depths = receding, .discarded = 0b101}, 3);
    painter.draw(cmd, "Early", {.fragment = early_frag}, {.area = cell(4), .depths = receding, .discarded = 0b101}, 3);
    painter.draw(cmd, "Written", {.fragment = depth_frag}, {.area = cell(5), .depths = {0.9F, 0.2F}}, 2);
    const VkStencilOpState once{.passOp = VK_STENCIL_OP_INCREMENT_AND_CLAMP,
                                .compareOp = VK_COMPARE_OP_EQUAL,
                                .compareMask = 0xff,
                                .writeMask = 0xff,
                                .reference = 3};
    painter.draw(cmd, "Stencil", {.stencil = once}, {.area = cell(6), .depths = {0.4F, 0.2F, 0.9F}}, 3);
    painter.draw(cmd, "Masked", {.blend = {}}, {.area = cell(7), .depths = {0.25F}});
    painter.draw(cmd, "Blended", blended(VK_BLEND_FACTOR_SRC_ALPHA, VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA),
                 {.area = cell(8), .color = {200 / 255.0F, 100 / 255.0F, 0, 0.5F}, .red_step = 0}, 3);
    painter.draw(cmd, "Crowd", blended(VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ONE),
                 {.area = cell(9), .color = floats({1, 0, 0}), .red_step = 0}, 800, 2);
    vkCmdBeginQuery(cmd, pool, 0, VK_QUERY_CONTROL_PRECISE_BIT);
    painter.draw(cmd, "Counted", {.fragment = count_frag, .depth_write = false}, {.area = {16, 8, 1, 1}}, 2);
    vkCmdEndQuery(cmd, pool, 0);
    painter.draw(cmd, "Cleared", {}, {.area = cell(11)});
    const VkClearAttachment green{VK_IMAGE_ASPECT_COLOR_BIT, 0, clear_to({0, 90, 0})};
    const VkClearRect last_cell{{{24, 8}, {8, 8}}, 0, 1};
    vkCmdClearAttachments(cmd, 1, &green, 1, &last_cell);
    painter.draw(cmd, "Racing", {.fragment = count_frag, .depth_write = false}, {.area = {32, 8, 2, 1}});
    vkCmdEndRenderPass(cmd);
    vkCmdCopyQueryPoolResults(cmd, pool, 0, 1, samples.handle, 0, 4, VK_QUERY_RESULT_WAIT_BIT);
  });
}

void bounds(const Options& options) {
  Gpu gpu = open_gpu("bounds", {.version = VK_API_VERSION_1_2, .features = {FEATURE_1_0(depthBounds)}});
  const Targets targets(gpu);
  Painter painter(gpu, targets.pass.render_pass, make_layout(gpu));
  play(gpu, options, targets.color, {{1, 1, background}, {9, 1, {0, 50, 0}}}, [&](VkCommandBuffer cmd) {
    targets.pass.begin(cmd, {clear_to(background), first_depth_stencil});
    painter.draw(cmd, "Far", {.depth = VK_COMPARE_OP_ALWAYS}, {.area = cell(1), .depths = {0.65F}});
    painter.draw(cmd, "Outside", {.bounds = true}, {.area = cell(0), .depths = {0.65F}});
    painter.draw(cmd, "Inside", {.bounds = true}, {.area = cell(1), .color = floats({0, 50, 0})});
    vkCmdEndRenderPass(cmd);
  });
}

}  // namespace pixels
