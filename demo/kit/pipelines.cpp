#include "kit/pipelines.h"

namespace kit {
namespace {

VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits kind, VkShaderModule shader) {
  return {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .module = shader, .pName = "main"};
}

VkPipelineDepthStencilStateCreateInfo depth_stencil_state(const PipelineDesc& desc) {
  const VkStencilOpState stencil{.passOp = desc.stencil_write ? VK_STENCIL_OP_REPLACE : VK_STENCIL_OP_KEEP,
                                 .compareOp = desc.stencil_test,
                                 .compareMask = 0xff,
                                 .writeMask = 0xff};
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
          .depthTestEnable = desc.depth_write || desc.depth_test != VK_COMPARE_OP_ALWAYS,
          .depthWriteEnable = desc.depth_write,
          .depthCompareOp = desc.depth_test,
          .stencilTestEnable = desc.stencil_write || desc.stencil_test != VK_COMPARE_OP_ALWAYS,
          .front = stencil,
          .back = stencil};
}

}  // namespace

Descriptor uniform(const Buffer& buffer) {
  return {.type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, .buffer = {buffer.handle, 0, VK_WHOLE_SIZE}};
}

Descriptor storage(const Buffer& buffer) {
  return {.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .buffer = {buffer.handle, 0, VK_WHOLE_SIZE}};
}

Descriptor storage(const Image& image) {
  return {.type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .image = {nullptr, image.view, VK_IMAGE_LAYOUT_GENERAL}};
}

Descriptor sampled(const Image& image, VkSampler sampler, VkImageLayout layout) {
  return {.type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, .image = {sampler, image.view, layout}};
}

Descriptor input(const Image& image) {
  return {.type = VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT,
          .image = {nullptr, image.view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}};
}

VkDescriptorSetLayout make_set_layout(Gpu& gpu, const std::vector<VkDescriptorSetLayoutBinding>& bindings,
                                      VkDescriptorSetLayoutCreateFlags flags) {
  return gpu.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                     .flags = flags,
                     .bindingCount = count(bindings),
                     .pBindings = bindings.data()});
}

Set allocate_set(Gpu& gpu, const std::string& name, const std::vector<VkDescriptorSetLayoutBinding>& bindings) {
  std::vector<VkDescriptorPoolSize> sizes;
  sizes.reserve(bindings.size());
  for (const auto& binding : bindings) sizes.push_back({binding.descriptorType, binding.descriptorCount});
  VkDescriptorPool pool = gpu.create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                     {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = 1,
                                      .poolSizeCount = count(sizes),
                                      .pPoolSizes = sizes.data()});
  Set set{.layout = make_set_layout(gpu, bindings)};
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &set.layout};
  check(vkAllocateDescriptorSets(gpu.device, &info, &set.handle));
  gpu.named(set.handle, name);
  return set;
}

Set make_set(Gpu& gpu, const std::string& name, const std::vector<Descriptor>& descriptors) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const Descriptor& descriptor : descriptors) {
    const bool fragment_only = descriptor.type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
    const VkShaderStageFlags stages = fragment_only ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_ALL;
    bindings.push_back({count(bindings), descriptor.type, 1, stages});
  }
  const Set set = allocate_set(gpu, name, bindings);
  std::vector<VkWriteDescriptorSet> writes;
  writes.reserve(descriptors.size());
  for (const Descriptor& descriptor : descriptors) {
    writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                      .dstSet = set.handle,
                      .dstBinding = count(writes),
                      .descriptorCount = 1,
                      .descriptorType = descriptor.type,
                      .pImageInfo = &descriptor.image,
                      .pBufferInfo = &descriptor.buffer});
  }
  vkUpdateDescriptorSets(gpu.device, count(writes), writes.data(), 0, nullptr);
  return set;
}

VkPipelineLayout make_layout(Gpu& gpu, const std::vector<VkDescriptorSetLayout>& sets) {
  return gpu.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                     .setLayoutCount = count(sets),
                     .pSetLayouts = sets.data(),
                     .pushConstantRangeCount = 1,
                     .pPushConstantRanges = &push_range});
}

