// bindings DRAWS SLOTS
//
// A program of its own, since it breaks Vulkan's rules on purpose. It never presents, and has three submits.
//
// Submit 0 sets everything once: the viewport, the scissor 1,2 3x4, the pipeline "Table", set 0 at the dynamic offset
// 256 of "Camera", where float k of a matrix is k, set 1, whose slot k of SLOTS is the buffer "Material k", and the
// push constants, with depth 0.5. Each of DRAWS draws then pushes only `slot`, its own number modulo SLOTS.
//
// Submit 1 does the same again, after slot 2 has been given "Spare".
//
// Submit 2 clears "Wide", of 4096 by 8, to 10, 20, 30. Then it draws no vertices, with these mistakes:
//
//   Forgotten      a second command buffer binds the pipeline and nothing else
//   Overwritten    a pipeline with its own scissor is bound between setting the scissor and drawing
//   Disturbed      set 0 is bound through another layout, and then again through the right one
//   Incompatible   both sets are bound through a layout with other push constants, which are pushed through it too
#include <numeric>

#include "scene.h"

#include "rect_vert.spv.h"
#include "table_frag.spv.h"

namespace {

using namespace scenes;

constexpr VkPipelineBindPoint graphics = VK_PIPELINE_BIND_POINT_GRAPHICS;
constexpr uint32_t camera_offset = 256;

// They all share the bytes of `first`.
VkBuffer make_material(Gpu& gpu, const std::string& name, const Buffer& first) {
  VkBuffer buffer = gpu.create(
      vkCreateBuffer, vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = first.size, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
  check(vkBindBufferMemory(gpu.device, buffer, first.memory, 0));
  return gpu.named(buffer, name);
}

void write_slot(const Gpu& gpu, const Set& table, uint32_t slot, VkBuffer buffer) {
  const VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = table.handle,
                                   .dstArrayElement = slot,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &whole};
  vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
}

VkPipeline make_scissored(Gpu& gpu, VkPipelineLayout layout, VkRenderPass pass) {
  const VkPipelineShaderStageCreateInfo stage{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                              .stage = VK_SHADER_STAGE_VERTEX_BIT,
                                              .module = make_shader(gpu, "rect.vert", rect_vert),
                                              .pName = "main"};
  const VkPipelineVertexInputStateCreateInfo vertices{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkRect2D scissor{.extent = size};
  const VkPipelineViewportStateCreateInfo viewport{.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                   .viewportCount = 1,
                                                   .scissorCount = 1,
                                                   .pScissors = &scissor};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                     .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineColorBlendAttachmentState color{};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &color};
  const VkDynamicState state = VK_DYNAMIC_STATE_VIEWPORT;
  const VkPipelineDynamicStateCreateInfo dynamic{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, .dynamicStateCount = 1, .pDynamicStates = &state};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = 1,
                                          .pStages = &stage,
                                          .pVertexInputState = &vertices,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = layout,
                                          .renderPass = pass};
  VkPipeline pipeline{};
  check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return gpu.own(pipeline, vkDestroyPipeline);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) die("usage: bindings DRAWS SLOTS");
  const uint32_t draws = parse_count("DRAWS", argv[1]);
  const uint32_t slots = parse_count("SLOTS", argv[2]);
  if (slots < 3) die("SLOTS must be at least 3");

  Gpu gpu({.program = "bindings"});
  const Image target = make_target(gpu, "Target");
  const Pass pass = make_pass(gpu, "Pass", {{.image = &target}});
  const Buffer camera =
      make_buffer(gpu, "Camera", 2 * camera_offset, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Memory::mapped);
  std::iota(camera.as<float>().begin(), camera.as<float>().end(), -64.0F);
  const Set view =
      make_set(gpu, "View", {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, {camera.handle, 0, 4 * sizeof(Vec4)}}});
  const Buffer spare = make_buffer(gpu, "Spare", sizeof(Vec4), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Memory::mapped);
  spare.as<Vec4>()[0] = {1, 2, 3, 4};
  const Set table =
      allocate_set(gpu, "Materials", {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, slots, VK_SHADER_STAGE_ALL}});
  for (uint32_t k = 0; k < slots; ++k)
    write_slot(gpu, table, k, make_material(gpu, "Material " + std::to_string(k), spare));

  const std::array sets = {view.handle, table.handle};
  const std::array set_layouts = {view.layout, table.layout};
  VkPipelineLayout layout = make_layout(gpu, {view.layout, table.layout});
  VkPipelineLayout other_sets = make_layout(gpu, {table.layout});
  const VkPushConstantRange shorter{push_range.stageFlags, 0, sizeof(Rect)};
  VkPipelineLayout other_constants =
      gpu.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                 {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 2, set_layouts.data(), 1, &shorter});
  const Pipeline pipeline = rect_pipeline(gpu, {.name = "Table",
                                                .layout = layout,
                                                .fragment = make_shader(gpu, "table.frag", table_frag),
                                                .render_pass = pass.render_pass});
  VkPipeline scissored = make_scissored(gpu, layout, pass.render_pass);

  const auto set_everything = [&](VkCommandBuffer cmd, VkPipelineLayout through) {
    const VkRect2D scissor{{1, 2}, {3, 4}};
    vkCmdSetScissor(cmd, 0, 1, &scissor);
    pipeline.bind(cmd);
    vkCmdBindDescriptorSets(cmd, graphics, through, 0, 2, sets.data(), 1, &camera_offset);
    push(cmd, through, Rect{.area = {1, 2, 1, 1}, .depth = 0.5});
  };
  const auto record = [&](VkCommandBuffer cmd) {
    Gpu::begin(cmd, 0);
    pass.begin(cmd, {clear_to({})});
    set_everything(cmd, layout);
    for (uint32_t draw = 0; draw < draws; ++draw) {
      push(cmd, layout, draw % slots, offsetof(Rect, slot));
      vkCmdDraw(cmd, rect_vertices, 1, 0, 0);
    }
    vkCmdEndRenderPass(cmd);
    Gpu::end(cmd);
    gpu.submit({cmd});
    gpu.wait();
  };
  VkCommandBuffer cmd = gpu.command_buffer("Long");
  record(cmd);
  write_slot(gpu, table, 2, spare.handle);
  record(cmd);

  const auto mistake = [&](VkCommandBuffer into, const char* marker) {
    gpu.marked(into, marker, [&] { vkCmdDraw(into, 0, 1, 0, 0); });
  };
  const Image wide =
      make_image(gpu, {.name = "Wide", .extent = {4096, 8, 1}, .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  Gpu::begin(cmd);
  clear(cmd, wide, {10, 20, 30}, VK_IMAGE_LAYOUT_GENERAL);
  pass.begin(cmd, {clear_to({})});
  set_everything(cmd, layout);
  vkCmdBindPipeline(cmd, graphics, scissored);
  pipeline.bind(cmd);
  mistake(cmd, "Overwritten");
  set_everything(cmd, layout);
  vkCmdBindDescriptorSets(cmd, graphics, other_sets, 0, 1, &table.handle, 0, nullptr);
  vkCmdBindDescriptorSets(cmd, graphics, layout, 0, 1, &view.handle, 1, &camera_offset);
  mistake(cmd, "Disturbed");
  set_everything(cmd, other_constants);
  mistake(cmd, "Incompatible");
  vkCmdEndRenderPass(cmd);
  Gpu::end(cmd);

  VkCommandBuffer second = gpu.command_buffer("Second");
  const VkClearValue black = clear_to({});
  const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                    nullptr,
                                    pass.render_pass,
                                    pass.framebuffer,
                                    {.extent = size},
                                    1,
                                    &black};
  Gpu::begin(second);
  vkCmdBeginRenderPass(second, &begin, VK_SUBPASS_CONTENTS_INLINE);
  pipeline.bind(second);
  mistake(second, "Forgotten");
  vkCmdEndRenderPass(second);
  Gpu::end(second);
  gpu.submit({cmd, second});
  gpu.wait();
}
