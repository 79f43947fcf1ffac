#pragma once

#include <unordered_set>

#include "vulkan/state/graph.h"

namespace gpuwhy::vulkan {

// Keeps report_writes from walking a set again each time that one batch binds it, which for a bindless set would take
// as long as its size times the draws.
class BindFilter {
 public:
  explicit BindFilter(const Graph& graph) : graph_(graph) {}

  // Nulls the sets of a decoded bind that cannot be written in any new place.
  void drop_repeats(CallRef call) {
    if (auto* first = call.as<args::vkCmdBindDescriptorSets>())
      drop_repeats(first->pDescriptorSets, first->descriptorSetCount);
    if (auto* second = call.as<args::vkCmdBindDescriptorSets2>())
      drop_repeats(second->pBindDescriptorSetsInfo->pDescriptorSets,
                   second->pBindDescriptorSetsInfo->descriptorSetCount);
  }
  void next_batch() { seen_ = {}; }

 private:
  void drop_repeats(const VkDescriptorSet* first, uint32_t count);

  const Graph& graph_;
  std::unordered_set<ObjectId> seen_;
};

}  // namespace gpuwhy::vulkan
