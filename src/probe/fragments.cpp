// The draw is run again at the one pixel, with no test and no write, and its fragment shader records each invocation.
// Tests and blending are then worked out here from what the targets held before, and checked against what they hold
// after. So a draw costs one run and one variant, however many fragments it has.

#include "probe/fragments.h"

#include <cmath>
#include <ranges>

#include "probe/blending.h"
#include "probe/contents.h"
#include "probe/fragment_tests.h"
#include "probe/prober.h"

namespace gpuwhy::probe {
namespace {

constexpr size_t fragment_record_words = sizeof(FragmentRecord) / 4;

using capture::EventId;
using image::Texel;
using replay::PixelSamples;

// A sample's depth is derived from the fragment's slopes, so it can be out by a few units in the last place.
constexpr std::array<double, 2> one_sample_errors{0, 4};
constexpr std::array<double, 2> many_sample_errors{4, 0};

FragmentRecord start_of(const Report& report, size_t index) {
  return load<FragmentRecord>(report.record(index));
}

// A device may shade in any order, but a draw's primitives count as if in theirs.
std::vector<size_t> in_order(const Report& report, VkOffset2D pixel, uint32_t layer) {
  std::vector<size_t> order;
  for (size_t index = 0; index < report.count; ++index) {
    const FragmentRecord record = start_of(report, index);
    // With sample shading, a coordinate may lie on the pixel's far edge.
    const bool here =
        std::abs(record.coord[0] - (pixel.x + 0.5)) <= 0.5 && std::abs(record.coord[1] - (pixel.y + 0.5)) <= 0.5;
    if (here && record.layer == layer && record.coverage != 0) order.push_back(index);
  }
  if (!report.variant->numbered || !report.variant->sources.primitive) return order;
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    const FragmentRecord record = start_of(report, index);
    return std::tuple(record.subdraw, record.instance, record.primitive, record.coverage);
  });
  return order;
}

// What the targets that matter hold at the pixel.
struct Held {
  PixelSamples asked;
  std::optional<PixelSamples> depth;
  std::optional<PixelSamples> stencil;
};

struct Question {
  PlannedDraw draw;
  const DrawTarget* target;
  replay::PictureRequest spot;
  uint32_t layer;
};

Result<Held> read_held(replay::Replayer& replayer, const Question& question, EventId event) {
  const DrawSetup& setup = *question.draw.setup;
  TRY(replayer.seek(event, replay::Interest{question.spot.image, question.spot.subresource}));
  std::vector requests{question.spot};
  requests[0].seen_as = question.target->format;
  const auto add = [&](bool used, VkImageAspectFlagBits aspect) -> std::optional<size_t> {
    if (aspect == question.target->aspect) return 0;
    if (!used) return std::nullopt;
    requests.push_back(setup.target_with(aspect)->at(question.layer, question.spot.pixel));
    return requests.size() - 1;
  };
  const auto depth = add(setup.state.depth_test || setup.state.bounds_test, VK_IMAGE_ASPECT_DEPTH_BIT);
  const auto stencil = add(setup.state.stencil_test, VK_IMAGE_ASPECT_STENCIL_BIT);
  const std::vector<PixelSamples> read = TRY(replay::read_samples(replayer, requests));
  const auto at = [&](size_t index) { return read[index]; };
  return Held{read[0], depth.transform(at), stencil.transform(at)};
}

bool same(double a, double b, double slack = 0) {
  return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= slack;
}

bool unchanged(const PixelSamples& a, const PixelSamples& b) {
  return std::ranges::equal(a.samples, b.samples, [](const Texel& one, const Texel& other) {
    return std::ranges::equal(one, other, [](double x, double y) { return same(x, y); });
  });
}

// Takes a draw's invocations through the tests and the blending.
class Derivation {
 public:
  Derivation(const Question& question, const Variant& variant, const Held& first, const Held& last, double depth_error)
      : question_(question),
        variant_(variant),
        state_(question.draw.setup->state),
        first_(first),
        last_(last),
        asked_(question.spot.sample ? 1U << std::min(*question.spot.sample, 31U) : ~0U),
        tests_(state_, {*question.spot.pixel, first.depth ? first.depth->format : VK_FORMAT_UNDEFINED,
                        variant.early_tests, asked_, depth_error}),
        blender_(state_, *question.target) {
    for (uint32_t sample = 0; sample < state_.samples; ++sample) {
      colors_.push_back({first.asked.value(sample)});
      tests_.depths.push_back(first.depth ? first.depth->value(sample)[0] : 0);
      tests_.stencils.push_back(first.stencil ? static_cast<uint32_t>(first.stencil->value(sample)[0]) : 0);
    }
  }

