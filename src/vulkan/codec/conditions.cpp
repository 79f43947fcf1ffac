#include "vulkan/codec/conditions.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {

DescriptorClass descriptor_class(VkDescriptorType type) {
  switch (type) {
    case VK_DESCRIPTOR_TYPE_SAMPLER:
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
    case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT: return DescriptorClass::image;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC: return DescriptorClass::buffer;
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER: return DescriptorClass::texel_buffer;
    case VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK: return DescriptorClass::inline_block;
    case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR: return DescriptorClass::structure;
    default: return DescriptorClass::other;
  }
}

namespace schema {
namespace {

using Pipeline = VkGraphicsPipelineCreateInfo;

constexpr auto vertex_input = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT;
constexpr auto pre_rasterization = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
constexpr auto fragment_shader = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
constexpr auto fragment_output = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
constexpr VkFlags all_parts = vertex_input | pre_rasterization | fragment_shader | fragment_output;

// The parts of a pipeline that this structure itself describes.
VkFlags own_parts(const Pipeline& info) {
  if (const auto* library = find_in_chain<VkGraphicsPipelineLibraryCreateInfoEXT>(
          info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT)) {
    return library->flags;
  }
  const auto* linked =
      find_in_chain<VkPipelineLibraryCreateInfoKHR>(info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  const bool is_library = (pipeline_flags(info.flags, info.pNext) & VK_PIPELINE_CREATE_2_LIBRARY_BIT_KHR) != 0;
  return is_library || (linked != nullptr && linked->libraryCount > 0) ? 0 : all_parts;
}

bool has_part(const Pipeline& info, VkFlags parts) {
  return (own_parts(info) & parts) != 0;
}

bool is_dynamic(const Pipeline& info, VkDynamicState state) {
  const auto* dynamic = info.pDynamicState;
  return dynamic != nullptr && std::ranges::contains(items(dynamic->pDynamicStates, dynamic->dynamicStateCount), state);
}

template <class... States>
bool all_dynamic(const Pipeline& info, States... states) {
  return (is_dynamic(info, states) && ...);
}

bool has_stage(const Pipeline& info, VkShaderStageFlags stages) {
  return has_part(info, pre_rasterization) &&
         std::ranges::any_of(items(info.pStages, info.stageCount),
                             [&](const auto& stage) { return (stage.stage & stages) != 0; });
}

bool rasterizes(const Pipeline& info) {
  return !has_part(info, pre_rasterization) || is_dynamic(info, VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE) ||
         info.pRasterizationState == nullptr || info.pRasterizationState->rasterizerDiscardEnable == VK_FALSE;
}

SubpassUse attachments_used(const Pipeline& info, const Scope& scope) {
  if (info.renderPass != VK_NULL_HANDLE) return scope.facts.subpass_use(info.renderPass, info.subpass);
  // A fragment shader part on its own does not know the formats, so it must give its depth and stencil state.
  if (!has_part(info, fragment_output)) return {.depth_stencil = true};
  const auto* formats =
      find_in_chain<VkPipelineRenderingCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
  if (formats == nullptr) return {};
  return {.color = formats->colorAttachmentCount > 0,
          .depth_stencil = formats->depthAttachmentFormat != VK_FORMAT_UNDEFINED ||
                           formats->stencilAttachmentFormat != VK_FORMAT_UNDEFINED};
}

// Null where the structure was chained to something else, against the specification.
const Pipeline* enclosing_pipeline(const Scope& scope) {
  const Scope* outer = scope.outer;
  const bool found = outer != nullptr && outer->type.tag == VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO;
  return found ? static_cast<const Pipeline*>(outer->data) : nullptr;
}

bool is_static_in(const Scope& scope, VkDynamicState state) {
  const Pipeline* info = enclosing_pipeline(scope);
  return info != nullptr && !is_dynamic(*info, state);
}

}  // namespace

bool is_shared(const VkBufferCreateInfo& info, const Scope& /*scope*/) {
  return info.sharingMode == VK_SHARING_MODE_CONCURRENT;
}

bool is_shared(const VkImageCreateInfo& info, const Scope& /*scope*/) {
  return info.sharingMode == VK_SHARING_MODE_CONCURRENT;
}

bool is_shared(const VkSwapchainCreateInfoKHR& info, const Scope& /*scope*/) {
  return info.imageSharingMode == VK_SHARING_MODE_CONCURRENT;
}

bool takes_samplers(const VkDescriptorSetLayoutBinding& binding, const Scope& /*scope*/) {
  return binding.descriptorType == VK_DESCRIPTOR_TYPE_SAMPLER ||
         binding.descriptorType == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

bool has_images(const VkFramebufferCreateInfo& info, const Scope& /*scope*/) {
  return (info.flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT) == 0;
}

bool writes_images(const VkWriteDescriptorSet& write, const Scope& /*scope*/) {
  return descriptor_class(write.descriptorType) == DescriptorClass::image;
}

bool writes_buffers(const VkWriteDescriptorSet& write, const Scope& /*scope*/) {
  return descriptor_class(write.descriptorType) == DescriptorClass::buffer;
}

bool writes_texel_buffers(const VkWriteDescriptorSet& write, const Scope& /*scope*/) {
  return descriptor_class(write.descriptorType) == DescriptorClass::texel_buffer;
}

bool has_stages(const Pipeline& info, const Scope& /*scope*/) {
  return has_part(info, pre_rasterization | fragment_shader);
}

bool has_input_assembly_state(const Pipeline& info, const Scope& /*scope*/) {
  return has_part(info, vertex_input) && !has_stage(info, VK_SHADER_STAGE_MESH_BIT_EXT);
}

bool has_vertex_input_state(const Pipeline& info, const Scope& scope) {
  return has_input_assembly_state(info, scope) && !is_dynamic(info, VK_DYNAMIC_STATE_VERTEX_INPUT_EXT);
}

bool has_tessellation_state(const Pipeline& info, const Scope& /*scope*/) {
  return has_stage(info, VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT | VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT);
}

bool has_rasterization_state(const Pipeline& info, const Scope& /*scope*/) {
  return has_part(info, pre_rasterization);
}

bool has_viewport_state(const Pipeline& info, const Scope& /*scope*/) {
  return has_part(info, pre_rasterization) && rasterizes(info);
}

bool has_multisample_state(const Pipeline& info, const Scope& /*scope*/) {
  return has_part(info, fragment_shader | fragment_output) && rasterizes(info);
}

bool has_depth_stencil_state(const Pipeline& info, const Scope& scope) {
  return has_part(info, fragment_shader) && rasterizes(info) && attachments_used(info, scope).depth_stencil;
}

bool has_color_blend_state(const Pipeline& info, const Scope& scope) {
  return has_part(info, fragment_output) && rasterizes(info) && attachments_used(info, scope).color;
}

bool has_viewports(const VkPipelineViewportStateCreateInfo& /*state*/, const Scope& scope) {
  return is_static_in(scope, VK_DYNAMIC_STATE_VIEWPORT) && is_static_in(scope, VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT);
}

bool has_scissors(const VkPipelineViewportStateCreateInfo& /*state*/, const Scope& scope) {
  return is_static_in(scope, VK_DYNAMIC_STATE_SCISSOR) && is_static_in(scope, VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT);
}

bool has_sample_mask(const VkPipelineMultisampleStateCreateInfo& /*state*/, const Scope& scope) {
  return is_static_in(scope, VK_DYNAMIC_STATE_SAMPLE_MASK_EXT);
}

bool has_blend_attachments(const VkPipelineColorBlendStateCreateInfo& /*state*/, const Scope& scope) {
  const Pipeline* info = enclosing_pipeline(scope);
  return info != nullptr &&
         !all_dynamic(*info, VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT, VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT,
                      VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT);
}

bool has_color_formats(const VkPipelineRenderingCreateInfo& /*rendering*/, const Scope& scope) {
  const Pipeline* info = enclosing_pipeline(scope);
  return info != nullptr && info->renderPass == VK_NULL_HANDLE && has_part(*info, fragment_output);
}

uint64_t geometry_total(const args::vkCmdBuildAccelerationStructuresKHR& build) {
  uint64_t total = 0;
  for (const auto& info : items(build.pInfos, build.infoCount)) total += info.geometryCount;
  return total;
}

}  // namespace schema
}  // namespace gpuwhy::vulkan
