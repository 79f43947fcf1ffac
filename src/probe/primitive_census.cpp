#include "probe/primitive_census.h"

#include "probe/products.h"

namespace gpuwhy::probe {
namespace {

using Corners = std::span<const ClipPosition>;

// Positive where the corners are counter-clockwise on the screen. It holds for corners behind the eye too.
double turn_of(Corners corners, const FixedState& state) {
  const auto minor = [&](size_t a, size_t b) { return corners[a][0] * corners[b][1] - corners[b][0] * corners[a][1]; };
  const double determinant = minor(1, 2) * corners[0][3] + minor(2, 0) * corners[1][3] + minor(0, 1) * corners[2][3];
  const bool flipped = !state.viewports.empty() && (state.viewports[0].width < 0) != (state.viewports[0].height < 0);
  return flipped ? determinant : -determinant;
}

uint64_t Census::* fate_of(Corners corners, const FixedState& state) {
  const auto all = [&](auto&& test) { return std::ranges::all_of(corners, test); };
  if (!all([](const ClipPosition& one) { return all_finite(one); })) return &Census::not_finite;
  if (all([](const ClipPosition& one) { return one[3] <= 0; }))
    return all([](const ClipPosition& one) { return one == ClipPosition{}; }) ? &Census::degenerate : &Census::behind;
  for (const size_t axis : {0, 1}) {
    for (const double side : {-1, 1}) {
      if (all([&](const ClipPosition& one) { return side * one[axis] > one[3]; })) return &Census::outside;
    }
  }
  const bool reversed =
      state.depth_compare == VK_COMPARE_OP_GREATER || state.depth_compare == VK_COMPARE_OP_GREATER_OR_EQUAL;
  if (state.depth_clip &&
      all([&](const ClipPosition& one) { return one[2] < (state.negative_one_to_one ? -one[3] : 0); }))
    return reversed ? &Census::too_far : &Census::too_near;
  if (state.depth_clip && all([](const ClipPosition& one) { return one[2] > one[3]; }))
    return reversed ? &Census::too_near : &Census::too_far;
  if (corners.size() == 2 && corners[0] == corners[1]) return &Census::degenerate;
  if (corners.size() < 3) return &Census::kept;
  const double turn = turn_of(corners, state);
  if (turn == 0 && state.polygon_mode == VK_POLYGON_MODE_FILL) return &Census::degenerate;
  const bool front = (turn > 0) == (state.front_face == VK_FRONT_FACE_COUNTER_CLOCKWISE);
  return (state.cull & (front ? VK_CULL_MODE_FRONT_BIT : VK_CULL_MODE_BACK_BIT)) != 0 ? &Census::culled : &Census::kept;
}

// The area of some triangles on the screen, and their mean distance from the eye.
struct Side {
  void add(Corners corners, const FixedState& state) {
    const double product = corners[0][3] * corners[1][3] * corners[2][3];
    if (std::ranges::any_of(corners, [](const ClipPosition& one) { return one[3] <= 0; })) return;
    const double own = std::abs(turn_of(corners, state)) / product;
    area += own;
    moment += own * (corners[0][3] + corners[1][3] + corners[2][3]);
  }

  double area = 0;
  double moment = 0;
};

}  // namespace

Census take_census(const Transformed& primitives, const FixedState& state) {
  Census census{.total = primitives.kept};
  Side kept;
  Side culled;
  std::array<ClipPosition, 3> room{};
  const std::span corners = std::span(room).first(std::min<size_t>(primitives.corners, room.size()));
  for (uint64_t first = 0; first < primitives.vertices(); first += primitives.corners) {
    for (size_t corner = 0; corner < corners.size(); ++corner) {
      const ClipPosition& position = corners[corner] = primitives.position(first + corner);
      if (!all_finite(position) && census.not_finite == 0) census.first_not_finite = first + corner;
      if (!all_finite(position) || position[3] <= 0) continue;
      const std::array<double, 3> screen = on_screen(position, state);
      for (const size_t axis : {0, 1}) {
        census.low[axis] = std::min(census.low[axis], screen[axis]);
        census.high[axis] = std::max(census.high[axis], screen[axis]);
      }
    }
    const auto fate = fate_of(corners, state);
    ++(census.*fate);
    if (corners.size() == 3 && (fate == &Census::kept || fate == &Census::culled))
      (fate == &Census::kept ? kept : culled).add(corners, state);
  }
  // The two sides of a closed surface cover the same area.
  census.inside_out = kept.area > 0 && std::abs(culled.area / kept.area - 1) < 0.01 &&
                      kept.moment / kept.area > 1.001 * culled.moment / culled.area;
  return census;
}

}  // namespace gpuwhy::probe
