// Pipelines, and the descriptor sets that feed them.
#pragma once

#include "kit/resources.h"

namespace kit {

struct Descriptor {
  VkDescriptorType type{};
  VkDescriptorBufferInfo buffer{};
  VkDescriptorImageInfo image{};
};

Descriptor uniform(const Buffer& buffer);
Descriptor storage(const Buffer& buffer);
Descriptor storage(const Image& image);
Descriptor sampled(const Image& image, VkSampler sampler,
                   VkImageLayout layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
Descriptor input(const Image& image);

struct Set {
  VkDescriptorSetLayout layout{};
  VkDescriptorSet handle{};
};

VkDescriptorSetLayout make_set_layout(Gpu& gpu, const std::vector<VkDescriptorSetLayoutBinding>& bindings,
                                      VkDescriptorSetLayoutCreateFlags flags = 0);
// An unwritten set, with a layout and a pool of its own.
Set allocate_set(Gpu& gpu, const std::string& name, const std::vector<VkDescriptorSetLayoutBinding>& bindings);
// A set whose binding N holds the Nth descriptor.
Set make_set(Gpu& gpu, const std::string& name, const std::vector<Descriptor>& descriptors);

// Every layout has the same push constant range, the largest that all devices allow, so constants outlive a change of
// layout.
constexpr VkPushConstantRange push_range{.stageFlags = VK_SHADER_STAGE_ALL, .size = 128};
VkPipelineLayout make_layout(Gpu& gpu, const std::vector<VkDescriptorSetLayout>& sets = {});

void push(VkCommandBuffer cmd, VkPipelineLayout layout, const auto& value, uint32_t offset = 0) {
  static_assert(sizeof value <= push_range.size);
  vkCmdPushConstants(cmd, layout, push_range.stageFlags, offset, sizeof value, &value);
}

VkShaderModule make_shader(Gpu& gpu, const std::string& name, std::span<const uint32_t> code);

// Draws triangle lists. The viewport, scissor and stencil reference are dynamic.
struct PipelineDesc {
  std::string name;
  VkPipelineLayout layout{};
  VkShaderModule vertex{};
  VkShaderModule fragment{};  // Without one there is no colour attachment.
  VkRenderPass render_pass{};
  uint32_t subpass = 0;
  VkFormat rendering_format = VK_FORMAT_UNDEFINED;  // for dynamic rendering, in place of a render pass
  uint32_t vertex_vec3s = 0;                        // interleaved attributes in binding 0
  VkCullModeFlags cull = VK_CULL_MODE_NONE;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  VkSampleMask sample_mask = ~0U;
  VkCompareOp depth_test = VK_COMPARE_OP_ALWAYS;
  bool depth_write = false;
  VkCompareOp stencil_test = VK_COMPARE_OP_ALWAYS;
  bool stencil_write = false;
  bool additive = false;
};

struct Pipeline {
  VkPipeline handle{};
  VkPipelineLayout layout{};
  VkPipelineBindPoint bind_point{};

  void bind(VkCommandBuffer cmd) const;
  void bind(VkCommandBuffer cmd, const Set& set, uint32_t index = 0) const;
};

Pipeline make_pipeline(Gpu& gpu, const PipelineDesc& desc);
Pipeline make_compute_pipeline(Gpu& gpu, const std::string& name, VkPipelineLayout layout, VkShaderModule shader);

}  // namespace kit
