#include "vulkan/transfer/sample_copier.h"

#include <array>

#include "copy_depth_from_plain.spv.h"
#include "copy_depth_from_samples.spv.h"
#include "copy_float_from_plain.spv.h"
#include "copy_float_from_samples.spv.h"
#include "copy_sint_from_plain.spv.h"
#include "copy_sint_from_samples.spv.h"
#include "copy_stencil_from_plain.spv.h"
#include "copy_stencil_from_samples.spv.h"
#include "copy_uint_from_plain.spv.h"
#include "copy_uint_from_samples.spv.h"
#include "image/format.h"
#include "whole_target_vertex.spv.h"

namespace gpuwhy::vulkan {
namespace {

using Code = std::span<const uint32_t>;

struct Choice {
  uint32_t sample;
  uint32_t stencil_bit;
};

Code fragment_code(VkFormat format, VkImageAspectFlagBits aspect, bool from_samples) {
  const auto pick = [&](Code samples, Code plain) { return from_samples ? samples : plain; };
  if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT) return pick(copy_depth_from_samples, copy_depth_from_plain);
  if (aspect == VK_IMAGE_ASPECT_STENCIL_BIT) return pick(copy_stencil_from_samples, copy_stencil_from_plain);
  switch (image::aspect_layout(format, aspect).numeric) {
    case image::Numeric::uint: return pick(copy_uint_from_samples, copy_uint_from_plain);
    case image::Numeric::sint: return pick(copy_sint_from_samples, copy_sint_from_plain);
    default: return pick(copy_float_from_samples, copy_float_from_plain);
  }
}

VkImageLayout attachment_layout(VkImageAspectFlagBits aspect) {
  return aspect == VK_IMAGE_ASPECT_COLOR_BIT ? VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
                                             : VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
}

}  // namespace

Result<void> SampleCopier::create_layouts() {
  const DeviceFunctions& vk = *batch_.gpu().vk;
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1, VK_SHADER_STAGE_FRAGMENT_BIT};
  set_layout_ = TRY(owner_.create(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                                  {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1, &binding},
                                  "vkCreateDescriptorSetLayout"));
  const VkPushConstantRange range{VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(Choice)};
  layout_ = TRY(owner_.create(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                              {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &range},
                              "vkCreatePipelineLayout"));
  return {};
}

Result<VkRenderPass> SampleCopier::create_pass(const Key& key) {
  const DeviceFunctions& vk = *batch_.gpu().vk;
  const VkImageLayout layout = attachment_layout(key.aspect);
  const VkAttachmentDescription attachment{.format = key.format,
                                           .samples = key.samples,
                                           .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
                                           .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                           .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
                                           .stencilStoreOp = VK_ATTACHMENT_STORE_OP_STORE,
                                           .initialLayout = layout,
                                           .finalLayout = layout};
  const VkAttachmentReference reference{0, layout};
  const VkSubpassDescription subpass =
      key.aspect == VK_IMAGE_ASPECT_COLOR_BIT
          ? VkSubpassDescription{.colorAttachmentCount = 1, .pColorAttachments = &reference}
          : VkSubpassDescription{.pDepthStencilAttachment = &reference};
  return owner_.create(vk.vkCreateRenderPass, vk.vkDestroyRenderPass,
                       {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &attachment, 1, &subpass},
                       "vkCreateRenderPass");
}

Result<SampleCopier::Program> SampleCopier::program_for(const Key& key) {
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  if (layout_ == VK_NULL_HANDLE) TRY(create_layouts());
  const DeviceFunctions& vk = *batch_.gpu().vk;

  Owner modules(batch_.gpu());
  const auto stage = [&](VkShaderStageFlagBits which, Code code) -> Result<VkPipelineShaderStageCreateInfo> {
    VkShaderModule module =
        TRY(modules.create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
                           {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(), code.data()},
                           "vkCreateShaderModule"));
    return VkPipelineShaderStageCreateInfo{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, which, module, "main"};
  };
  const Code fragment = fragment_code(key.format, key.aspect, key.samples == VK_SAMPLE_COUNT_1_BIT);
  const std::array stages{TRY(stage(VK_SHADER_STAGE_VERTEX_BIT, whole_target_vertex)),
                          TRY(stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment))};

  const VkPipelineVertexInputStateCreateInfo vertices{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                        nullptr, 0, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewport{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const uint64_t mask = uint64_t{1} << key.sample;
  const std::array mask_words{static_cast<VkSampleMask>(mask), static_cast<VkSampleMask>(mask >> 32)};
  const VkPipelineMultisampleStateCreateInfo multisample{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = key.samples,
      .pSampleMask = mask_words.data()};
  const VkStencilOpState replace{.passOp = VK_STENCIL_OP_REPLACE, .compareOp = VK_COMPARE_OP_ALWAYS};
  const VkBool32 is_depth = key.aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? VK_TRUE : VK_FALSE;
  const VkPipelineDepthStencilStateCreateInfo depth_stencil{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = is_depth,
      .depthWriteEnable = is_depth,
      .depthCompareOp = VK_COMPARE_OP_ALWAYS,
      .stencilTestEnable = key.aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? VK_TRUE : VK_FALSE,
      .front = replace,
      .back = replace};
  const VkPipelineColorBlendAttachmentState all_channels{.colorWriteMask = 0xf};
  const VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                  .attachmentCount = key.aspect == VK_IMAGE_ASPECT_COLOR_BIT ? 1U : 0U,
                                                  .pAttachments = &all_channels};
  const std::array states{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR, VK_DYNAMIC_STATE_STENCIL_WRITE_MASK,
                          VK_DYNAMIC_STATE_STENCIL_REFERENCE};
  const VkPipelineDynamicStateCreateInfo dynamic{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0,
                                                 states.size(), states.data()};

  Program program{.pass = TRY(create_pass(key))};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = stages.size(),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &vertices,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &multisample,
                                          .pDepthStencilState = &depth_stencil,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = layout_,
                                          .renderPass = program.pass};
  TRY(check(vk.vkCreateGraphicsPipelines(batch_.gpu().device, VK_NULL_HANDLE, 1, &info, nullptr, &program.pipeline),
            "vkCreateGraphicsPipelines"));
  owner_.adopt(program.pipeline, vk.vkDestroyPipeline);
  return programs_[key] = program;
}

