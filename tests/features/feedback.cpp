// Transform feedback. "Fed back" is zeroed each frame, and each rectangle appends 6 vertices of 6 floats to it: the
// pixel position, then the colour with red and blue swapped.
//
//   marker     colour        how
//   First      10+f, 0, 1    three draws within one feedback, and within a query that "Written" receives: 6, 6
//   Second     20+f, 0, 2
//   Third      30+f, 0, 3
//   Resumed    40+f, 0, 4    in another rendering, from "Counter", which ends as 576
//   Replayed   all four, swapped: Fed back drawn in a third rendering, by the count of bytes
#include "recipe.h"

#include "fed_vert.spv.h"
#include "feedback_vert.spv.h"
#include "flat_frag.spv.h"

namespace features {

void feedback(const Options& options) {
  Stage stage(
      "feedback",
      {.extensions = {VK_EXT_TRANSFORM_FEEDBACK_EXTENSION_NAME},
       .features = {FEATURE(TransformFeedbackFeaturesEXT, TRANSFORM_FEEDBACK_FEATURES_EXT, transformFeedback)}});
  Gpu& gpu = stage.gpu;
  const auto offered = properties<VkPhysicalDeviceTransformFeedbackPropertiesEXT>(
      gpu, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_PROPERTIES_EXT);
  if (!offered.transformFeedbackDraw || !offered.transformFeedbackQueries) skip("feedback draws or queries");
  constexpr uint32_t stride = 24;
  const Buffer fed_back = make_buffer(gpu, "Fed back", 5 * rect_vertices * stride,
                                      VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT |
                                          VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Buffer counter =
      make_buffer(gpu, "Counter", 4,
                  VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  const Buffer written = make_buffer(gpu, "Written", 8, VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
  VkQueryPool pool = gpu.create(vkCreateQueryPool, vkDestroyQueryPool,
                                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT,
                                 .queryCount = 1});
  Recipe recipe{.layout = make_layout(gpu),
                .stages = {shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, feedback_vert),
                           shader_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag)}};
  const Pipeline feeding = recipe.make(gpu, "Feeding");
  recipe.stages.front() = shader_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, fed_vert);
  recipe.bindings = {{.stride = stride}};
  recipe.attributes = {{0, 0, VK_FORMAT_R32G32_SFLOAT, 0}, {1, 0, VK_FORMAT_R32G32B32A32_SFLOAT, 8}};
  const Pipeline fed = recipe.make(gpu, "Fed");

  VkCommandBuffer cmd = stage.cmd;
  const VkDeviceSize start = 0;
  const auto paint = [&](const char* marker, Rgba color) {
    stage.step(marker, color, [&] { stage.fill(feeding, color); });
  };
  stage.play(options, [&](uint32_t f) {
    vkCmdFillBuffer(cmd, fed_back.handle, 0, VK_WHOLE_SIZE, 0);
    vkCmdResetQueryPool(cmd, pool, 0, 1);
    barrier(cmd);
    feeding.bind(cmd);
    PROC(vkCmdBindTransformFeedbackBuffersEXT)(cmd, 0, 1, &fed_back.handle, &start, nullptr);
    stage.render([&] {
      PROC(vkCmdBeginQueryIndexedEXT)(cmd, pool, 0, 0, 0);
      PROC(vkCmdBeginTransformFeedbackEXT)(cmd, 0, 0, nullptr, nullptr);
      paint("First", {10 + f, 0, 1});
      paint("Second", {20 + f, 0, 2});
      paint("Third", {30 + f, 0, 3});
      PROC(vkCmdEndTransformFeedbackEXT)(cmd, 0, 1, &counter.handle, &start);
      PROC(vkCmdEndQueryIndexedEXT)(cmd, pool, 0, 0);
    });
    vkCmdCopyQueryPoolResults(cmd, pool, 0, 1, written.handle, 0, written.size, VK_QUERY_RESULT_WAIT_BIT);
    barrier(cmd);
    stage.render_more([&] {
      PROC(vkCmdBeginTransformFeedbackEXT)(cmd, 0, 1, &counter.handle, nullptr);
      paint("Resumed", {40 + f, 0, 4});
      PROC(vkCmdEndTransformFeedbackEXT)(cmd, 0, 1, &counter.handle, nullptr);
    });
    barrier(cmd);
    stage.render_more([&] {
      stage.wide_step("Replayed", {{1, 0, 10 + f}, {2, 0, 20 + f}, {3, 0, 30 + f}, {4, 0, 40 + f}}, [&] {
        fed.bind(cmd);
        push(cmd, fed.layout, Area{stage.area().x, 0, 1, 1});
        vkCmdBindVertexBuffers(cmd, 0, 1, &fed_back.handle, &start);
        PROC(vkCmdDrawIndirectByteCountEXT)(cmd, 1, 0, counter.handle, 0, 0, stride);
      });
    });
  });
  expect("the number of primitives written", written.as<uint32_t>()[0], 6);
}

}  // namespace features
