#include "recipe.h"

#include <algorithm>

namespace features {

VkPipelineShaderStageCreateInfo shader_stage(Gpu& gpu, VkShaderStageFlagBits kind, std::span<const uint32_t> code) {
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = kind,
          .module = make_shader(gpu, "", code),
          .pName = "main"};
}

Pipeline Recipe::make(Gpu& gpu, const std::string& name) const {
  const VkPipelineVertexInputStateCreateInfo input{.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
                                                   .vertexBindingDescriptionCount = count(bindings),
                                                   .pVertexBindingDescriptions = bindings.data(),
                                                   .vertexAttributeDescriptionCount = count(attributes),
                                                   .pVertexAttributeDescriptions = attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = topology};
  const VkPipelineTessellationStateCreateInfo tessellation{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO, .patchControlPoints = patch_points};
  const uint32_t viewports = std::ranges::contains(dynamic, VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT) ? 0 : 1;
  const VkPipelineViewportStateCreateInfo viewport{.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                   .viewportCount = viewports,
                                                   .scissorCount = viewports};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo multisample{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineDepthStencilStateCreateInfo tests{.sType =
                                                        VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
  const std::vector<VkPipelineColorBlendAttachmentState> opaque(colors, {.colorWriteMask = 0xf});
  const VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                  .attachmentCount = colors,
                                                  .pAttachments = opaque.data()};
  const VkPipelineDynamicStateCreateInfo states{.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                .dynamicStateCount = count(dynamic),
                                                .pDynamicStates = dynamic.data()};
  const std::vector formats(colors, target_format);
  const VkPipelineRenderingCreateInfo rendering{.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                .pNext = chain,
                                                .viewMask = view_mask,
                                                .colorAttachmentCount = colors,
                                                .pColorAttachmentFormats = formats.data(),
                                                .depthAttachmentFormat = depth_stencil,
                                                .stencilAttachmentFormat = depth_stencil};
  VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                    .pNext = render_pass ? chain : &rendering,
                                    .stageCount = count(stages),
                                    .pStages = stages.data(),
                                    .pVertexInputState = &input,
                                    .pInputAssemblyState = &assembly,
                                    .pTessellationState = patch_points ? &tessellation : nullptr,
                                    .pViewportState = &viewport,
                                    .pRasterizationState = &raster,
                                    .pMultisampleState = &multisample,
                                    .pDepthStencilState = &tests,
                                    .pColorBlendState = &blend,
                                    .pDynamicState = &states,
                                    .layout = layout,
                                    .renderPass = render_pass};
  if (adjust) adjust(info);
  VkPipeline pipeline{};
  check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return {gpu.named(gpu.own(pipeline, vkDestroyPipeline), name), layout, VK_PIPELINE_BIND_POINT_GRAPHICS};
}

}  // namespace features