  DrawFragments run(std::span<const Shading> invocations) {
    DrawFragments result{.before = first_.asked.value(question_.spot.sample),
                         .after = last_.asked.value(question_.spot.sample),
                         .layer = question_.layer};
    for (uint32_t ordinal = 0; ordinal < invocations.size(); ++ordinal) {
      Fragment fragment = take(invocations[ordinal]);
      fragment.ordinal = ordinal;
      if ((fragment.covered_samples & asked_) != 0) result.fragments.push_back(std::move(fragment));
    }
    // Before the first write and from the last, the readbacks say more than any derivation.
    const auto settle = [](Fragment& fragment, const Texel& read) {
      fragment.after = read;
      fragment.after_is_read = true;
      return fragment.wrote;
    };
    for (Fragment& fragment : result.fragments) {
      if (fragment.wrote || settle(fragment, result.before)) break;
    }
    for (Fragment& fragment : std::views::reverse(result.fragments)) {
      if (settle(fragment, result.after)) break;
    }
    result.doubt = first_difference();
    result.checked = result.doubt.empty();
    if (result.checked && blender_.is_beyond_us() && std::ranges::any_of(result.fragments, &Fragment::wrote))
      result.doubt = "it has a logic operation or an advanced blend, whose colours are neither derived nor checked";
    return result;
  }

 private:
  [[nodiscard]] VkImageAspectFlagBits aspect() const { return question_.target->aspect; }

  Fragment take(const Shading& invocation) {
    const FragmentRecord& record = invocation.record;
    const Tested tested = tests_.run(invocation);
    Fragment fragment{.front_facing = record.front_facing != 0,
                      .covered_samples = record.coverage,
                      .passed_samples = tested.passed,
                      .fate = tested.fate,
                      .depth = tested.depth};
    if (variant_.sources.primitive) fragment.primitive = record.primitive;
    if (variant_.numbered) {
      fragment.instance = record.instance;
      fragment.subdraw = record.subdraw;
    }
    fragment.shader_ran = question_.draw.setup->program->has_stage(VK_SHADER_STAGE_FRAGMENT_BIT) &&
                          tested.fate != Fate::culled && tested.fate != Fate::scissored;
    fragment.shader_discarded = fragment.shader_ran && record.finished == 0;
    if (fragment.shader_ran) fragment.outputs = invocation.outputs;

    uint32_t written = aspect() == VK_IMAGE_ASPECT_DEPTH_BIT ? tested.wrote_depth : tested.wrote_stencil;
    if (aspect() == VK_IMAGE_ASPECT_COLOR_BIT) {
      fragment.location = question_.target->location;
      written = may_write_color(invocation) ? tested.passed : 0;
      for (uint32_t sample = 0; sample < state_.samples; ++sample) {
        if ((written >> sample & 1) != 0) blender_.write(invocation.outputs, colors_[sample]);
      }
      if (fragment.fate == Fate::passed && written == 0) fragment.fate = Fate::masked;
      fragment.blended = written != 0 && blender_.reads_target(invocation.outputs);
    }
    fragment.wrote = (written & asked_) != 0;
    fragment.after = derived_value();
    return fragment;
  }

  // A target for which the shader has no output gets something undefined, which on many devices is what it held.
  [[nodiscard]] bool may_write_color(const Shading& invocation) const {
    const bool has_output =
        std::ranges::contains(invocation.outputs, question_.target->location, &ShaderScalar::location);
    return blender_.writes() && (has_output || !unchanged(first_.asked, last_.asked));
  }

  [[nodiscard]] std::optional<Texel> derived_value() const {
    PixelSamples now{.format = first_.asked.format, .aspect = aspect()};
    for (uint32_t sample = 0; sample < state_.samples; ++sample) {
      if (colors_[sample].unknown != 0 && (asked_ >> sample & 1) != 0) return std::nullopt;
      Texel& texel = now.samples.emplace_back(colors_[sample].value);
      if (aspect() == VK_IMAGE_ASPECT_DEPTH_BIT) texel[0] = tests_.depths[sample];
      if (aspect() == VK_IMAGE_ASPECT_STENCIL_BIT) texel[0] = tests_.stencils[sample];
    }
    return now.value(question_.spot.sample);
  }

  [[nodiscard]] std::string first_difference() const {
    for (uint32_t sample = 0; sample < state_.samples; ++sample) {
      const auto differs = [&](std::string_view what, double derived, double read) {
        return std::format("its fragments would leave {}{} at {:.7g}, but the device has {:.7g}{}", what,
                           state_.samples > 1 ? std::format(" of sample {}", sample) : "", derived, read,
                           variant_.has_side_effects ? ", perhaps as its shaders read memory that they write" : "");
      };
      const double depth = tests_.depths[sample];
      if (last_.depth && !same(depth, last_.depth->value(sample)[0], tests_.depth_slack(depth)))
        return differs("depth", depth, last_.depth->value(sample)[0]);
      if (last_.stencil && tests_.stencils[sample] != last_.stencil->value(sample)[0])
        return differs("stencil", tests_.stencils[sample], last_.stencil->value(sample)[0]);
      constexpr std::array names{"red", "green", "blue", "alpha"};
      const DerivedColor& color = colors_[sample];
      const Texel read = last_.asked.value(sample);
      for (size_t channel = 0; aspect() == VK_IMAGE_ASPECT_COLOR_BIT && channel < names.size(); ++channel) {
        if ((color.unknown >> channel & 1) == 0 && !same(color.value[channel], read[channel], color.slack[channel]))
          return differs(names[channel], color.value[channel], read[channel]);
      }
    }
    return {};
  }

