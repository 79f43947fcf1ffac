// Extended dynamic state 1 to 3 in one rendering, each value set only when it changes. Where a step has two draws, the
// second is white and must be rejected. Depth is cleared to 0.5, and is not stored.
//
//   marker      colour            how
//   Scissored   10+f, 0, 0        a draw over everything, scissored to its column
//   Culled      20+f, 0, 0        the front face changes between the draws
//   Depth       30+f, 0, 0        writes depth 0.25; white is at 0.375
//   Stencil     40+f, 0, 0        writes stencil 7; white needs 8
//   Discarded   5, 5, 5+f         rasterizer discard, so the column stays clear
//   Static      50+f, 0, 0        a pipeline with none of this dynamic, after which all is set again
//   Blended     65+f, 5, 5+f      added to the clear colour
//   Masked      75+f, 5, 5+f      added likewise, with white's green and blue masked
#include "recipe.h"

#include "flat_frag.spv.h"
#include "rect_vert.spv.h"

namespace features {
namespace {

constexpr VkStencilFaceFlags both_faces = VK_STENCIL_FACE_FRONT_AND_BACK;
constexpr VkRect2D everywhere{.extent = size};

void set_stencil(VkCommandBuffer cmd, VkCompareOp test, uint32_t reference) {
  vkCmdSetStencilOp(cmd, both_faces, VK_STENCIL_OP_KEEP, VK_STENCIL_OP_REPLACE, VK_STENCIL_OP_KEEP, test);
  vkCmdSetStencilReference(cmd, both_faces, reference);
}

void set_defaults(const Gpu& gpu, VkCommandBuffer cmd) {
  const VkViewport viewport{.width = side, .height = side, .maxDepth = 1};
  vkCmdSetViewportWithCount(cmd, 1, &viewport);
  vkCmdSetScissorWithCount(cmd, 1, &everywhere);
  vkCmdSetCullMode(cmd, VK_CULL_MODE_BACK_BIT);
  vkCmdSetFrontFace(cmd, VK_FRONT_FACE_CLOCKWISE);
  vkCmdSetDepthTestEnable(cmd, VK_TRUE);
  vkCmdSetDepthWriteEnable(cmd, VK_FALSE);
  vkCmdSetDepthCompareOp(cmd, VK_COMPARE_OP_LESS);
  vkCmdSetStencilTestEnable(cmd, VK_TRUE);
  vkCmdSetStencilCompareMask(cmd, both_faces, 0xff);
  vkCmdSetStencilWriteMask(cmd, both_faces, 0xff);
  set_stencil(cmd, VK_COMPARE_OP_ALWAYS, 0);
  vkCmdSetRasterizerDiscardEnable(cmd, VK_FALSE);
  const VkBool32 off = VK_FALSE;
  const VkColorBlendEquationEXT add{VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ONE,  VK_BLEND_OP_ADD,
                                    VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ZERO, VK_BLEND_OP_ADD};
  const VkColorComponentFlags all = 0xf;
  PROC(vkCmdSetColorBlendEnableEXT)(cmd, 0, 1, &off);
  PROC(vkCmdSetColorBlendEquationEXT)(cmd, 0, 1, &add);
  PROC(vkCmdSetColorWriteMaskEXT)(cmd, 0, 1, &all);
}

}  // namespace

#define STATE_3(name) \
  FEATURE(ExtendedDynamicState3FeaturesEXT, EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT, extendedDynamicState3##name)

void dynamic_state(const Options& options) {
  Stage stage("dynamic_state",
              {.extensions = {VK_EXT_EXTENDED_DYNAMIC_STATE_3_EXTENSION_NAME},
               .features = {STATE_3(ColorBlendEnable), STATE_3(ColorBlendEquation), STATE_3(ColorWriteMask)}});
  Gpu& gpu = stage.gpu;
  const Image depth = make_image(gpu, {.name = "Depth",
                                       .format = depth_stencil_format(gpu),
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, rect_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag)},
                .depth_stencil = depth.desc.format};
  const Pipeline fixed = recipe.make(gpu, "Static");
  recipe.dynamic = {VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
                    VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
                    VK_DYNAMIC_STATE_CULL_MODE,
                    VK_DYNAMIC_STATE_FRONT_FACE,
                    VK_DYNAMIC_STATE_DEPTH_TEST_ENABLE,
                    VK_DYNAMIC_STATE_DEPTH_WRITE_ENABLE,
                    VK_DYNAMIC_STATE_DEPTH_COMPARE_OP,
                    VK_DYNAMIC_STATE_STENCIL_TEST_ENABLE,
                    VK_DYNAMIC_STATE_STENCIL_OP,
                    VK_DYNAMIC_STATE_STENCIL_COMPARE_MASK,
                    VK_DYNAMIC_STATE_STENCIL_WRITE_MASK,
                    VK_DYNAMIC_STATE_STENCIL_REFERENCE,
                    VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE,
                    VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT,
                    VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT,
                    VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT};
  const Pipeline loose = recipe.make(gpu, "Dynamic");

  VkCommandBuffer cmd = stage.cmd;
  constexpr Rgba white{255, 255, 255};
  const auto steps = [&](uint32_t f) {
    loose.bind(cmd);
    set_defaults(gpu, cmd);
    stage.step("Scissored", {10 + f}, [&] {
      const VkRect2D column{.extent = {column_width, side}};
      vkCmdSetScissorWithCount(cmd, 1, &column);
      draw(cmd, loose, {.color = floats({10 + f})});
      vkCmdSetScissorWithCount(cmd, 1, &everywhere);
    });
    stage.step("Culled", {20 + f}, [&] {
      stage.fill(loose, {20 + f});
      vkCmdSetFrontFace(cmd, VK_FRONT_FACE_COUNTER_CLOCKWISE);
      stage.fill(loose, white);
      vkCmdSetCullMode(cmd, VK_CULL_MODE_FRONT_BIT);
    });
    stage.step("Depth", {30 + f}, [&] {
      vkCmdSetDepthWriteEnable(cmd, VK_TRUE);
      draw(cmd, loose, {stage.area(), floats({30 + f}), 0.25});
      draw(cmd, loose, {stage.area(), floats(white), 0.375});
      vkCmdSetDepthTestEnable(cmd, VK_FALSE);
    });
    stage.step("Stencil", {40 + f}, [&] {
      set_stencil(cmd, VK_COMPARE_OP_ALWAYS, 7);
      stage.fill(loose, {40 + f});
      set_stencil(cmd, VK_COMPARE_OP_EQUAL, 8);
      stage.fill(loose, white);
      vkCmdSetStencilTestEnable(cmd, VK_FALSE);
    });
    stage.step("Discarded", stage.background(), [&] {
      vkCmdSetRasterizerDiscardEnable(cmd, VK_TRUE);
      stage.fill(loose, white);
    });
    stage.step("Static", {50 + f}, [&] {
      fixed.bind(cmd);
      set_viewport(cmd, size);
      stage.fill(fixed, {50 + f});
    });
    loose.bind(cmd);
    set_defaults(gpu, cmd);
    stage.step("Blended", {65 + f, 5, 5 + f}, [&] {
      const VkBool32 on = VK_TRUE;
      PROC(vkCmdSetColorBlendEnableEXT)(cmd, 0, 1, &on);
      stage.fill(loose, {60 + f});
    });
    stage.step("Masked", {75 + f, 5, 5 + f}, [&] {
      const VkColorComponentFlags red = VK_COLOR_COMPONENT_R_BIT;
      PROC(vkCmdSetColorWriteMaskEXT)(cmd, 0, 1, &red);
      stage.fill(loose, {70 + f, 255, 255});
    });
  };
  stage.play(options, [&](uint32_t f) {
    constexpr VkImageLayout tested = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
    transition(cmd, depth, VK_IMAGE_LAYOUT_UNDEFINED, tested);
    VkRenderingAttachmentInfo tests = cleared(depth.view, tested, {.depthStencil = {0.5, 0}});
    tests.storeOp = VK_ATTACHMENT_STORE_OP_DONT_CARE;
    stage.move_target(drawable);
    render_into(cmd, {cleared(stage.target.view, drawable, clear_to(stage.background()))}, [&] { steps(f); }, &tests);
  });
}

}  // namespace features