Result<VkImageView> SampleCopier::view_of(const Image& image, const Subresource& subresource,
                                          VkImageAspectFlags aspects) {
  const DeviceFunctions& vk = *batch_.gpu().vk;
  return batch_.scratch().create(vk.vkCreateImageView, vk.vkDestroyImageView,
                                 {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image.as<VkImage>(),
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = image.info.format,
                                  .subresourceRange = {aspects, 0, 1, subresource.layer, 1}},
                                 "vkCreateImageView");
}

Result<VkDescriptorSet> SampleCopier::set_for(VkImageView view) {
  const Gpu& gpu = batch_.gpu();
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1};
  VkDescriptorPool pool = TRY(batch_.scratch().create(
      gpu.vk->vkCreateDescriptorPool, gpu.vk->vkDestroyDescriptorPool,
      {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size}, "vkCreateDescriptorPool"));
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1,
                                         &set_layout_};
  VkDescriptorSet set = VK_NULL_HANDLE;
  TRY(check(gpu.vk->vkAllocateDescriptorSets(gpu.device, &info, &set), "vkAllocateDescriptorSets"));
  const VkDescriptorImageInfo image{VK_NULL_HANDLE, view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
  const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 1, size.type, &image};
  gpu.vk->vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
  return set;
}

Result<void> SampleCopier::copy(Image& source, const ImageBox& from, Image& destination, const ImageBox& to) {
  if (!batch_.gpu().can_draw)
    return fail("a multisampled image cannot be read without a graphics queue; capture a program that has one");
  const DeviceFunctions& vk = *batch_.gpu().vk;
  const VkImageAspectFlagBits aspect = to.subresource.aspect;
  const VkExtent3D size = destination.info.extent;
  const Program program = TRY(program_for({destination.info.format, aspect, destination.info.samples, to.sample}));
  VkDescriptorSet set = TRY(set_for(TRY(view_of(source, from.subresource, aspect))));
  VkImageView target = TRY(view_of(destination, to.subresource, destination.aspects));
  VkFramebuffer framebuffer = TRY(batch_.scratch().create(
      vk.vkCreateFramebuffer, vk.vkDestroyFramebuffer,
      {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, program.pass, 1, &target, size.width, size.height, 1},
      "vkCreateFramebuffer"));

  const BorrowedLayout read(batch_, source, from.subresource, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
  const BorrowedLayout written(batch_, destination, to.subresource, attachment_layout(aspect));
  batch_.barrier();
  VkCommandBuffer commands = batch_.commands();
  const VkRect2D area{{to.offset.x, to.offset.y}, {to.extent.width, to.extent.height}};
  const VkViewport viewport{0, 0, static_cast<float>(size.width), static_cast<float>(size.height), 0, 1};
  const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, program.pass, framebuffer, area};
  vk.vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, program.pipeline);
  vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout_, 0, 1, &set, 0, nullptr);
  vk.vkCmdSetViewport(commands, 0, 1, &viewport);
  vk.vkCmdSetScissor(commands, 0, 1, &area);
  const auto draw = [&](uint32_t stencil_bit, uint32_t write_mask) {
    const Choice choice{from.sample, stencil_bit};
    vk.vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof choice, &choice);
    vk.vkCmdSetStencilWriteMask(commands, VK_STENCIL_FACE_FRONT_AND_BACK, write_mask);
    vk.vkCmdSetStencilReference(commands, VK_STENCIL_FACE_FRONT_AND_BACK, stencil_bit);
    vk.vkCmdDraw(commands, 3, 1, 0, 0);
  };
  draw(0, 0xff);
  for (uint32_t bit = 1; aspect == VK_IMAGE_ASPECT_STENCIL_BIT && bit <= 0x80; bit <<= 1) draw(bit, bit);
  vk.vkCmdEndRenderPass(commands);
  return {};
}

}  // namespace gpuwhy::vulkan
