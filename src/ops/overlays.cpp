#include "ops/overlays.h"

#include "image/format_table.h"
#include "ops/workspace.h"
#include "probe/coverage.h"

namespace gpuwhy::ops {
namespace {

using image::Picture;
using probe::Changes;
using probe::Coverage;

// One colour of an overlay. A pixel gets the first that has it.
struct Paint {
  std::string_view name;
  std::array<uint8_t, 3> color;
  std::function<bool(uint32_t x, uint32_t y)> has;
};

constexpr std::array<uint8_t, 3> magenta{255, 0, 255};
constexpr std::array<uint8_t, 3> red{255, 0, 0};
constexpr std::array<uint8_t, 3> green{0, 255, 0};
constexpr std::array<uint8_t, 3> blue{0, 0, 255};

// The rest becomes a dark grey, so that no colour of its own can pass for the overlay's.
Json paint(Picture& shown, const std::vector<Paint>& paints) {
  std::vector<uint64_t> counts(paints.size());
  uint8_t* pixel = shown.bytes.data();
  for (uint32_t y = 0; y < shown.height; ++y) {
    for (uint32_t x = 0; x < shown.width; ++x, pixel += 3) {
      const auto found = std::ranges::find_if(paints, [&](const Paint& one) { return one.has(x, y); });
      if (found == paints.end()) {
        std::fill_n(pixel, 3, (2 * pixel[0] + 5 * pixel[1] + pixel[2]) / 16);
        continue;
      }
      std::ranges::copy(found->color, pixel);
      ++counts[found - paints.begin()];
    }
  }
  Json legend = Json::array();
  for (size_t index = 0; const Paint& one : paints)
    legend.push_back({{"name", one.name}, {"color", one.color}, {"pixels", counts[index++]}});
  return legend;
}

Result<Json> paint_not_finite(const Picture& picture, Picture& shown) {
  TRY(image::texel_at(picture, 0, 0));
  std::vector<image::Texel> row(picture.width);
  std::optional<uint32_t> decoded;
  const auto any = [&](bool (*test)(double)) {
    return [&, test](uint32_t x, uint32_t y) {
      const bool ready = std::exchange(decoded, y) == y || image::decode_row(picture, y, row);
      return ready && std::ranges::any_of(row[x], test);
    };
  };
  return paint(shown, {{"nan", red, any([](double one) { return std::isnan(one); })},
                       {"inf", green, any([](double one) { return std::isinf(one); })},
                       {"negative", blue, any([](double one) { return one < 0; })}});
}

Result<Json> paint_draw(const Request& request, std::string_view overlay, Picture& shown) {
  const Args& args = request.args;
  if (!args.has("event") && !args.has("marker"))
    return fail("--overlay {} shows one draw; choose it with --event or --marker", overlay);
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const probe::PlannedDraw draw = TRY(probe::Prober::of(replayer).draw(TRY(find_work(replayer.capture(), args)).id));
  const Spot spot = TRY(find_spot(request, std::nullopt));
  const probe::DrawTarget* target = draw.setup->target_at(spot.request);
  const std::optional<uint32_t> layer =
      target != nullptr ? draw.setup->pass.layer_of(*target, spot.request) : std::nullopt;
  if (!layer) {
    return fail("draw {} does not draw to that part of {}; choose one of its targets", std::to_underlying(draw.event),
                label_of(spot.part.image));
  }
  const auto pixels = [&](const Changes& changes, bool scissored) {
    return probe::coverage_of(replayer, draw, changes, *layer, scissored).transform([](Coverage coverage) {
      return [coverage = std::move(coverage)](uint32_t x, uint32_t y) { return coverage.has(x, y); };
    });
  };
  if (overlay == "draw") return paint(shown, {{"covered", magenta, TRY(pixels({.empty_shader = true}, false))}});
  if (overlay == "wireframe") {
    if (!replayer.device().probe_features().wireframe)
      return fail("{} cannot draw wireframes; choose another device with --gpu", replayer.device().name());
    return paint(shown, {{"edge", {255, 255, 0}, TRY(pixels({.empty_shader = true, .wireframe = true}, false))}});
  }
  Changes changes{.empty_shader = !draw.setup->program->has_stage(VK_SHADER_STAGE_FRAGMENT_BIT), .culling = true};
  auto tested = TRY(pixels(changes, true));
  (overlay == "depth-test" ? changes.depth : changes.stencil) = true;
  changes.depth_bounds = changes.depth;
  return paint(shown, {{"passed", green, TRY(pixels(changes, true))}, {"failed", red, std::move(tested)}});
}

struct Tally {
  void add(double value, uint32_t x, uint32_t y) {
    if (!std::isfinite(value)) {
      if (nans + infinities == 0) first_not_finite = {x, y};
      ++(std::isnan(value) ? nans : infinities);
      return;
    }
    if (value < least) std::tie(least, least_at) = std::pair(value, std::array{x, y});
    if (value > most) std::tie(most, most_at) = std::pair(value, std::array{x, y});
    sum += value;
    ++finite;
  }

  double least = INFINITY;
  double most = -INFINITY;
  double sum = 0;
  uint64_t finite = 0;
  uint64_t nans = 0;
  uint64_t infinities = 0;
  std::array<uint32_t, 2> least_at{};
  std::array<uint32_t, 2> most_at{};
  std::array<uint32_t, 2> first_not_finite{};
};

}  // namespace

Params overlay_params() {
  return {{.name = "overlay",
           .value = "NAME",
           .help = "paint this over a PNG: what the draw covers, its edges, where it passes a test, or NaNs",
           .choices = {"draw", "wireframe", "depth-test", "stencil-test", "nan"}},
          {"stats", Type::flag, "", "each channel's least, greatest and mean value, and its NaNs; needs no file"}};
}

Result<Json> paint_overlay(const Request& request, const Picture& picture, Picture& shown) {
  const std::string overlay = request.args.text("overlay").value_or("");
  return overlay == "nan" ? paint_not_finite(picture, shown) : paint_draw(request, overlay, shown);
}

Result<Json> statistics_of(const Picture& picture, VkFormat format) {
  std::array<Tally, 4> tallies;
  std::vector<image::Texel> row(picture.width);
  for (uint32_t y = 0; y < picture.height; ++y) {
    TRY(image::decode_row(picture, y, row));
    for (uint32_t x = 0; x < picture.width; ++x) {
      for (size_t channel = 0; channel < tallies.size(); ++channel) tallies[channel].add(row[x][channel], x, y);
    }
  }
  const image::FormatRow* own = image::find_row(format, picture.aspect);
  Json channels = Json::array();
  for (size_t channel = 0; channel < tallies.size(); ++channel) {
    if (own != nullptr && own->channel_count > 0 &&
        !std::ranges::contains(own->channels(), channel, &image::Channel::slot))
      continue;
    const Tally& one = tallies[channel];
    const auto known = [&](const auto& value) { return one.finite > 0 ? Json(value) : Json(); };
    const bool colored = (picture.aspect & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)) == 0;
    channels.push_back({{"channel", colored ? std::string_view("rgba").substr(channel, 1) : name_of(picture.aspect)},
                        {"min", known(one.least)},
                        {"max", known(one.most)},
                        {"mean", known(one.sum / static_cast<double>(std::max<uint64_t>(one.finite, 1)))},
                        {"min_at", known(one.least_at)},
                        {"max_at", known(one.most_at)},
                        {"nans", one.nans},
                        {"infinities", one.infinities},
                        {"first_not_finite", one.nans + one.infinities > 0 ? Json(one.first_not_finite) : Json()}});
  }
  return channels;
}

}  // namespace gpuwhy::ops
