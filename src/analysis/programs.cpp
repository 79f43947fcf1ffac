#include "analysis/programs.h"

#include "analysis/settings.h"
#include "vulkan/codec/chain.h"
#include "vulkan/codec/describe.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

// In the order in which they run.
constexpr auto stage_names = std::to_array<std::pair<VkShaderStageFlagBits, std::string_view>>({
    {VK_SHADER_STAGE_VERTEX_BIT, "vertex"},
    {VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT, "tess_control"},
    {VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT, "tess_evaluation"},
    {VK_SHADER_STAGE_GEOMETRY_BIT, "geometry"},
    {VK_SHADER_STAGE_TASK_BIT_EXT, "task"},
    {VK_SHADER_STAGE_MESH_BIT_EXT, "mesh"},
    {VK_SHADER_STAGE_FRAGMENT_BIT, "fragment"},
    {VK_SHADER_STAGE_COMPUTE_BIT, "compute"},
    {VK_SHADER_STAGE_RAYGEN_BIT_KHR, "raygen"},
    {VK_SHADER_STAGE_INTERSECTION_BIT_KHR, "intersection"},
    {VK_SHADER_STAGE_ANY_HIT_BIT_KHR, "any_hit"},
    {VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR, "closest_hit"},
    {VK_SHADER_STAGE_MISS_BIT_KHR, "miss"},
    {VK_SHADER_STAGE_CALLABLE_BIT_KHR, "callable"},
});

size_t rank_of(VkShaderStageFlagBits bit) {
  return std::ranges::find_if(stage_names, [&](const auto& one) { return one.first == bit; }) - stage_names.begin();
}

// The layer records the creation of each object apart.
template <class Args>
auto only_info(CallRef creation) {
  const Args* call = creation.as<Args>();
  return call != nullptr && call->createInfoCount == 1 ? call->pCreateInfos : nullptr;
}

// Of the creation's shader number `index`.
const VkSpecializationInfo* constants_in(CallRef creation, size_t index) {
  const auto among = [&](const auto* info) {
    const auto stages = items(info->pStages, info->stageCount);
    return index < stages.size() ? stages[index].pSpecializationInfo : nullptr;
  };
  if (const auto* info = only_info<args::vkCreateGraphicsPipelines>(creation)) return among(info);
  if (const auto* info = only_info<args::vkCreateRayTracingPipelinesKHR>(creation)) return among(info);
  if (const auto* info = only_info<args::vkCreateComputePipelines>(creation)) return info->stage.pSpecializationInfo;
  if (const auto* info = only_info<args::vkCreateShadersEXT>(creation)) return info->pSpecializationInfo;
  return nullptr;
}

spirv::Specialization specialization_of(const VkSpecializationInfo* info) {
  spirv::Specialization constants;
  if (info == nullptr) return constants;
  const ByteView data = items(static_cast<const uint8_t*>(info->pData), info->dataSize);
  for (const VkSpecializationMapEntry& entry : items(info->pMapEntries, info->mapEntryCount)) {
    if (entry.size > sizeof(uint64_t) || entry.offset + entry.size > data.size()) continue;
    const ByteView bytes = data.subspan(entry.offset, entry.size);
    constants[entry.constantID].assign(bytes.begin(), bytes.end());
  }
  return constants;
}

// The parts of a pipeline that this structure itself describes.
VkFlags own_parts(const VkGraphicsPipelineCreateInfo& info, bool has_libraries) {
  if (const auto* library = find_in_chain<VkGraphicsPipelineLibraryCreateInfoEXT>(
          info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT)) {
    return library->flags;
  }
  const bool is_library = (pipeline_flags(info.flags, info.pNext) & VK_PIPELINE_CREATE_2_LIBRARY_BIT_KHR) != 0;
  return is_library || has_libraries ? 0 : ~VkFlags{0};
}

