#pragma once

// A graphics pipeline as one description, whether or not the program linked it from libraries.

#include "analysis/programs.h"
#include "replay/objects.h"

namespace gpuwhy::probe {

struct WholePipeline {
  // Makes a state static, with this value.
  template <class T>
  void fix(VkDynamicState state, T& member, std::type_identity_t<T> value) {
    dynamic.erase(state);
    member = value;
  }
  // Such a pipeline has no state for fragments.
  [[nodiscard]] bool always_discards() const;
  // Gives `info` the stages and the dynamic states.
  const VkGraphicsPipelineCreateInfo* finish(Arena& arena);

  VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO};
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  std::set<VkDynamicState> dynamic;
};

// With live handles. All that it points to is in the arena, and may be changed.
Result<WholePipeline> whole_pipeline(replay::Objects& objects, const analysis::Program& program, Arena& arena);

}  // namespace gpuwhy::probe
