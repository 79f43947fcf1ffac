#pragma once

#include "analysis/bound_state.h"
#include "analysis/use_list.h"

namespace gpuwhy::analysis {

How how_for(VkDescriptorType type);

// What shaders use through descriptors.
class DescriptorUses {
 public:
  DescriptorUses(Catalog& catalog, UseIndex& index, UseList& list) : catalog_(catalog), index_(index), list_(list) {}

  void add(const BoundState& state, const BindPoint& point, const Program& program);
  // Once the update has been applied.
  void updated(const vulkan::args::vkUpdateDescriptorSets& update, EventId event);

 private:
  // How a shader sees a binding.
  struct View {
    uint32_t set;
    uint32_t binding;
    Access access;
    uint32_t end;  // of the slots that it can reach

    bool operator==(const View&) const = default;
  };
  struct Held {
    uint32_t slots = 0;
    UseIndex::LeaseId lease = 0;
  };
  // A large array is one source, which follows the updates of its slots.
  struct Array {
    View view;
    UseIndex::SourceId source;
    std::vector<vulkan::Descriptor> slots;
    std::unordered_map<Use, Held, UseHash> held;
  };

  void each_use(const vulkan::Descriptor& descriptor, const View& view, bool possible, const auto& visit);
  UseIndex::SourceId array_source(const vulkan::DescriptorSet& set, const SetBinding& binding, const View& view);
  void refresh(Array& array, const SetBinding& binding, ByteRange slots, EventId event);
  void refresh(const auto& change, EventId event);

  Catalog& catalog_;
  UseIndex& index_;
  UseList& list_;
  std::unordered_map<ObjectId, std::vector<Array>> arrays_;  // by set
};

}  // namespace gpuwhy::analysis