VertexInput vertex_input_of(const VkPipelineVertexInputStateCreateInfo& state) {
  VertexInput input;
  for (const auto& one : items(state.pVertexBindingDescriptions, state.vertexBindingDescriptionCount))
    input.bindings[one.binding] = {one.stride, one.inputRate == VK_VERTEX_INPUT_RATE_INSTANCE};
  for (const auto& one : items(state.pVertexAttributeDescriptions, state.vertexAttributeDescriptionCount))
    input.attributes.push_back(one);
  if (const auto* divisors = find_in_chain<VkPipelineVertexInputDivisorStateCreateInfo>(
          state.pNext, VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO)) {
    for (const auto& one : items(divisors->pVertexBindingDivisors, divisors->vertexBindingDivisorCount))
      input.bindings[one.binding].divisor = one.divisor;
  }
  return input;
}

void add_graphics_state(Program& program, CallRef creation, const VkGraphicsPipelineCreateInfo& info, VkFlags parts) {
  const auto lists_dynamic = [dynamic = info.pDynamicState](VkDynamicState state) {
    return dynamic != nullptr &&
           std::ranges::contains(items(dynamic->pDynamicStates, dynamic->dynamicStateCount), state);
  };
  const Json arguments = describe(creation);
  const Json& described = arguments["pCreateInfos"][0];
  program.settings.resize(settings().size());
  for (size_t index = 0; const Setting& setting : settings()) {
    StaticSetting& own = program.settings[index++];
    if ((setting.parts() & parts) == 0) continue;
    own.dynamic |= lists_dynamic(setting.dynamic.state) || lists_dynamic(setting.otherwise.state);
    // State that a pipeline does not include leaves the command buffer's alone.
    const bool included = !described[setting.holder()].is_null();
    own.overwrites = (own.overwrites || included) && !own.dynamic;
    if (included) own.value = value_at(described, setting.in_pipeline);
  }
  if (const auto* state = info.pViewportState) {
    if (!lists_dynamic(VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT))
      program.settings[setting_index("viewports")].count = state->viewportCount;
    if (!lists_dynamic(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT))
      program.settings[setting_index("scissors")].count = state->scissorCount;
  }
  if ((parts & VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT) == 0) return;
  if (info.pVertexInputState != nullptr) program.vertex_input = vertex_input_of(*info.pVertexInputState);
  program.dynamic_strides = lists_dynamic(VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE);
}

}  // namespace

bool Program::has_stage(VkShaderStageFlags bits) const {
  return std::ranges::any_of(stages, [&](const Stage& stage) { return (stage.bit & bits) != 0; });
}

void Programs::add_stages(Program& program, ObjectId creator, CallRef creation) {
  for (size_t index = 0; const ShaderUse& use : shaders_in(creation)) {
    const size_t rank = rank_of(use.stage);
    program.stages.push_back({use.stage, std::string(rank < stage_names.size() ? stage_names[rank].second : "unknown"),
                              std::string(use.entry_point), use.module != ObjectId::none ? use.module : creator,
                              creator, index, specialization_of(constants_in(creation, index))});
    ++index;
  }
}

Program& Programs::load(ObjectId id) {
  const auto [entry, added] = pipelines_.try_emplace(id);
  Program& program = entry->second;
  if (!added) return program;
  program.pipeline = id;
  bool has_layout = false;
  std::unordered_set seen{id};
  for (size_t done = 0; done <= program.libraries.size(); ++done) {
    const ObjectId part = done == 0 ? id : program.libraries[done - 1];
    Arena arena;
    const std::optional<CallRef> creation = objects_.creation(part, arena);
    if (!creation) continue;
    const std::vector<ObjectId> libraries = libraries_in(*creation);
    std::ranges::copy_if(libraries, std::back_inserter(program.libraries),
                         [&](ObjectId library) { return seen.insert(library).second; });
    add_stages(program, part, *creation);
    each_handle(*creation, [&](std::string_view, VkObjectType type, ObjectId layout) {
      if (type == VK_OBJECT_TYPE_PIPELINE_LAYOUT && !std::exchange(has_layout, true))
        program.layout = layouts_.find(layout);
    });
    if (const auto* info = only_info<args::vkCreateGraphicsPipelines>(*creation))
      add_graphics_state(program, *creation, *info, own_parts(*info, !libraries.empty()));
  }
  return program;
}

