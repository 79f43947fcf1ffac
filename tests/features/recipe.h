// A graphics pipeline's description with every part open to change. It starts as opaque triangles drawn into Target,
// with a dynamic viewport and scissor, and no shaders.
#pragma once

#include "stage.h"

namespace features {

VkPipelineShaderStageCreateInfo shader_stage(Gpu& gpu, VkShaderStageFlagBits kind, std::span<const uint32_t> code);

struct Recipe {
  Pipeline make(Gpu& gpu, const std::string& name) const;

  VkPipelineLayout layout{};
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  std::vector<VkDynamicState> dynamic = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  VkPrimitiveTopology topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
  uint32_t patch_points = 0;
  std::vector<VkVertexInputBindingDescription> bindings;
  std::vector<VkVertexInputAttributeDescription> attributes;
  uint32_t colors = 1;
  VkFormat depth_stencil = VK_FORMAT_UNDEFINED;
  uint32_t view_mask = 0;
  VkRenderPass render_pass{};  // in place of dynamic rendering
  const void* chain = nullptr;
  // Has the last word.
  std::function<void(VkGraphicsPipelineCreateInfo&)> adjust;
};

}  // namespace features
