#include "analysis/descriptor_uses.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

// Up to this many slots are listed anew for each draw.
constexpr uint32_t largest_small_array = 4;

}  // namespace

How how_for(VkDescriptorType type) {
  switch (type) {
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC: return How::uniform;
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE: return How::storage;
    case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT: return How::input_attachment;
    case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR: return How::acceleration_structure;
    default: return How::sampled;
  }
}

void DescriptorUses::each_use(const Descriptor& descriptor, const View& view, bool possible, const auto& visit) {
  if (descriptor.type == Descriptor::unwritten) return;
  const auto offer = [&](ObjectId id, How how) {
    if (id == ObjectId::none) return;
    const bool as_seen = how == How::storage || view.access == Access::none;
    Use use = list_.use_of(id, how, as_seen ? view.access : Access::read, view.binding);
    use.set = view.set;
    use.possible = possible;
    visit(use);
  };
  offer(descriptor.resource, how_for(descriptor.type));
  offer(descriptor.sampler, How::sampler);
}

void DescriptorUses::add(const BoundState& state, const BindPoint& point, const Program& program) {
  for (const ProgramBinding& used : program.bindings) {
    if (used.set >= point.sets.size()) continue;
    const BoundSet& bound = point.sets[used.set];
    const DescriptorSet* set = state.contents_of(bound);
    const auto binding = set != nullptr ? catalog_.layouts.binding_of(*set, used.number) : std::nullopt;
    if (!binding) continue;
    // What a driver does with a set that is undefined is not known, but it often goes on using it.
    const bool doubtful = program.unreadable || !serves(bound, used.set, program.layout);
    list_.add({.resource = stored_id(bound.id),
               .how = How::descriptor_set,
               .access = Access::read,
               .possible = doubtful,
               .set = used.set});

    const View view{used.set, used.number, access_of(used.access.reads, used.access.writes),
                    std::min(used.computed_below, binding->count)};
    const auto add_slot = [&](uint32_t slot, bool possible) {
      each_use(binding->at(slot), view, possible || doubtful, [&](const Use& use) { list_.add(use); });
    };
    for (const uint32_t slot : used.elements) add_slot(slot, false);
    if (view.end > largest_small_array && bound.pushed == nullptr) {
      list_.sources.push_back(array_source(*set, *binding, view));
      continue;
    }
    for (uint32_t slot = 0; slot < std::min(view.end, binding->end()); ++slot) {
      if (!used.elements.contains(slot)) add_slot(slot, view.end > 1);
    }
  }
}

UseIndex::SourceId DescriptorUses::array_source(const DescriptorSet& set, const SetBinding& binding, const View& view) {
  std::vector<Array>& arrays = arrays_[set.id];
  if (const auto known = std::ranges::find(arrays, view, &Array::view); known != arrays.end()) return known->source;
  Array& array = arrays.emplace_back(view, index_.add_source());
  refresh(array, binding, all_bytes, EventId{0});
  return array.source;
}

void DescriptorUses::refresh(Array& array, const SetBinding& binding, ByteRange slots, EventId event) {
  slots = slots.clipped({0, std::min(array.view.end, binding.end())});
  if (slots.end > array.slots.size()) array.slots.resize(slots.end);
  for (uint64_t slot = slots.begin; slot < slots.end; ++slot) {
    // The new one first, so that a use which both have goes on unbroken.
    each_use(binding.at(slot), array.view, true, [&](const Use& use) {
      Held& held = array.held[use];
      if (held.slots++ == 0) held.lease = index_.add_lease(array.source, use, event, list_.end_of(use));
    });
    each_use(std::exchange(array.slots[slot], binding.at(slot)), array.view, true, [&](const Use& use) {
      Held& held = array.held[use];
      if (--held.slots == 0) index_.end_lease(held.lease, event);
    });
  }
}

// For a write or a copy, which may run on into later bindings.
void DescriptorUses::refresh(const auto& change, EventId event) {
  const auto arrays = arrays_.find(id_in(change.dstSet));
  const auto* set = catalog_.objects.find<DescriptorSet>(id_in(change.dstSet));
  if (arrays == arrays_.end() || set == nullptr) return;
  const ByteRange slots{change.dstArrayElement, uint64_t{change.dstArrayElement} + change.descriptorCount};
  const std::optional<SetBinding> first = catalog_.layouts.binding_of(*set, change.dstBinding);
  const bool spills = !first || slots.end > first->count;
  for (Array& array : arrays->second) {
    const uint32_t number = array.view.binding;
    if (number != change.dstBinding && (number < change.dstBinding || !spills)) continue;
    if (const auto binding = catalog_.layouts.binding_of(*set, number))
      refresh(array, *binding, number == change.dstBinding ? slots : ByteRange{0, slots.end}, event);
  }
}

void DescriptorUses::updated(const args::vkUpdateDescriptorSets& update, EventId event) {
  for (const auto& write : items(update.pDescriptorWrites, update.descriptorWriteCount)) refresh(write, event);
  for (const auto& copy : items(update.pDescriptorCopies, update.descriptorCopyCount)) refresh(copy, event);
}

}  // namespace gpuwhy::analysis
