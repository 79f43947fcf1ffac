#pragma once

// When the specification lets a driver read each pointer that it otherwise ignores. tools/vkgen/rules.py says which
// pointer each of these guards.

#include "vulkan/codec/encode.h"

namespace gpuwhy::vulkan {

enum class DescriptorClass : uint8_t { image, buffer, texel_buffer, inline_block, structure, other };
DescriptorClass descriptor_class(VkDescriptorType type);

namespace schema {

bool is_shared(const VkBufferCreateInfo& info, const Scope& scope);
bool is_shared(const VkImageCreateInfo& info, const Scope& scope);
bool is_shared(const VkSwapchainCreateInfoKHR& info, const Scope& scope);
bool takes_samplers(const VkDescriptorSetLayoutBinding& binding, const Scope& scope);
bool has_images(const VkFramebufferCreateInfo& info, const Scope& scope);
bool writes_images(const VkWriteDescriptorSet& write, const Scope& scope);
bool writes_buffers(const VkWriteDescriptorSet& write, const Scope& scope);
bool writes_texel_buffers(const VkWriteDescriptorSet& write, const Scope& scope);

bool has_stages(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_vertex_input_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_input_assembly_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_tessellation_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_viewport_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_rasterization_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_multisample_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_depth_stencil_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);
bool has_color_blend_state(const VkGraphicsPipelineCreateInfo& info, const Scope& scope);

bool has_viewports(const VkPipelineViewportStateCreateInfo& state, const Scope& scope);
bool has_scissors(const VkPipelineViewportStateCreateInfo& state, const Scope& scope);
bool has_sample_mask(const VkPipelineMultisampleStateCreateInfo& state, const Scope& scope);
bool has_blend_attachments(const VkPipelineColorBlendStateCreateInfo& state, const Scope& scope);
bool has_color_formats(const VkPipelineRenderingCreateInfo& rendering, const Scope& scope);

// The build ranges of all structures are stored in one array. In a recorded or decoded call, ppBuildRangeInfos points
// to that array, whatever its type says.
uint64_t geometry_total(const args::vkCmdBuildAccelerationStructuresKHR& build);

}  // namespace schema
}  // namespace gpuwhy::vulkan
