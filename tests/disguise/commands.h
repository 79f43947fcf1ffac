#pragma once

#include "ownership.h"
#include "poison.h"

namespace disguise {

// Whether a command buffer loses the device, and the checkpoints that it passes until then.
struct Progress {
  bool stuck = false;
  bool faults = false;
  bool has_run_ahead = false;
  const void* top = nullptr;
  const void* bottom = nullptr;
};

struct Commands {
  using Handle = VkCommandBuffer;
  VkCommandPool pool{};
  std::vector<Patch> unstored;  // to poison when the current pass ends
  std::vector<Touch> touches;
  Progress progress;
};

}  // namespace disguise
