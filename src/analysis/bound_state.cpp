#include "analysis/bound_state.h"

#include "analysis/settings.h"
#include "vulkan/codec/describe.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

constexpr VkShaderStageFlags graphics_stages =
    VK_SHADER_STAGE_ALL_GRAPHICS | VK_SHADER_STAGE_TASK_BIT_EXT | VK_SHADER_STAGE_MESH_BIT_EXT;
constexpr VkShaderStageFlags ray_stages = VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_INTERSECTION_BIT_KHR |
                                          VK_SHADER_STAGE_ANY_HIT_BIT_KHR | VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR |
                                          VK_SHADER_STAGE_MISS_BIT_KHR | VK_SHADER_STAGE_CALLABLE_BIT_KHR;
// As in Bindings::points.
constexpr std::array<VkShaderStageFlags, 3> point_stages{graphics_stages, VK_SHADER_STAGE_COMPUTE_BIT, ray_stages};

VkShaderStageFlags stages_of(VkPipelineBindPoint point) {
  return point_stages[point == VK_PIPELINE_BIND_POINT_GRAPHICS ? 0 : point == VK_PIPELINE_BIND_POINT_COMPUTE ? 1 : 2];
}

void each_point(Bindings& bindings, VkShaderStageFlags stages, const auto& visit) {
  for (size_t index = 0; index < point_stages.size(); ++index) {
    if ((stages & point_stages[index]) != 0) visit(bindings.points[index]);
  }
}

// Disturbs the other sets as the specification's "Pipeline Layout Compatibility" says, and gives the place for this
// one.
BoundSet& make_room(BindPoint& point, uint32_t number, const PipelineLayout& layout, EventId event) {
  if (number >= point.sets.size()) point.sets.resize(number + 1);
  const auto clashes = [&](uint32_t set) {
    const BoundSet& bound = point.sets[set];
    return bound.layout != nullptr && !bound.disturbed && !bound.layout->compatible_for_set(layout, set);
  };
  for (uint32_t other = 0; other < point.sets.size(); ++other) {
    BoundSet& bound = point.sets[other];
    if (other != number && !bound.disturbed && clashes(std::min(other, number))) bound.disturbed = event;
  }
  BoundSet& bound = point.sets[number];
  if (!serves(bound, number, layout)) bound.pushed.reset();
  bound.layout = &layout;
  bound.event = event;
  bound.id = ObjectId::none;
  bound.dynamic_offsets.clear();
  bound.disturbed.reset();
  return bound;
}

uint64_t dynamic_count(const DescriptorSet* set) {
  uint64_t count = 0;
  if (set == nullptr) return count;
  for (const SetLayout::Binding& binding : set->layout->bindings) {
    if (is_dynamic(binding.type)) count += binding.count;
  }
  return count;
}

void bind_buffers(std::map<uint32_t, BoundBuffer>& slots, const auto& bind, const VkDeviceSize* sizes) {
  for (uint32_t index = 0; index < bind.bindingCount; ++index) {
    slots[bind.firstBinding + index] = {id_in(bind.pBuffers[index]), bind.pOffsets[index],
                                        sizes != nullptr ? sizes[index] : VK_WHOLE_SIZE};
  }
}

void bind_indices(Bindings& bindings, const auto& bind, uint64_t size) {
  bindings.index_buffer = {id_in(bind.buffer), bind.offset, size};
  bindings.index_type = bind.indexType;
}

}  // namespace

bool serves(const BoundSet& set, uint32_t number, const PipelineLayout& layout) {
  return set.layout != nullptr && !set.disturbed && set.layout->compatible_for_set(layout, number);
}

void Catalog::update_sets(CallRef call) {
  const auto* update = call.as<args::vkUpdateDescriptorSets>();
  if (update == nullptr) return;
  for (const auto& write : items(update->pDescriptorWrites, update->descriptorWriteCount))
    objects.load(id_in(write.dstSet));
  for (const auto& copy : items(update->pDescriptorCopies, update->descriptorCopyCount)) {
    objects.load(id_in(copy.srcSet));
    objects.load(id_in(copy.dstSet));
  }
  objects.graph().update(call);
}

void BoundState::enter(capture::StateMark::Reason reason) {
  bindings_ = {};
  if (reason != capture::StateMark::Reason::primary) return;
  execution_.emplace(catalog_.objects.graph());
  condition_.reset();
  locations_.clear();
}

void BoundState::bind_pipeline(const args::vkCmdBindPipeline& bind, EventId event) {
  each_point(bindings_, stages_of(bind.pipelineBindPoint), [&](BindPoint& point) {
    point.pipeline = id_in(bind.pipeline);
    point.shaders.clear();
  });
  if (bind.pipelineBindPoint == VK_PIPELINE_BIND_POINT_GRAPHICS) bindings_.pipelines[id_in(bind.pipeline)] = event;
}

