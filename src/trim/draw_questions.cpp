#include "trim/draw_questions.h"

#include <cmath>

#include "probe/fragments.h"
#include "probe/subjects.h"

namespace gpuwhy::trim {
namespace {

using probe::Changes;
using probe::PlannedDraw;

// Each question plays the whole draw, so a large one counts as one for each so many of its vertices.
constexpr uint64_t vertices_in_a_unit = 4096;
// For so few, weighing costs more than it can save.
constexpr size_t most_pixels_unweighed = 4;
// That the size of one draw may add to the counts.
constexpr size_t most_counts_for_size = 2'000;
constexpr size_t most_counts = 20'000;
constexpr size_t most_runs = 2'000;
// A query costs a software driver far more than a small draw, so those of a larger pass are first counted in groups.
constexpr size_t most_counted_alone = 128;

}  // namespace

Result<bool> DrawQuestions::covers(const PlannedDraw& draw, const VkRect2D& box) {
  if (holds(box, draw.setup->pass.area)) return true;
  const replay::SurveyedPass& pass = *TRY(replayer_.survey())->pass_cut_at(std::to_underlying(draw.event) - 1);
  if (pass.first == pass_ && holds(box_, box)) return covering_.contains(draw.event);
  box_ = std::exchange(pass_, pass.first) == pass.first ? around(box_, box) : box;

  std::vector<PlannedDraw> draws;
  std::ranges::copy_if(TRY(prober_.plan_of(pass))->draws, std::back_inserter(draws), [&](const PlannedDraw& one) {
    return first_ <= one.event && one.event <= draw.event && !one.setup->state.rasterizer_discard;
  });
  for (size_t together = 0; together != 1 && draws.size() > 1;) {
    const bool in_groups = together == 0 && draws.size() > most_counted_alone;
    together = in_groups ? static_cast<size_t>(std::sqrt(draws.size())) : 1;
    TRY(replayer_.seek(probe::before(draws[0].event)));
    const std::vector<uint64_t> counts = TRY(prober_.count(draws, {}, box_, together));
    std::erase_if(draws, [&](const PlannedDraw& one) { return counts[&one - draws.data()] == 0; });
  }
  covering_.clear();
  for (const PlannedDraw& one : draws) covering_.insert(one.event);
  return covering_.contains(draw.event);
}

Result<size_t> DrawQuestions::weigh(const PlannedDraw& draw, const Area& area) {
  if (weighed_ == draw.event) return weight_;
  if (area.pixels.size() <= most_pixels_unweighed) return 1;
  weighed_ = draw.event;
  const auto work = TRY(analysis::WorkState::at(replayer_.capture(), draw.event));
  // A mesh draw has no vertices to count.
  const Result<probe::VertexFetch> fetch = probe::VertexFetch::open(replayer_, *work);
  if (!fetch && !replayer_.is_sound()) return std::unexpected(fetch.error());
  if (!fetch) return weight_ = 1;
  double vertices = 0;
  for (const probe::Subdraw& one : fetch->draws()) vertices += static_cast<double>(one.count) * one.instances;
  return weight_ = 1 + static_cast<size_t>(std::min<double>(vertices / vertices_in_a_unit, most_counts));
}

Result<uint64_t> DrawQuestions::count(const PlannedDraw& draw, const Changes& changes, const VkRect2D& box) {
  counts_ += weighed_ == draw.event ? weight_ : 1;
  TRY(replayer_.seek(probe::before(draw.event)));
  return TRY(prober_.count({&draw, 1}, changes, box)).at(0);
}

// Halves the area for as long as there are fragments in it.
Result<void> DrawQuestions::narrow(const PlannedDraw& draw, const Changes& changes, const Area& area, Reach& reach) {
  if (area.empty()) return {};
  const bool may_ask = counts_ < most_counts;
  if (may_ask && TRY(count(draw, changes, area.box)) == 0) return {};
  if (!may_ask || area.pixels.size() <= 1) {
    reach.is_sure &= may_ask && area.is_exact();
    reach.area.add(area);
    return {};
  }
  VkRect2D low = area.box;
  VkRect2D high = area.box;
  if (low.extent.width > low.extent.height) {
    high.offset.x += static_cast<int32_t>(low.extent.width /= 2);
  } else {
    high.offset.y += static_cast<int32_t>(low.extent.height /= 2);
  }
  TRY(narrow(draw, changes, area.within(low), reach));
  return narrow(draw, changes, area.within(high), reach);
}

Result<DrawQuestions::Reach> DrawQuestions::reach(const PlannedDraw& draw, const Area& area, bool tested) {
  Changes changes = tested ? Changes::none() : Changes{.culling = true};
  changes.writes = false;
  const probe::FixedState& state = draw.setup->state;
  Reach reach{.is_sure = state.scissors.size() == 1};
  // A count has a scissor of its own.
  Area inside = area.within(draw.setup->pass.area);
  if (reach.is_sure) inside = inside.within(state.scissors[0]);
  if (2 * inside.pixels.size() * (TRY(weigh(draw, inside)) - 1) > most_counts_for_size)
    return Reach{TRY(count(draw, changes, inside.box)) > 0 ? inside : Area{}};
  TRY(narrow(draw, changes, inside, reach));
  return reach;
}

Result<std::vector<uint32_t>> DrawQuestions::ordinals_at(const PlannedDraw& draw, const Plane& target, Pixel pixel) {
  const probe::DrawSetup& setup = *draw.setup;
  const bool counts_fragments = replayer_.device().probe_features().exact_counts && setup.state.samples == 1 &&
                                setup.pass.layers == 1 && setup.pass.view_mask == 0;
  // Listing them plays the whole draw, which the one fragment of a full-screen pass is not worth.
  if (counts_fragments && TRY(count(draw, {}, Area::of(pixel).box)) == 1) return std::vector{0U};
  std::vector<uint32_t> ordinals;
  for (const probe::Fragment& one : TRY(probe::draw_fragments(replayer_, draw.event, target.at(pixel))).fragments) {
    if (one.shader_ran && one.fate < probe::Fate::depth_bounds_failed) ordinals.push_back(one.ordinal);
  }
  return ordinals;
}

Result<std::map<Plane, Area>> DrawQuestions::texels_read(const PlannedDraw& draw, const Plane& target, uint32_t layer,
                                                         const Area& area) {
  const auto too_many = [] { return fail("too many of its fragments matter to run each"); };
  const size_t weight = TRY(weigh(draw, area));
  if (!area.is_exact() || runs_ + area.pixels.size() * weight > most_runs) return too_many();
  const auto runner = TRY(probe::ShaderRunner::open(replayer_, draw.event, VK_SHADER_STAGE_FRAGMENT_BIT));
  std::map<Plane, Area> texels;
  for (const Pixel& pixel : area.pixels) {
    for (const uint32_t ordinal : TRY(ordinals_at(draw, target, pixel))) {
      if ((runs_ += weight) > most_runs) return too_many();
      const interpreter::Outcome outcome =
          TRY(runner->run_untraced(TRY(probe::fragment_subject(*runner, {pixel.first, pixel.second}, layer, ordinal))));
      if (!outcome.reads_complete) return fail("its shader reads too much to list");
      for (const interpreter::Read& read : outcome.reads) {
        if (read.missing) return fail("its shader reads {}, which is not known", read.name);
        const bool of_image = read.from == interpreter::Read::From::image;
        const probe::BoundImage* bound = of_image ? runner->host().image_at(read.descriptor) : nullptr;
        if (bound == nullptr || bound->is_buffer) continue;
        for (const interpreter::Tap& tap : read.taps) {
          if (tap.border) continue;
          const probe::TexelAddress at = bound->address_of(tap.place);
          texels[{at.image, at.subresource, at.z}].add(Area::of({at.x, at.y}));
        }
      }
    }
  }
  return texels;
}

}  // namespace gpuwhy::trim
