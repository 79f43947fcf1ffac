#include "probe/pipeline_parts.h"

#include "analysis/settings.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;

constexpr VkFlags input_part = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT;
constexpr VkFlags geometry_part = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
constexpr VkFlags shader_part = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
constexpr VkFlags output_part = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
constexpr VkFlags all_parts = input_part | geometry_part | shader_part | output_part;
constexpr VkFlags linking_flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR |
                                  VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT |
                                  VK_PIPELINE_CREATE_RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT;

VkFlags parts_with(VkDynamicState state) {
  for (const analysis::Setting& setting : analysis::settings()) {
    if (setting.dynamic.state == state || setting.otherwise.state == state) return setting.parts();
  }
  return all_parts;
}

// The parts from which a structure of the chain is taken.
VkFlags parts_with(VkStructureType tag) {
  switch (tag) {
    case VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR:
    case VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT:
    case VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO:
    case VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO: return 0;
    case VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO:
    case VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_LOCATION_INFO: return output_part;
    case VK_STRUCTURE_TYPE_RENDERING_INPUT_ATTACHMENT_INDEX_INFO: return shader_part;
    default: return all_parts;
  }
}

void add_parts(WholePipeline& whole, const VkGraphicsPipelineCreateInfo& from, VkFlags parts) {
  using Info = VkGraphicsPipelineCreateInfo;
  const auto take = [&](auto member, VkFlags holders) {
    if ((parts & holders) != 0 && whole.info.*member == nullptr) whole.info.*member = from.*member;
  };
  take(&Info::pVertexInputState, input_part);
  take(&Info::pInputAssemblyState, input_part);
  take(&Info::pTessellationState, geometry_part);
  take(&Info::pViewportState, geometry_part);
  take(&Info::pRasterizationState, geometry_part);
  take(&Info::pDepthStencilState, shader_part);
  take(&Info::pMultisampleState, shader_part | output_part);
  take(&Info::pColorBlendState, output_part);
  take(&Info::layout, geometry_part | shader_part);
  if ((parts & geometry_part) != 0) {
    whole.info.renderPass = from.renderPass;
    whole.info.subpass = from.subpass;
  }
  for (const auto& stage : items(from.pStages, from.stageCount)) {
    if ((parts & (stage.stage == VK_SHADER_STAGE_FRAGMENT_BIT ? shader_part : geometry_part)) != 0)
      whole.stages.push_back(stage);
  }
  if (const auto* dynamic = from.pDynamicState) {
    for (const VkDynamicState state : items(dynamic->pDynamicStates, dynamic->dynamicStateCount)) {
      if ((parts & parts_with(state)) != 0) whole.dynamic.insert(state);
    }
  }
  for (auto* next = static_cast<VkBaseOutStructure*>(writable(from.pNext)); next != nullptr;) {
    VkBaseOutStructure* link = std::exchange(next, next->pNext);
    if ((parts & parts_with(link->sType)) == 0 || find_in_chain<void>(whole.info.pNext, link->sType) != nullptr)
      continue;
    link->pNext = static_cast<VkBaseOutStructure*>(writable(std::exchange(whole.info.pNext, link)));
  }
}

}  // namespace

bool WholePipeline::always_discards() const {
  return info.pRasterizationState != nullptr && info.pRasterizationState->rasterizerDiscardEnable != VK_FALSE &&
         !dynamic.contains(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE);
}

const VkGraphicsPipelineCreateInfo* WholePipeline::finish(Arena& arena) {
  const std::span<VkDynamicState> states = arena.array<VkDynamicState>(dynamic.size());
  std::ranges::copy(dynamic, states.begin());
  info.pDynamicState =
      arena.make(VkPipelineDynamicStateCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0,
                                                  static_cast<uint32_t>(states.size()), states.data()});
  info.stageCount = stages.size();
  info.pStages = stages.data();
  return &info;
}

Result<WholePipeline> whole_pipeline(replay::Objects& objects, const analysis::Program& program, Arena& arena) {
  WholePipeline whole;
  whole.info.basePipelineIndex = -1;
  VkPipelineCreateFlags2 flags = 0;
  for (size_t index = 0; index <= program.libraries.size(); ++index) {
    const CallRef call = TRY(objects.creation_of(index == 0 ? program.pipeline : program.libraries[index - 1], arena));
    const auto* creation = call.as<args::vkCreateGraphicsPipelines>();
    if (creation == nullptr || creation->createInfoCount != 1) return record::damaged(record::Type::call);
    const VkGraphicsPipelineCreateInfo& info = *creation->pCreateInfos;
    const auto* library = find_in_chain<VkGraphicsPipelineLibraryCreateInfoEXT>(
        info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    flags |= pipeline_flags(info.flags, info.pNext) & ~VkFlags64{linking_flags};
    // The linked pipeline's layout covers those of its libraries.
    if (index == 0) whole.info.layout = info.layout;
    add_parts(whole, info, library != nullptr ? library->flags : program.libraries.empty() ? all_parts : 0);
  }
  whole.info.flags = static_cast<VkFlags>(flags);
  if (flags != whole.info.flags) {
    whole.info.pNext = arena.make(VkPipelineCreateFlags2CreateInfo{
        VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO, whole.info.pNext, flags});
  }
  return whole;
}

}  // namespace gpuwhy::probe
