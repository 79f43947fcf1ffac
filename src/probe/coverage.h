#pragma once

// The pixels that a draw reaches.

#include "probe/prober.h"

namespace gpuwhy::probe {

struct Coverage {
  [[nodiscard]] bool has(uint32_t x, uint32_t y) const;
  // Up to that many of its pixels, spread over it. The first is the nearest to its middle.
  [[nodiscard]] std::vector<VkOffset2D> some(size_t count) const;

  uint32_t width = 0;
  uint32_t height = 0;
  Words bits;
};

// With the tests that `changes` keeps, against the targets as they are before the draw. Leaves the replay there.
Result<Coverage> coverage_of(replay::Replayer& replayer, const PlannedDraw& draw, Changes changes, uint32_t layer,
                             bool scissored = true);

// The layers of the framebuffer, or the views, that a draw may reach.
std::vector<uint32_t> layers_of(const PassShape& pass);

}  // namespace gpuwhy::probe
