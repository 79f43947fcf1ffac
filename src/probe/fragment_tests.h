#pragma once

// Vulkan's per-fragment operations, for the samples of one pixel.

#include "probe/draw_setup.h"
#include "probe/fragments.h"
#include "probe/instruments.h"

namespace gpuwhy::probe {

// One invocation of a fragment shader, run with every test off.
struct Shading {
  FragmentRecord record{};
  ShaderValues outputs;
};

struct Tested {
  Fate fate = Fate::passed;
  double depth = 0;
  uint32_t passed = 0;  // these are masks of samples
  uint32_t wrote_depth = 0;
  uint32_t wrote_stencil = 0;
};

class FragmentTests {
 public:
  struct Rules {
    VkOffset2D pixel{};
    VkFormat depth_format{};
    bool early = false;      // the tests come before the shader
    uint32_t asked = ~0U;    // the samples that decide a fate
    double depth_error = 0;  // a depth this near, in units of its last place, to a stored one may be equal to it
  };

  FragmentTests(const FixedState& state, const Rules& rules) : state_(state), rules_(rules) {}

  // Changes `depths` and `stencils`.
  Tested run(const Shading& invocation);
  // How far a stored depth may be from a derived one.
  [[nodiscard]] double depth_slack(double depth) const;

  // By sample. Each must have them all.
  std::vector<double> depths;
  std::vector<uint32_t> stencils;

 private:
  [[nodiscard]] double depth_at(const Shading& invocation, std::optional<uint32_t> sample) const;
  [[nodiscard]] double as_stored(double depth) const;
  [[nodiscard]] Fate after_shader(const Shading& invocation, uint32_t sample) const;
  Fate test(const Shading& invocation, uint32_t sample, Tested& tested);

  const FixedState& state_;
  Rules rules_;
};

}  // namespace gpuwhy::probe