const Program& Programs::reflected(const BoundShaders& shaders) {
  const auto [entry, added] = combinations_.try_emplace(shaders);
  Program& program = entry->second;
  if (!added) return program;
  for (const auto& [bit, id] : shaders) {
    Arena arena;
    const std::optional<CallRef> creation = objects_.creation(id, arena);
    const auto* info = creation ? only_info<args::vkCreateShadersEXT>(*creation) : nullptr;
    if (info == nullptr) continue;
    add_stages(program, id, *creation);
    if (info->setLayoutCount < program.layout.sets.size()) continue;
    program.layout = layouts_.make(items(info->pSetLayouts, info->setLayoutCount),
                                   items(info->pPushConstantRanges, info->pushConstantRangeCount));
  }
  if (!program.has_stage(VK_SHADER_STAGE_COMPUTE_BIT)) {
    for (const Setting& setting : settings()) program.settings.push_back({.dynamic = setting.dynamic.call.has_value()});
  }
  return reflect(program);
}

Result<spirv::Shader> Programs::shader_of(const Stage& stage) {
  Arena arena;
  const std::optional<CallRef> creation = objects_.creation(stage.object, arena);
  const auto* object = creation ? only_info<args::vkCreateShadersEXT>(*creation) : nullptr;
  if (object != nullptr && object->codeType != VK_SHADER_CODE_TYPE_SPIRV_EXT)
    return fail("it was made from a driver's binary; have the program give SPIR-V");
  const std::vector<ShaderUse> uses = creation ? shaders_in(*creation) : std::vector<ShaderUse>();
  const size_t index = stage.object == stage.creator ? stage.index : 0;
  if (index >= uses.size()) return fail("the capture lacks its code; capture again");
  return spirv::Shader::load(uses[index].code, stage.name, stage.entry_point, stage.specialization);
}

const Program& Programs::reflect(Program& program) {
  if (std::exchange(program.reflected, true)) return program;
  std::ranges::stable_sort(program.stages, {}, [](const Stage& stage) { return rank_of(stage.bit); });
  std::map<std::pair<uint32_t, uint32_t>, ProgramBinding> merged;
  for (Stage& stage : program.stages) {
    const auto [entry, added] = interfaces_.try_emplace({stage.object, stage.object == stage.creator ? stage.index : 0,
                                                         stage.name + " " + stage.entry_point, stage.specialization});
    if (added) entry->second = shader_of(stage).transform(spirv::interface_of);
    stage.interface = &entry->second;
    program.unreadable |= !entry->second;
    if (!entry->second) continue;
    program.traces_rays |= entry->second->traces_rays;
    program.through_addresses.add(entry->second->through_addresses);
    for (const spirv::UsedBinding& used : entry->second->bindings) {
      ProgramBinding& binding = merged[{used.declared.set, used.declared.binding}];
      binding.set = used.declared.set;
      binding.number = used.declared.binding;
      binding.access.add(used.access);
      binding.elements.insert(used.elements.begin(), used.elements.end());
      if (used.computes_index)
        binding.computed_below = std::max(binding.computed_below, used.declared.count.value_or(UINT32_MAX));
    }
  }
  for (auto& [place, binding] : merged) program.bindings.push_back(std::move(binding));
  if (program.unreadable) allow_for_anything(program);
  return program;
}

void Programs::allow_for_anything(Program& program) {
  program.through_addresses = {true, true};
  program.traces_rays = true;
  program.bindings.clear();
  for (uint32_t set = 0; set < program.layout.sets.size(); ++set) {
    const auto* layout = objects_.find<SetLayout>(program.layout.sets[set]);
    if (layout == nullptr) continue;
    for (const SetLayout::Binding& binding : layout->bindings)
      program.bindings.push_back({set, binding.number, {true, true}, {}, UINT32_MAX});
  }
}

}  // namespace gpuwhy::analysis
