#include "probe/fragment_tests.h"

#include <cmath>

#include "image/format_table.h"

namespace gpuwhy::probe {
namespace {

using spv::BuiltIn;

constexpr uint32_t stencil_bits = 0xff;

// The specification's standard locations, as a hexadecimal digit each for x and y in sixteenths of a pixel. Those for n
// samples start at n - 1.
constexpr auto standard_locations = std::to_array<uint8_t>(
    {0x88, 0xcc, 0x44, 0x62, 0xe6, 0x2a, 0xae, 0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1, 0x99,
     0x75, 0x5a, 0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10});

// The operations are numbered with a bit each for less, equal and greater.
template <class T>
bool passes(VkCompareOp op, T given, T held) {
  return op == VK_COMPARE_OP_ALWAYS || (op & (given < held ? 1 : given == held ? 2 : 4)) != 0;
}

uint32_t changed(VkStencilOp op, uint32_t held, uint32_t reference) {
  switch (op) {
    case VK_STENCIL_OP_ZERO: return 0;
    case VK_STENCIL_OP_REPLACE: return reference;
    case VK_STENCIL_OP_INCREMENT_AND_CLAMP: return std::min(held + 1, stencil_bits);
    case VK_STENCIL_OP_DECREMENT_AND_CLAMP: return std::max(held, 1U) - 1;
    case VK_STENCIL_OP_INVERT: return ~held;
    case VK_STENCIL_OP_INCREMENT_AND_WRAP: return held + 1;
    case VK_STENCIL_OP_DECREMENT_AND_WRAP: return held - 1;
    default: return held;
  }
}

const ShaderScalar* output(const Shading& invocation, BuiltIn built_in) {
  return at_built_in(invocation.outputs, std::to_underlying(built_in));
}

double last_place(double value) {
  return std::abs(value) * 0x1p-23;
}

// Of a normalised depth; 0 for a float.
double steps_in(VkFormat format) {
  const image::FormatRow* row = image::find_row(format, VK_IMAGE_ASPECT_DEPTH_BIT);
  const bool normalised = row != nullptr && row->layout.numeric == image::Numeric::unorm;
  return normalised ? std::ldexp(1, row->channel_storage[0].bits) - 1 : 0;
}

}  // namespace

double FragmentTests::as_stored(double depth) const {
  const double steps = steps_in(rules_.depth_format);
  return steps != 0 ? std::nearbyint(std::clamp(depth, 0.0, 1.0) * steps) / steps : static_cast<float>(depth);
}

double FragmentTests::depth_slack(double depth) const {
  const double steps = steps_in(rules_.depth_format);
  return 16 * last_place(depth) + (steps != 0 ? 1.01 / steps : 0x1p-24);
}

double FragmentTests::depth_at(const Shading& invocation, std::optional<uint32_t> sample) const {
  const FragmentRecord& record = invocation.record;
  double depth = record.coord[2];
  if (const ShaderScalar* written = output(invocation, BuiltIn::FragDepth); written != nullptr && !rules_.early) {
    depth = written->value;
  } else if (sample && state_.samples > 1 && state_.samples <= 16 && !state_.custom_sample_locations) {
    const uint8_t location = standard_locations[std::min<size_t>(state_.samples - 1 + *sample, 30)];
    depth += record.depth_slope[0] * (rules_.pixel.x + (location >> 4) / 16.0 - record.coord[0]) +
             record.depth_slope[1] * (rules_.pixel.y + (location & 15) / 16.0 - record.coord[1]);
  }
  const VkViewport viewport =
      record.viewport < state_.viewports.size() ? state_.viewports[record.viewport] : VkViewport{.maxDepth = 1};
  const double least = std::fmin(viewport.minDepth, viewport.maxDepth);
  const double most = std::fmax(viewport.minDepth, viewport.maxDepth);
  if (std::isnan(depth)) return depth;
  return state_.depth_clamp ? std::fmin(std::fmax(depth, least), most)
                            : std::clamp(depth, std::fmin(least, 0), std::fmax(most, 1));
}

Fate FragmentTests::after_shader(const Shading& invocation, uint32_t sample) const {
  if (invocation.record.finished == 0) return Fate::discarded;
  const ShaderScalar* mask = output(invocation, BuiltIn::SampleMask);
  if (mask != nullptr && (mask->raw >> sample & 1) == 0) return Fate::sample_masked;
  // Vulkan fixes only what 0 and 1 do. The readback shows whether the device agrees in between.
  const ShaderScalar* alpha = state_.alpha_to_coverage ? at_location(invocation.outputs, 0, 3) : nullptr;
  const double least = state_.samples == 1 ? 0.5 : static_cast<double>(sample) / state_.samples;
  return alpha == nullptr || alpha->value > least ? Fate::passed : Fate::alpha_to_coverage;
}

Fate FragmentTests::test(const Shading& invocation, uint32_t sample, Tested& tested) {
  double& held = depths[sample];
  if (state_.bounds_test && (held < as_stored(state_.bounds[0]) || held > as_stored(state_.bounds[1])))
    return Fate::depth_bounds_failed;

  const double exact = depth_at(invocation, sample);
  const double error = rules_.depth_error * last_place(exact);
  const double depth = as_stored(exact - error) <= held && held <= as_stored(exact + error) ? held : as_stored(exact);
  Fate fate = !state_.depth_test || passes(state_.depth_compare, depth, held) ? Fate::passed : Fate::depth_failed;
  if (state_.stencil_test) {
    const VkStencilOpState& face = state_.faces[invocation.record.front_facing != 0 ? 0 : 1];
    const ShaderScalar* exported = rules_.early ? nullptr : output(invocation, BuiltIn::FragStencilRefEXT);
    const uint32_t reference = (exported != nullptr ? exported->raw : face.reference) & stencil_bits;
    uint32_t& stencil = stencils[sample];
    if (!passes(face.compareOp, reference & face.compareMask, stencil & face.compareMask)) fate = Fate::stencil_failed;
    const VkStencilOp op = fate == Fate::passed         ? face.passOp
                           : fate == Fate::depth_failed ? face.depthFailOp
                                                        : face.failOp;
    const uint32_t mask = op != VK_STENCIL_OP_KEEP ? face.writeMask & stencil_bits : 0;
    stencil = (stencil & ~mask) | (changed(op, stencil, reference) & mask);
    if (mask != 0) tested.wrote_stencil |= 1U << sample;
  }
  if (fate == Fate::passed && state_.depth_write) {
    held = depth;
    tested.wrote_depth |= 1U << sample;
  }
  return fate;
}

Tested FragmentTests::run(const Shading& invocation) {
  const FragmentRecord& record = invocation.record;
  Tested tested{.depth = depth_at(invocation, std::nullopt)};
  const bool scissored =
      record.viewport < state_.scissors.size() && !contains(state_.scissors[record.viewport], rules_.pixel);
  const bool culled =
      (state_.culled_faces() & (record.front_facing != 0 ? VK_CULL_MODE_FRONT_BIT : VK_CULL_MODE_BACK_BIT)) != 0;
  if (culled || scissored) {
    tested.fate = culled ? Fate::culled : Fate::scissored;
    return tested;
  }

  // How far the sample got: 0 for the pipeline's mask, then the two halves in their order.
  std::optional<std::pair<int, Fate>> furthest;
  for (uint32_t sample = 0; sample < state_.samples; ++sample) {
    if ((record.coverage >> sample & 1) == 0) continue;
    std::pair outcome{0, (state_.sample_mask >> sample & 1) != 0 ? Fate::passed : Fate::sample_masked};
    for (const bool testing : {rules_.early, !rules_.early}) {
      if (outcome.second != Fate::passed) break;
      outcome = {outcome.first + 1, testing ? test(invocation, sample, tested) : after_shader(invocation, sample)};
    }
    if (outcome.second == Fate::passed) {
      tested.passed |= 1U << sample;
      ++outcome.first;
    }
    if ((rules_.asked >> sample & 1) != 0) furthest = std::max(furthest.value_or(outcome), outcome);
  }
  tested.fate = furthest ? furthest->second : Fate::sample_masked;
  return tested;
}

}  // namespace gpuwhy::probe
