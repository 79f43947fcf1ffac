#include "analysis/layouts.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::analysis {

using namespace vulkan;

bool PipelineLayout::compatible_for_set(const PipelineLayout& other, uint32_t set) const {
  if (set >= sets.size() || set >= other.sets.size()) return false;
  if (constants_shape != other.constants_shape || independent_sets != other.independent_sets) return false;
  for (uint32_t lower = 0; lower <= set; ++lower) {
    // A library's layout may leave out the sets of other stages.
    const bool left_out = sets[lower] == ObjectId::none || other.sets[lower] == ObjectId::none;
    if (!left_out && set_shapes[lower] != other.set_shapes[lower]) return false;
  }
  return true;
}

uint32_t SetBinding::end() const {
  return std::min<size_t>(count, std::max(held->descriptors.size(), immutable_samplers.size()));
}

Descriptor SetBinding::at(uint32_t slot) const {
  Descriptor descriptor = slot < held->descriptors.size() ? held->descriptors[slot] : Descriptor{};
  if (slot >= immutable_samplers.size()) return descriptor;
  descriptor.sampler = immutable_samplers[slot];
  if (declared->type == VK_DESCRIPTOR_TYPE_SAMPLER) descriptor.type = declared->type;
  return descriptor;
}

PipelineLayout::Shape Layouts::shape_of(Definition definition) {
  std::ranges::sort(definition);
  return shapes_.try_emplace(std::move(definition), shapes_.size() + 1).first->second;
}

const Layouts::SetFacts& Layouts::facts_of(ObjectId set_layout) {
  const auto [entry, added] = sets_.try_emplace(set_layout);
  SetFacts& facts = entry->second;
  if (!added) return facts;
  Arena arena;
  const std::optional<CallRef> call = objects_.creation(set_layout, arena);
  const auto* create = call ? call->as<args::vkCreateDescriptorSetLayout>() : nullptr;
  if (create == nullptr) return facts;

  const VkDescriptorSetLayoutCreateInfo& info = *create->pCreateInfo;
  const auto* extra = find_in_chain<VkDescriptorSetLayoutBindingFlagsCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
  const auto flags = extra != nullptr ? items(extra->pBindingFlags, extra->bindingCount) : std::span<const VkFlags>();
  Definition definition{{UINT32_MAX, info.flags}};
  for (size_t index = 0; const auto& binding : items(info.pBindings, info.bindingCount)) {
    const VkFlags own_flags = index < flags.size() ? flags[index] : 0;
    if ((own_flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0) facts.partially_bound.insert(binding.binding);
    // Two samplers may be defined alike, so their ids are no part of the shape.
    definition.push_back({binding.binding, static_cast<uint32_t>(binding.descriptorType), binding.descriptorCount,
                          binding.stageFlags, own_flags, binding.pImmutableSamplers != nullptr ? 1U : 0U});
    for (VkSampler sampler : items(binding.pImmutableSamplers, binding.descriptorCount))
      facts.immutable_samplers[binding.binding].push_back(id_in(sampler));
    ++index;
  }
  facts.shape = shape_of(std::move(definition));
  return facts;
}

PipelineLayout Layouts::make(std::span<const VkDescriptorSetLayout> sets,
                             std::span<const VkPushConstantRange> constants) {
  PipelineLayout layout;
  for (VkDescriptorSetLayout set : sets.first(std::min<size_t>(sets.size(), most_slots))) {
    layout.sets.push_back(id_in(set));
    layout.set_shapes.push_back(facts_of(id_in(set)).shape);
  }
  Definition ranges;
  for (const VkPushConstantRange& range : constants) ranges.push_back({range.stageFlags, range.offset, range.size});
  layout.constants_shape = shape_of(std::move(ranges));
  return layout;
}

const PipelineLayout& Layouts::find(ObjectId id) {
  const auto [entry, added] = layouts_.try_emplace(id);
  if (!added) return entry->second;
  Arena arena;
  const std::optional<CallRef> call = objects_.creation(id, arena);
  if (const auto* create = call ? call->as<args::vkCreatePipelineLayout>() : nullptr) {
    const VkPipelineLayoutCreateInfo& info = *create->pCreateInfo;
    entry->second = make(items(info.pSetLayouts, info.setLayoutCount),
                         items(info.pPushConstantRanges, info.pushConstantRangeCount));
    entry->second.independent_sets = (info.flags & VK_PIPELINE_LAYOUT_CREATE_INDEPENDENT_SETS_BIT_EXT) != 0;
  }
  return entry->second;
}

std::optional<SetBinding> Layouts::binding_of(const DescriptorSet& set, uint32_t number) {
  const std::vector<SetLayout::Binding>& all = set.layout->bindings;
  const auto found = std::ranges::lower_bound(all, number, {}, &SetLayout::Binding::number);
  if (found == all.end() || found->number != number) return std::nullopt;
  const size_t index = found - all.begin();
  SetBinding binding{&*found, &set.bindings[index], set.count_of(index)};
  const SetFacts& facts = facts_of(set.layout->id);
  if (const auto fixed = facts.immutable_samplers.find(number); fixed != facts.immutable_samplers.end())
    binding.immutable_samplers = fixed->second;
  binding.partially_bound = facts.partially_bound.contains(number);
  return binding;
}

}  // namespace gpuwhy::analysis
