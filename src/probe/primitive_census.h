#pragma once

// What becomes of a draw's primitives before rasterisation, worked out from their positions.

#include "probe/transformed.h"

namespace gpuwhy::probe {

struct Census {
  // Each primitive is counted under the first of these that fits.
  uint64_t not_finite = 0;
  uint64_t behind = 0;   // the eye: w is not above 0
  uint64_t outside = 0;  // left, right, above or below
  uint64_t too_near = 0;
  uint64_t too_far = 0;
  uint64_t degenerate = 0;
  uint64_t culled = 0;
  uint64_t kept = 0;

  uint64_t total = 0;
  uint64_t first_not_finite = 0;  // the vertex
  // In pixels, of the corners in front of the eye.
  std::array<double, 2> low{INFINITY, INFINITY};
  std::array<double, 2> high{-INFINITY, -INFINITY};
  // It looks closed, and the faces that are kept lie behind those that are culled.
  bool inside_out = false;
};

Census take_census(const Transformed& primitives, const FixedState& state);

}  // namespace gpuwhy::probe
