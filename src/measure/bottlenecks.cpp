#include "measure/bottlenecks.h"

namespace gpuwhy::measure {
namespace {

// Less than four quads: most of the lanes that shade such a triangle are helpers, and setting it up outweighs it.
constexpr double tiny_fragments = 16;
constexpr double few_primitives = 1000;
constexpr double heavy_overdraw = 4;
// Targets below this take no time to speak of, so a pass with no draws then shows only what any pass costs.
constexpr double small_target_bytes = 1 << 20;
constexpr double least_share_to_confirm = 0.4;
// Experiments take turns, so that a device whose speed drifts does not favour one of them.
constexpr uint32_t laps_in_a_turn = 3;

// Each trial takes away what the one before it did, and more.
Parts parts_of(double whole, double trivial, double one_pixel, double empty) {
  trivial = std::min(trivial, whole);
  one_pixel = std::min(one_pixel, trivial);
  empty = std::min(empty, one_pixel);
  return {empty, one_pixel - empty, trivial - one_pixel, whole - trivial};
}

void judge(Bottleneck& found) {
  const auto [targets, geometry, fill, shading] = *found.parts;
  const double whole = found.time.least;
  const double fragments = found.overdraw ? static_cast<double>(found.overdraw->rasterized) : capture::not_measured;
  const double layers = found.overdraw ? found.overdraw->per_pixel() : 0;
  const auto percent = [&](double ms) { return std::lround(100 * ms / whole); };
  double decisive = std::max({targets, geometry, fill, shading});

  if (found.target_bytes < small_target_bytes && targets >= whole / 4) {
    found.verdict = "none";
    found.why = std::format("it is so light that {}% of its time is the fixed cost of a pass", percent(targets));
    found.fix = "nothing, unless the frame has many such passes: then merge them";
    found.confirmed = targets >= least_share_to_confirm * whole;
    return;
  }
  // Where pixels cost a good part of the time, the cause is the size of the triangles and not only their number.
  if (found.primitives >= few_primitives && fragments > 0 && fragments / found.primitives < tiny_fragments &&
      decisive != targets && fill + shading >= whole / 4) {
    decisive = geometry + fill + shading;
    found.verdict = "tiny-triangles";
    found.why = std::format(
        "its {:.0f} primitives cover {:.1f} pixels each, and rasterising and shading them takes {}% of its time",
        found.primitives, fragments / found.primitives, percent(fill + shading));
    found.fix = "draw coarser levels of detail, or impostors, for what is small on screen";
  } else if (decisive == targets) {
    found.verdict = "heavy-targets";
    found.why =
        std::format("with no draws it still takes {}% of its time, to clear, load, store and resolve {:.1f} MiB",
                    percent(targets), found.target_bytes / (1 << 20));
    found.fix = "use fewer, smaller or narrower targets, fewer samples, and DONT_CARE where contents are not needed";
  } else if (decisive == geometry) {
    found.verdict = "geometry";
    found.why = std::format("drawn into one pixel, its draws still take {}% of its time", percent(geometry));
    found.fix =
        "cull and simplify meshes, make fewer draws, or lighten the vertex shader (`shader-cost --stage vertex`)";
  } else if (layers >= heavy_overdraw) {
    decisive = fill + shading;
    found.verdict = "overdraw";
    found.why = std::format("each pixel is shaded {:.1f} times, and drawing one pixel saves {}% of its time", layers,
                            percent(decisive));
    found.fix =
        "draw opaque things front to back or after a depth pass, and trim blended ones (`overdraw -o FILE.png`)";
  } else if (decisive == shading) {
    found.verdict = "fragment-arithmetic";
    found.why = std::format("a trivial fragment shader saves {}% of its time", percent(shading));
    found.fix = "lighten the shader's arithmetic and texture reads; `shader-cost` gives each line's share";
  } else {
    found.verdict = "fill-rate";
    found.why = std::format("even with a trivial shader, testing, blending and writing pixels takes {}% of its time",
                            percent(fill));
    found.fix = "draw fewer pixels, to narrower formats or fewer targets, and without blending where it is not needed";
  }
  found.confirmed = decisive >= least_share_to_confirm * whole && decisive > found.time.median - whole;
}

}  // namespace

Result<void> BottleneckFinder::run_trials(const capture::Pass& pass, Bottleneck& found) {
  using probe::Changes;
  Changes trivial = Changes::none();
  trivial.fragment = Changes::Fragment::flat;
  Changes unrasterised = Changes::none();
  unrasterised.no_rasterising = true;
  struct Run {
    const char* name;
    replay::Replayer::CommandHook change;
    std::vector<Lap> laps;
  };
  auto runs = std::to_array<Run>({{"whole", {}, {}},
                                  {"trivial-shader", experiment_.changing(trivial), {}},
                                  {"one-pixel", experiment_.changing(Changes::none(), true), {}},
                                  {"no-rasterizing", experiment_.changing(unrasterised), {}},
                                  {"no-draws", experiment_.without_draws(), {}}});
  Stopwatch stopwatch(replayer_, schedule_);
  for (uint32_t done = 0; done < repeats_; done += laps_in_a_turn) {
    const uint32_t laps = std::min(laps_in_a_turn, repeats_ - done);
    for (Run& run : runs) {
      std::ranges::move(
          TRY(stopwatch.laps(pass.first_event, pass.last_event, Stopwatch::Grain::passes, laps, run.change)),
          std::back_inserter(run.laps));
    }
  }
  const auto places = schedule_.places(pass.first_event, pass.last_event);
  found.time = spread_of(runs[0].laps, places);
  if (found.time.least <= 0) return {};
  for (const Run& run : std::span(runs).subspan(1)) found.trials.push_back({run.name, spread_of(run.laps, places)});
  // A driver may drop the vertex shader where nothing is rasterised, so that trial is reported and not used.
  found.parts =
      parts_of(found.time.least, found.trials[0].time.least, found.trials[1].time.least, found.trials[3].time.least);
  return {};
}

Result<void> BottleneckFinder::count(const capture::Pass& pass, Bottleneck& found) {
  if (!counters_) {
    TRY(count_statistics(
        replayer_, schedule_, [](const std::string& name) { return name == "clipper_output"; }, counters_.emplace()));
  }
  if (const Counter* primitives = counters_->find("clipper_output"))
    found.primitives = primitives->sum(schedule_, schedule_.places(pass.first_event, pass.last_event));

  const vulkan::Execution& begun = TRY(replayer_.survey())->pass_cut_at(std::to_underlying(pass.first_event))->begun;
  for (uint32_t index = 0; index < begun.pass()->layout.attachments.size(); ++index) {
    const vulkan::AttachedImage one = begun.attached(index);
    if (one.image == nullptr) continue;
    one.image->for_each(one.range, [&](const vulkan::Subresource& part) {
      const uint64_t bytes = one.image->size_of({.subresource = part, .extent = one.image->extent_of(part)});
      found.target_bytes += static_cast<double>(bytes * one.image->info.samples);
    });
  }
  const replay::ProbeFeatures& features = replayer_.device().probe_features();
  if (!features.addresses || !features.fragment_stores) return {};
  found.overdraw = TRY(overdraw_.measure(schedule_, pass));
  found.overdraw->shaded_map = found.overdraw->rasterized_map = {};
  return {};
}

Result<Bottleneck> BottleneckFinder::examine(const capture::Pass& pass) {
  Bottleneck found;
  const bool renders = pass.type == "render";
  const Result<void> entered = renders ? experiment_.enter(pass.first_event) : Result<void>{};
  if (renders && entered) {
    TRY(run_trials(pass, found));
  } else {
    found.time = TRY(Stopwatch(replayer_, schedule_).time(pass.first_event, pass.last_event, repeats_));
  }
  if (!renders) {
    found.verdict = "compute";
    found.why = "it only runs compute or ray shaders, which have no stages to take away";
    found.fix = "`shader-cost` gives each line's share of a dispatch";
    return found;
  }
  if (!found.parts) {
    found.verdict = "unknown";
    found.why = entered ? "it is too short for the device's clock"
                        : entered.error().message.substr(0, entered.error().message.find(';'));
    return found;
  }
  TRY(count(pass, found));
  judge(found);
  return found;
}

}  // namespace gpuwhy::measure
