#pragma once

// A draw's primitives as they leave the last stage before rasterisation, by transform feedback.

#include "probe/prober.h"

namespace gpuwhy::probe {

using ClipPosition = std::array<double, 4>;

// Strips and fans come as separate primitives, so a shared vertex is there once for each.
struct Transformed {
  static constexpr uint64_t most_bytes = 128 << 20;

  struct Numbers {
    uint32_t instance_index;
    uint32_t draw_index;
    uint32_t vertex_index;
  };

  [[nodiscard]] uint64_t vertices() const { return kept * corners; }
  [[nodiscard]] ClipPosition position(uint64_t vertex) const;
  [[nodiscard]] ShaderValues outputs(uint64_t vertex) const;  // the position first
  // Nothing past a geometry or tessellation shader.
  [[nodiscard]] std::optional<Numbers> numbers(uint64_t vertex) const;

  uint64_t primitives = 0;
  uint64_t kept = 0;     // of those, within `most_bytes`
  uint32_t corners = 0;  // of each
  ShaderValues scalars;
  bool numbered = false;
  uint32_t record_words = 0;
  Words words;
};

// Fails for mesh shaders and multiview, which transform feedback does not serve. Leaves the replay before the draw.
Result<Transformed> transform(replay::Replayer& replayer, const PlannedDraw& draw);

// In pixels, and the depth.
std::array<double, 3> on_screen(const ClipPosition& position, const FixedState& state);

}  // namespace gpuwhy::probe