  const Question& question_;
  const Variant& variant_;
  const FixedState& state_;
  const Held& first_;
  const Held& last_;
  uint32_t asked_;
  FragmentTests tests_;
  Blender blender_;
  std::vector<DerivedColor> colors_;
};

}  // namespace

std::string_view name_of(Fate fate) {
  constexpr auto names =
      std::to_array<std::string_view>({"passed", "masked", "culled", "scissored", "sample-masked", "discarded",
                                       "alpha-to-coverage", "depth-bounds-failed", "stencil-failed", "depth-failed"});
  static_assert(names.size() == std::to_underlying(Fate::depth_failed) + 1);
  return names[std::to_underlying(fate)];
}

Result<DrawFragments> draw_fragments(replay::Replayer& replayer, EventId draw, const replay::PictureRequest& spot) {
  Prober& prober = Prober::of(replayer);
  Question question{.draw = TRY(prober.draw(draw)), .spot = spot};
  const DrawSetup& setup = *question.draw.setup;
  question.target = setup.target_at(spot);
  if (question.target == nullptr || !spot.pixel) {
    return fail("event {} does not draw to that part of image {}; see its targets with `gpuwhy state`",
                std::to_underlying(draw), std::to_underlying(spot.image));
  }
  question.layer = *setup.pass.layer_of(*question.target, spot);
  const VkOffset2D pixel = *spot.pixel;
  const Held first = TRY(read_held(replayer, question, before(draw)));

  // The program's shader is not run where the program never ran it.
  const bool in_scissor = std::ranges::any_of(setup.state.scissors, [&](auto& one) { return contains(one, pixel); });
  const ReportHeader header{.skipped_faces = in_scissor ? setup.state.culled_faces() : ~0U};
  const Report report =
      TRY(prober.report(question.draw, {.fragment = Changes::Fragment::outputs}, VkRect2D{pixel, {1, 1}}, header));
  std::vector<Shading> invocations;
  for (const size_t index : in_order(report, pixel, question.layer)) {
    Shading& invocation = invocations.emplace_back(start_of(report, index));
    if (invocation.record.finished == 0) continue;
    invocation.outputs = report.variant->scalars;
    fill_values(invocation.outputs, report.record(index) + fragment_record_words);
  }
  const Held last = TRY(read_held(replayer, question, draw));

  const std::array<double, 2>& errors = setup.state.samples == 1 ? one_sample_errors : many_sample_errors;
  DrawFragments likely = Derivation(question, *report.variant, first, last, errors[0]).run(invocations);
  if (likely.checked || !setup.state.depth_test) return likely;
  DrawFragments other = Derivation(question, *report.variant, first, last, errors[1]).run(invocations);
  return other.checked ? other : likely;
}

Result<Quad> fragment_inputs(replay::Replayer& replayer, EventId draw, VkOffset2D pixel, uint32_t layer,
                             uint32_t ordinal) {
  Prober& prober = Prober::of(replayer);
  const PlannedDraw planned = TRY(prober.draw(draw));
  TRY(replayer.seek(before(draw)));
  // With the whole quad, so that the lanes which are not helpers show as such.
  const VkRect2D quad_area{{pixel.x & ~1, pixel.y & ~1}, {2, 2}};
  const Report report = TRY(prober.report(planned, {.fragment = Changes::Fragment::inputs}, quad_area, {}));
  const std::vector<size_t> order = in_order(report, pixel, layer);
  if (ordinal >= order.size()) {
    return fail("event {} has {} fragments at {},{}; list them with `gpuwhy history`", std::to_underlying(draw),
                order.size(), pixel.x, pixel.y);
  }
  const FixedState& state = planned.setup->state;
  const uint32_t viewport = start_of(report, order[ordinal]).viewport;
  Quad quad{.lane = static_cast<uint32_t>(pixel.x % 2 + 2 * (pixel.y % 2))};
  for (int32_t lane = 0; lane < 4; ++lane) {
    ShaderValues& values = quad.lanes[lane] = report.variant->scalars;
    fill_values(values, report.record(order[ordinal]) + fragment_record_words + lane, 4);
    ShaderScalar& helper = values.back();
    const VkOffset2D at{quad_area.offset.x + lane % 2, quad_area.offset.y + lane / 2};
    if (viewport < state.scissors.size() && !contains(state.scissors[viewport], at)) helper.value = helper.raw = 1;
    quad.helpers[lane] = helper.raw != 0;
  }
  return quad;
}

}  // namespace gpuwhy::probe