void BoundState::bind_shaders(const args::vkCmdBindShadersEXT& bind) {
  for (uint32_t index = 0; index < bind.stageCount; ++index) {
    each_point(bindings_, bind.pStages[index], [&](BindPoint& point) {
      point.pipeline = ObjectId::none;
      point.shaders.erase(bind.pStages[index]);
      if (bind.pShaders != nullptr && bind.pShaders[index] != VK_NULL_HANDLE)
        point.shaders[bind.pStages[index]] = id_in(bind.pShaders[index]);
    });
  }
}

void BoundState::bind_sets(const auto& bind, VkShaderStageFlags stages, EventId event) {
  const PipelineLayout& layout = catalog_.layouts.find(id_in(bind.layout));
  std::span<const uint32_t> offsets = items(bind.pDynamicOffsets, bind.dynamicOffsetCount);
  uint32_t number = bind.firstSet;
  for (VkDescriptorSet handle : items(bind.pDescriptorSets, bind.descriptorSetCount)) {
    if (number >= most_slots) return;
    const ObjectId id = id_in(handle);
    const size_t taken =
        offsets.empty() ? 0 : std::min(offsets.size(), dynamic_count(catalog_.objects.find<DescriptorSet>(id)));
    each_point(bindings_, stages, [&](BindPoint& point) {
      BoundSet& bound = make_room(point, number, layout, event);
      bound.id = id;
      bound.pushed.reset();
      bound.dynamic_offsets.assign(offsets.begin(), offsets.begin() + taken);
    });
    offsets = offsets.subspan(taken);
    ++number;
  }
}

void BoundState::push_set(const auto& push, VkShaderStageFlags stages, EventId event) {
  const PipelineLayout& layout = catalog_.layouts.find(id_in(push.layout));
  const auto* set_layout =
      push.set < layout.sets.size() ? catalog_.objects.find<SetLayout>(layout.sets[push.set]) : nullptr;
  if (set_layout == nullptr) return;
  each_point(bindings_, stages, [&](BindPoint& point) {
    std::shared_ptr<DescriptorSet>& set = make_room(point, push.set, layout, event).pushed;
    if (set == nullptr) {
      set = std::make_shared<DescriptorSet>();
      set->layout = set_layout;
      set->bindings.resize(set_layout->bindings.size());
    }
    for (const auto& write : items(push.pDescriptorWrites, push.descriptorWriteCount)) set->write(write);
  });
}

void BoundState::push_constants(const auto& push) {
  const ByteView bytes = items(static_cast<const uint8_t*>(push.pValues), push.size);
  bindings_.pushes.push_back(
      {&catalog_.layouts.find(id_in(push.layout)), push.stageFlags, push.offset, {bytes.begin(), bytes.end()}});
}

void BoundState::set_vertex_input(const args::vkCmdSetVertexInputEXT& set) {
  VertexInput input;
  for (const auto& one : items(set.pVertexBindingDescriptions, set.vertexBindingDescriptionCount)) {
    input.bindings[one.binding] = {one.stride, one.inputRate == VK_VERTEX_INPUT_RATE_INSTANCE, one.divisor};
    bindings_.strides[one.binding] = one.stride;
  }
  for (const auto& one : items(set.pVertexAttributeDescriptions, set.vertexAttributeDescriptionCount))
    input.attributes.push_back({one.location, one.binding, one.format, one.offset});
  bindings_.vertex_input = std::move(input);
}

void BoundState::set_settings(CallRef call, EventId event) {
  const std::span<const size_t> changed = settings_set_by(call.call());
  if (changed.empty()) return;
  const Json arguments = describe(call);
  for (const size_t index : changed) {
    DynamicSetting& setting = bindings_.settings[index];
    if (apply_command(settings()[index], call.call(), arguments, setting.value)) setting.event = event;
  }
}

void BoundState::follow_pass(CallRef call) {
  each_handle(call, [&](std::string_view, VkObjectType, ObjectId id) { catalog_.objects.load(id); });
  execution_->apply(call);
  locations_.clear();
}

