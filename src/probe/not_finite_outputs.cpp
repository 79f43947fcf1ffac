#include "probe/not_finite_outputs.h"

#include "image/format_table.h"
#include "probe/contents.h"
#include "probe/coverage.h"

namespace gpuwhy::probe {
namespace {

constexpr size_t output_pixels_tried = 6;

// A channel that the target lacks or masks does no harm, though blending may use alpha.
bool reaches(const DrawSetup& setup, const DrawTarget& target, uint32_t channel) {
  const image::FormatRow* row = image::find_row(target.format, target.aspect);
  if (row == nullptr || target.number >= setup.state.blends.size()) return false;
  const VkPipelineColorBlendAttachmentState& blend = setup.state.blends[target.number];
  if (channel == 3 && blend.blendEnable != VK_FALSE && blend.colorWriteMask != 0) return true;
  return (blend.colorWriteMask >> channel & 1) != 0 &&
         std::ranges::contains(row->channels(), channel, &image::Channel::slot);
}

Result<std::optional<NotFiniteWrite>> at_pixel(replay::Replayer& replayer, const PlannedDraw& draw, uint32_t layer,
                                               VkOffset2D pixel, const Sought& sought) {
  for (const DrawTarget& target : draw.setup->targets) {
    if (target.aspect != VK_IMAGE_ASPECT_COLOR_BIT) continue;
    const replay::PictureRequest spot = target.at(layer, pixel);
    std::vector<HistoryRow> rows;
    for (const Fragment& fragment : TRY(draw_fragments(replayer, draw.event, spot)).fragments) {
      rows.push_back({.event = draw.event, .after = fragment.after, .fragment = fragment, .layer = layer});
      std::vector<double> value;
      bool found = false;
      for (uint32_t channel = 0; channel < 4; ++channel) {
        const ShaderScalar* output = at_location(fragment.outputs, target.location, channel);
        if (output == nullptr) continue;
        value.push_back(output->value);
        found |= sought.fits(output->value) && reaches(*draw.setup, target, channel);
      }
      if (found && fragment.wrote) return NotFiniteWrite{{{spot}, std::move(rows)}, std::move(value)};
    }
  }
  return std::nullopt;
}

Result<std::optional<NotFiniteWrite>> in_draw(replay::Replayer& replayer, const PlannedDraw& draw, Changes changes,
                                              const Sought& sought) {
  changes.depth = changes.stencil = changes.depth_bounds = changes.sample_mask = true;
  for (const uint32_t layer : layers_of(draw.setup->pass)) {
    for (const VkOffset2D pixel : TRY(coverage_of(replayer, draw, changes, layer)).some(output_pixels_tried)) {
      if (auto found = TRY(at_pixel(replayer, draw, layer, pixel, sought))) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<std::optional<NotFiniteWrite>> first_not_finite_output(replay::Replayer& replayer, capture::EventId first,
                                                              capture::EventId last, const Sought& sought) {
  const replay::SurveyedPass* pass = TRY(replayer.survey())->pass_cut_at(std::to_underlying(last));
  if (pass == nullptr) return std::nullopt;
  Prober& prober = Prober::of(replayer);
  std::vector<PlannedDraw> draws = TRY(prober.plan_of(*pass))->draws;
  std::erase_if(draws, [&](const PlannedDraw& draw) {
    return draw.event < first || draw.event > last || draw.setup->state.rasterizer_discard ||
           !draw.setup->program->has_stage(VK_SHADER_STAGE_FRAGMENT_BIT) ||
           draw.setup->target_with(VK_IMAGE_ASPECT_COLOR_BIT) == nullptr;
  });
  const Changes changes{
      .fragment = Changes::Fragment::late_tests, .only = {sought.nans, sought.infinities}, .culling = true};
  // A subpass may read what the one before it drew. Within one, draws are tried together, so with no depth test.
  for (auto start = draws.begin(); start != draws.end();) {
    const auto end = std::find_if(start, draws.end(),
                                  [&](const PlannedDraw& one) { return one.setup->subpass != start->setup->subpass; });
    TRY(replayer.seek(before(start->event)));
    for (const uint64_t count : TRY(prober.count(std::span(start, end), changes, std::nullopt))) {
      const PlannedDraw& draw = *start++;
      if (count == 0) continue;
      if (auto found = TRY(in_draw(replayer, draw, changes, sought))) return found;
    }
  }
  return std::nullopt;
}

}  // namespace gpuwhy::probe
