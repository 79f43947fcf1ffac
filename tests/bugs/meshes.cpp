// One pass of 8 bits with a triangle for each way in which a mesh goes wrong. A triangle has its corners at 0,0, 0,8
// and 8,0 from where it is put, and is red, green and blue there.
//
//   marker        at       what is wrong
//   Fine          0,0
//   Reversed      16,0     its corners come in the other order, so it is culled
//   Away          100,0    off screen
//   Wall          32,0     nothing: a rectangle of 16 by 16 that is near
//   Behind        34,2     behind the wall
//   Faint         48,0     its alpha is 0, so the shader discards it
//   Covered       0,16     "Cover" draws a rectangle over it
//   Stride        16,16    its vertices are 36 bytes apart, but the pipeline says 24: no area is left
//   Untextured    32,16    its texture is a null descriptor, so it is black
//   Pointless     48,16    a direction of length 0 makes a NaN in the vertex shader, for vertex 1
//   Dim           0,32     added to the target, but black
//   Cut           16,32    outside its scissor
//   None                   has no vertices
//   Slopes        40,40    nothing: a rectangle of 3 by 3, whose quads are not whole, shows its derivatives
#include "bugs.h"

#include "mesh_frag.spv.h"
#include "mesh_vert.spv.h"
#include "slopes_frag.spv.h"

namespace bugs {
namespace {

struct Placing {
  float x, y;
  float depth = 0.5F;
  float alpha = 1;
};

Buffer vertices_of(Gpu& gpu, const std::string& name, const std::vector<float>& numbers) {
  return upload_buffer(gpu, name, std::as_bytes(std::span(numbers)), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
}

}  // namespace

void meshes(uint32_t frames) {
  Gpu gpu = features::open_gpu("meshes",
                               {.extensions = {VK_EXT_ROBUSTNESS_2_EXTENSION_NAME},
                                .features = {FEATURE(Robustness2FeaturesEXT, ROBUSTNESS_2_FEATURES_EXT, nullDescriptor),
                                             FEATURE_1_3(shaderDemoteToHelperInvocation)}});
  const Image shown = make_target(gpu, "Shown");
  const Image albedo = make_target(gpu, "Albedo", VK_IMAGE_USAGE_SAMPLED_BIT);
  const Image depth = make_image(gpu, {.name = "Depth",
                                       .format = VK_FORMAT_D32_SFLOAT,
                                       .extent = {side, side, 1},
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, albedo, {255, 255, 255}, readable); });
  const Pass pass = make_pass(gpu, "Meshes", {{.image = &shown, .after = showable}, {.image = &depth}});
  VkSampler sampler = make_sampler(gpu, VK_FILTER_LINEAR);
  const Set textured = make_set(gpu, "Textured", {sampled(albedo, sampler)});
  const Set untextured = make_set(gpu, "Untextured", {sampled(Image{}, sampler)});

  const Buffer fine = vertices_of(gpu, "Fine", {0, 0, 0, 2, 0, 0, /**/ 0, 8, 0, 0, 2, 0, /**/ 8, 0, 0, 0, 0, 2});
  const Buffer reversed =
      vertices_of(gpu, "Reversed", {0, 0, 0, 2, 0, 0, /**/ 8, 0, 0, 0, 0, 2, /**/ 0, 8, 0, 0, 2, 0});
  const Buffer pointless =
      vertices_of(gpu, "Pointless", {0, 0, 0, 2, 0, 0, /**/ 0, 8, 0, 0, 0, 0, /**/ 8, 0, 0, 0, 0, 2});
  const Buffer wide = vertices_of(
      gpu, "Wide", {0, 0, 0, 2, 0, 0, 0, 1, 0, /**/ 0, 8, 0, 0, 2, 0, 0, 1, 0, /**/ 8, 0, 0, 0, 0, 2, 0, 1, 0});

  const Pipeline mesh = make_pipeline(gpu, {.name = "Mesh",
                                            .layout = make_layout(gpu, {textured.layout}),
                                            .vertex = make_shader(gpu, "mesh.vert", mesh_vert),
                                            .fragment = make_shader(gpu, "mesh.frag", mesh_frag),
                                            .render_pass = pass.render_pass,
                                            .vertex_vec3s = 2,
                                            .cull = VK_CULL_MODE_BACK_BIT,
                                            .depth_test = VK_COMPARE_OP_LESS,
                                            .depth_write = true});
  const Pipeline plain = rect_pipeline(gpu, {.name = "Plain", .render_pass = pass.render_pass, .depth_write = true});
  const Pipeline add = rect_pipeline(gpu, {.name = "Add", .render_pass = pass.render_pass, .additive = true});
  const Pipeline slopes = rect_pipeline(
      gpu,
      {.name = "Slopes", .fragment = make_shader(gpu, "slopes.frag", slopes_frag), .render_pass = pass.render_pass});

  show_frames(gpu, frames, shown, [&](VkCommandBuffer cmd) {
    const auto triangle = [&](const char* name, const Buffer& vertices, Placing placing, const Set& set) {
      gpu.marked(cmd, name, [&] {
        const VkDeviceSize start = 0;
        mesh.bind(cmd, set);
        vkCmdBindVertexBuffers(cmd, 0, 1, &vertices.handle, &start);
        push(cmd, mesh.layout, placing);
        vkCmdDraw(cmd, 3, 1, 0, 0);
      });
    };
    const auto rect = [&](const char* name, const Pipeline& pipeline, const Rect& one) {
      gpu.marked(cmd, name, [&] {
        pipeline.bind(cmd);
        draw(cmd, pipeline, one);
      });
    };
    pass.begin(cmd, {clear_to({20, 30, 40}), {.depthStencil = {1, 0}}});
    triangle("Fine", fine, {0, 0}, textured);
    triangle("Reversed", reversed, {16, 0}, textured);
    triangle("Away", fine, {100, 0}, textured);
    rect("Wall", plain, {{32, 0, 16, 16}, floats({90, 90, 90}), 0.25F});
    triangle("Behind", fine, {34, 2}, textured);
    triangle("Faint", fine, {48, 0, 0.5F, 0}, textured);
    triangle("Covered", fine, {0, 16}, textured);
    rect("Cover", plain, {{0, 16, 12, 12}, floats({0, 90, 90}), 0.25F});
    triangle("Stride", wide, {16, 16}, textured);
    triangle("Untextured", fine, {32, 16}, untextured);
    triangle("Pointless", pointless, {48, 16}, textured);
    rect("Dim", add, {{0, 32, 8, 8}, {0, 0, 0, 1}});
    const VkRect2D corner{{0, 0}, {4, 4}};
    const VkRect2D whole{{0, 0}, size};
    vkCmdSetScissor(cmd, 0, 1, &corner);
    triangle("Cut", fine, {16, 32}, textured);
    vkCmdSetScissor(cmd, 0, 1, &whole);
    gpu.marked(cmd, "None", [&] { vkCmdDraw(cmd, 0, 1, 0, 0); });
    rect("Slopes", slopes, {{40, 40, 3, 3}});
    vkCmdEndRenderPass(cmd);
  });
  const Rgba background{20, 30, 40};
  expect_pixels(gpu, shown, showable,
                {{1, 1, {159, 48, 48}},
                 {17, 1, background},
                 {35, 3, {90, 90, 90}},
                 {49, 1, background},
                 {17, 17, background},
                 {33, 17, {0, 0, 0}},
                 {41, 42, {42, 41, 0}}},
                1);
}

}  // namespace bugs