void BoundState::apply(CallRef call, EventId event) {
  using namespace args;
  switch (call.call()) {
    case Call::vkCmdBindPipeline: return bind_pipeline(call.get<vkCmdBindPipeline>(), event);
    case Call::vkCmdBindShadersEXT: return bind_shaders(call.get<vkCmdBindShadersEXT>());
    case Call::vkCmdBindDescriptorSets: {
      const auto& bind = call.get<vkCmdBindDescriptorSets>();
      return bind_sets(bind, stages_of(bind.pipelineBindPoint), event);
    }
    case Call::vkCmdBindDescriptorSets2: {
      const auto& bind = *call.get<vkCmdBindDescriptorSets2>().pBindDescriptorSetsInfo;
      return bind_sets(bind, bind.stageFlags, event);
    }
    case Call::vkCmdPushDescriptorSet: {
      const auto& push = call.get<vkCmdPushDescriptorSet>();
      return push_set(push, stages_of(push.pipelineBindPoint), event);
    }
    case Call::vkCmdPushDescriptorSet2: {
      const auto& push = *call.get<vkCmdPushDescriptorSet2>().pPushDescriptorSetInfo;
      return push_set(push, push.stageFlags, event);
    }
    case Call::vkCmdPushConstants: return push_constants(call.get<vkCmdPushConstants>());
    case Call::vkCmdPushConstants2: return push_constants(*call.get<vkCmdPushConstants2>().pPushConstantsInfo);
    case Call::vkCmdBindVertexBuffers:
      return bind_buffers(bindings_.vertex_buffers, call.get<vkCmdBindVertexBuffers>(), nullptr);
    case Call::vkCmdBindVertexBuffers2: {
      const auto& bind = call.get<vkCmdBindVertexBuffers2>();
      for (uint32_t slot = bind.firstBinding; const uint64_t stride : items(bind.pStrides, bind.bindingCount))
        bindings_.strides[slot++] = stride;
      return bind_buffers(bindings_.vertex_buffers, bind, bind.pSizes);
    }
    case Call::vkCmdSetVertexInputEXT: return set_vertex_input(call.get<vkCmdSetVertexInputEXT>());
    case Call::vkCmdBindIndexBuffer: return bind_indices(bindings_, call.get<vkCmdBindIndexBuffer>(), VK_WHOLE_SIZE);
    case Call::vkCmdBindIndexBuffer2:
      return bind_indices(bindings_, call.get<vkCmdBindIndexBuffer2>(), call.get<vkCmdBindIndexBuffer2>().size);
    case Call::vkCmdBindTransformFeedbackBuffersEXT: {
      const auto& bind = call.get<vkCmdBindTransformFeedbackBuffersEXT>();
      return bind_buffers(bindings_.feedback_buffers, bind, bind.pSizes);
    }
    case Call::vkCmdBeginTransformFeedbackEXT: bindings_.feeds_back = true; return;
    case Call::vkCmdEndTransformFeedbackEXT: bindings_.feeds_back = false; return;
    case Call::vkCmdBeginConditionalRenderingEXT:
      condition_ = *call.get<vkCmdBeginConditionalRenderingEXT>().pConditionalRenderingBegin;
      condition_->pNext = nullptr;
      return;
    case Call::vkCmdEndConditionalRenderingEXT: return condition_.reset();
    case Call::vkCmdSetRenderingAttachmentLocations: {
      const auto& info = *call.get<vkCmdSetRenderingAttachmentLocations>().pLocationInfo;
      const auto given = items(info.pColorAttachmentLocations, info.colorAttachmentCount);
      return locations_.assign(given.begin(), given.end());
    }
    default:
      if (begins_pass(call.call()) || begins_subpass(call.call()) || ends_pass(call.call())) return follow_pass(call);
      set_settings(call, event);
  }
}

const BindPoint& BoundState::point_of(Call work) const {
  const std::string_view name = schema::info(work).arguments.name;
  return bindings_.points[name.starts_with("vkCmdDraw") ? 0 : name.starts_with("vkCmdDispatch") ? 1 : 2];
}

const Program* BoundState::program_at(const BindPoint& point) const {
  if (point.pipeline != ObjectId::none) return &catalog_.programs.reflected(point.pipeline);
  return point.shaders.empty() ? nullptr : &catalog_.programs.reflected(point.shaders);
}

const DescriptorSet* BoundState::contents_of(const BoundSet& set) const {
  return set.pushed != nullptr ? set.pushed.get() : catalog_.objects.find<DescriptorSet>(set.id);
}

const Json& BoundState::setting(const Program& program, size_t index) const {
  static const Json none;
  if (index >= program.settings.size()) return none;
  if (!program.settings[index].dynamic) return program.settings[index].value;
  const auto set = bindings_.settings.find(index);
  return set != bindings_.settings.end() ? set->second.value : none;
}

const VertexInput* BoundState::vertex_input(const Program& program) const {
  const std::optional<VertexInput>& input = program.vertex_input ? program.vertex_input : bindings_.vertex_input;
  return input && program.has_stage(VK_SHADER_STAGE_VERTEX_BIT) ? &*input : nullptr;
}

}  // namespace gpuwhy::analysis