VkShaderModule make_shader(Gpu& gpu, const std::string& name, std::span<const uint32_t> code) {
  const VkShaderModuleCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size_bytes(), .pCode = code.data()};
  return gpu.named(gpu.create(vkCreateShaderModule, vkDestroyShaderModule, info), name);
}

void Pipeline::bind(VkCommandBuffer cmd) const {
  vkCmdBindPipeline(cmd, bind_point, handle);
}

void Pipeline::bind(VkCommandBuffer cmd, const Set& set, uint32_t index) const {
  bind(cmd);
  vkCmdBindDescriptorSets(cmd, bind_point, layout, index, 1, &set.handle, 0, nullptr);
}

Pipeline make_pipeline(Gpu& gpu, const PipelineDesc& desc) {
  std::vector stages = {stage(VK_SHADER_STAGE_VERTEX_BIT, desc.vertex)};
  if (desc.fragment) stages.push_back(stage(VK_SHADER_STAGE_FRAGMENT_BIT, desc.fragment));

  constexpr uint32_t vec3_bytes = 12;
  const VkVertexInputBindingDescription binding{.stride = desc.vertex_vec3s * vec3_bytes};
  std::vector<VkVertexInputAttributeDescription> attributes(desc.vertex_vec3s);
  for (uint32_t i = 0; i < desc.vertex_vec3s; ++i) attributes[i] = {i, 0, VK_FORMAT_R32G32B32_SFLOAT, i * vec3_bytes};
  const VkPipelineVertexInputStateCreateInfo vertex_input{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      .vertexBindingDescriptionCount = attributes.empty() ? 0U : 1U,
      .pVertexBindingDescriptions = &binding,
      .vertexAttributeDescriptionCount = count(attributes),
      .pVertexAttributeDescriptions = attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewport{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .cullMode = desc.cull, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo multisample{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = desc.samples,
      .pSampleMask = &desc.sample_mask};
  const VkPipelineDepthStencilStateCreateInfo depth_stencil = depth_stencil_state(desc);
  const VkPipelineColorBlendAttachmentState color{.blendEnable = desc.additive,
                                                  .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .dstAlphaBlendFactor = VK_BLEND_FACTOR_ZERO,
                                                  .colorWriteMask = 0xf};
  const VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                  .attachmentCount = desc.fragment ? 1U : 0U,
                                                  .pAttachments = &color};
  const std::vector states = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR, VK_DYNAMIC_STATE_STENCIL_REFERENCE};
  const VkPipelineDynamicStateCreateInfo dynamic{.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                 .dynamicStateCount = count(states),
                                                 .pDynamicStates = states.data()};
  const VkPipelineRenderingCreateInfo rendering{.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                .colorAttachmentCount = 1,
                                                .pColorAttachmentFormats = &desc.rendering_format};

  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .pNext = desc.render_pass ? nullptr : &rendering,
                                          .stageCount = count(stages),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &vertex_input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &multisample,
                                          .pDepthStencilState = &depth_stencil,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = desc.layout,
                                          .renderPass = desc.render_pass,
                                          .subpass = desc.subpass};
  VkPipeline pipeline{};
  check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return {gpu.named(gpu.own(pipeline, vkDestroyPipeline), desc.name), desc.layout, VK_PIPELINE_BIND_POINT_GRAPHICS};
}

Pipeline make_compute_pipeline(Gpu& gpu, const std::string& name, VkPipelineLayout layout, VkShaderModule shader) {
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = stage(VK_SHADER_STAGE_COMPUTE_BIT, shader),
                                         .layout = layout};
  VkPipeline pipeline{};
  check(vkCreateComputePipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return {gpu.named(gpu.own(pipeline, vkDestroyPipeline), name), layout, VK_PIPELINE_BIND_POINT_COMPUTE};
}

}  // namespace kit
