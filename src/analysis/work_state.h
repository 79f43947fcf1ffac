#pragma once

// What is bound when one draw or dispatch runs, as data for other code.

#include "analysis/bound_state.h"

namespace gpuwhy::analysis {

// Applies the commands that decide the state just before the event. Gives the command buffer that holds it.
Result<ObjectId> follow_commands(const capture::Capture& capture, EventId event, BoundState& state);
// Gives the sets what they held at the event, by way of the sets that they were copied from.
Result<void> fill_sets(Catalog& catalog, const BindPoint& point, EventId event);

struct WorkState {
  explicit WorkState(const capture::Capture& capture) : catalog(capture) {}

  // `event` must be a draw or a dispatch. Fails if no shader is bound.
  static Result<std::unique_ptr<WorkState>> at(const capture::Capture& capture, EventId event);

  Catalog catalog;
  BoundState state{catalog};
  EventId event{};
  Arena arena;
  std::optional<vulkan::CallRef> call;  // with ids for handles
  const BindPoint* point = nullptr;
  const Program* program = nullptr;
};

}  // namespace gpuwhy::analysis
