#include "stack.h"

#include "plain_frag.spv.h"
#include "stack_vert.spv.h"

namespace pixels {

Area cell(uint32_t number) {
  return {8 * (number % 8), 8 * (number / 8), 8, 8};
}

void Painter::draw(VkCommandBuffer cmd, const std::string& marker, const Style& style, const Stack& stack,
                   uint32_t sheets, uint32_t instances) {
  if (!pipelines_.contains(marker)) {
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .cullMode = style.cull, .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo multisample{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = samples_,
        .pSampleMask = &style.sample_mask,
        .alphaToCoverageEnable = style.alpha_to_coverage};
    const VkPipelineDepthStencilStateCreateInfo tests{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
        .depthTestEnable = VK_TRUE,
        .depthWriteEnable = style.depth_write,
        .depthCompareOp = style.depth,
        .depthBoundsTestEnable = style.bounds,
        .stencilTestEnable = style.stencil.has_value(),
        .front = style.stencil.value_or(VkStencilOpState{}),
        .back = style.stencil.value_or(VkStencilOpState{}),
        .minDepthBounds = 0.6F,
        .maxDepthBounds = 0.7F};
    const VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                    .attachmentCount = 1,
                                                    .pAttachments = &style.blend};
    const Recipe recipe{
        .layout = layout_,
        .stages = {shader_stage(gpu_, VK_SHADER_STAGE_VERTEX_BIT, style.vertex.empty() ? stack_vert : style.vertex),
                   shader_stage(gpu_, VK_SHADER_STAGE_FRAGMENT_BIT,
                                style.fragment.empty() ? plain_frag : style.fragment)},
        .render_pass = pass_,
        .adjust = [&](VkGraphicsPipelineCreateInfo& info) {
          info.pRasterizationState = &raster;
          info.pMultisampleState = &multisample;
          info.pDepthStencilState = &tests;
          info.pColorBlendState = &blend;
        }};
    pipelines_[marker] = recipe.make(gpu_, marker);
  }
  gpu_.marked(cmd, marker, [&] {
    pipelines_[marker].bind(cmd);
    push(cmd, layout_, stack);
    vkCmdDraw(cmd, rect_vertices * sheets, instances, 0, 0);
  });
}

void play(Gpu& gpu, const Options& options, const Image& shown, const std::vector<Pixel>& expected,
          const std::function<void(VkCommandBuffer)>& record) {
  Window window(gpu, size);
  VkCommandBuffer cmd = gpu.command_buffer("Frame");
  for (uint32_t frame = 0; frame < options.frames; ++frame) {
    window.acquire();
    Gpu::begin(cmd);
    barrier(cmd);
    record(cmd);
    Gpu::end(cmd);
    gpu.submit({cmd});
    if (frame + 1 == options.frames) expect_pixels(gpu, shown, showable, expected, 1);
    window.show(shown);
  }
  gpu.wait();
}

}  // namespace pixels
