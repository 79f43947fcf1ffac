#include "measure/flame.h"

#include "measure/experiment.h"
#include "measure/shader_cost.h"

namespace gpuwhy::measure {
namespace {

double sum_of(const std::vector<Flame>& all) {
  return std::ranges::fold_left(all, 0.0, [](double sum, const Flame& one) { return sum + one.ms; });
}

void scale(Flame& flame, double factor) {
  flame.ms *= factor;
  for (Flame& child : flame.children) scale(child, factor);
}

// Parts that were timed apart need not add up to their whole, so where they exceed it they shrink in proportion.
void fit_children(Flame& flame) {
  const double sum = sum_of(flame.children);
  if (sum <= flame.ms) return;
  for (Flame& child : flame.children) scale(child, flame.ms / sum);
}

Flame& child_named(Flame& parent, const std::string& name, std::string_view level) {
  const auto found = std::ranges::find(parent.children, name, &Flame::name);
  return found != parent.children.end() ? *found : parent.children.emplace_back(name, level);
}

class FlameMeter {
 public:
  FlameMeter(replay::Replayer& replayer, const Schedule& schedule, uint32_t repeats)
      : replayer_(replayer), schedule_(schedule), stopwatch_(replayer, schedule), repeats_(repeats) {}

  Result<Flame> frame() {
    const std::vector<Lap> whole =
        TRY(stopwatch_.laps(schedule_.first, schedule_.last, Stopwatch::Grain::passes, repeats_));
    fine_ = TRY(stopwatch_.laps(schedule_.first, schedule_.last, Stopwatch::Grain::items, repeats_));
    Flame root{"frame", "frame"};
    Flame between;
    size_t next = 0;
    const auto add_up_to = [&](size_t end) {
      for (; next < end; ++next) {
        const Activity activity = schedule_.items[next].activity;
        if (activity == Activity::marker) continue;
        child_named(between, std::format("{} (outside passes)", capture::activity_names[std::to_underlying(activity)]),
                    "other")
            .ms += spread_of(whole, {next, next + 1}).median;
      }
    };
    for (const capture::Pass& pass : schedule_.passes) {
      const auto places = schedule_.places(pass.first_event, pass.last_event);
      add_up_to(places.first);
      next = std::max(next, places.second);
      replayer_.report_progress(std::format("measuring pass {}", pass.id));
      Flame& flame = root.children.emplace_back(pass.name, "pass", spread_of(whole, places).median, pass.first_event);
      TRY(add_pipelines(pass, flame));
    }
    add_up_to(schedule_.items.size());
    std::ranges::move(between.children, std::back_inserter(root.children));
    root.ms = sum_of(root.children);
    return root;
  }

  Result<void> add_statements(Flame& stage) {
    const Result<ShaderCost> cost = shader_cost(replayer_, schedule_, *stage.event, stage.name, repeats_);
    if (!cost) return replayer_.is_sound() ? Result<void>{} : std::unexpected(cost.error());
    if (cost->time.least <= 0) return {};
    const double draw_ms = stage_ms_[{*stage.event, stage.name}];
    for (const StatementCost& one : cost->statements) {
      if (one.saved_ms.value_or(0) <= cost->noise_ms) continue;
      const std::string place =
          one.line != 0 ? std::format("{}:{} ", Path(one.file).filename().string(), one.line) : "";
      stage.children.push_back(
          {place + one.text, "statement", stage.ms * *one.saved_ms / std::max(draw_ms, *one.saved_ms), stage.event});
    }
    fit_children(stage);
    return {};
  }

 private:
  Result<std::string> pipeline_name(std::optional<int64_t> program) {
    if (program.value_or(0) <= 0) return program ? std::format("shader objects {}", -*program) : "no shaders";
    const auto object = TRY(replayer_.capture().object(capture::ObjectId{*program}));
    return object && !object->name.empty() ? std::format("{} (pipeline {})", object->name, *program)
                                           : std::format("pipeline {}", *program);
  }

  // What a draw still takes in one pixel is put down to its first stage, and the rest to its fragment shader.
  Result<void> add_pipelines(const capture::Pass& pass, Flame& flame) {
    std::vector<Lap> one_pixel;
    Experiment experiment(replayer_);
    if (pass.type == "render" && pass.draws > 0 && experiment.enter(pass.first_event)) {
      one_pixel = TRY(stopwatch_.laps(pass.first_event, pass.last_event, Stopwatch::Grain::items, repeats_,
                                      experiment.changing(probe::Changes::none(), true)));
    }
    std::map<std::optional<int64_t>, size_t> pipelines;
    const auto [first, end] = schedule_.places(pass.first_event, pass.last_event);
    for (size_t place = first; place < end; ++place) {
      const Item& item = schedule_.items[place];
      if (!item.is_work()) continue;
      const auto [entry, added] = pipelines.try_emplace(item.program, flame.children.size());
      if (added) flame.children.push_back({TRY(pipeline_name(item.program)), "pipeline", 0, item.id});
      Flame& pipeline = flame.children[entry->second];
      const double ms = spread_of(fine_, {place, place + 1}).median;
      pipeline.ms += ms;
      const probe::PlannedDraw* draw = one_pixel.empty() ? nullptr : experiment.draw_at(item.id);
      if (item.activity == Activity::dispatch) add_stage(pipeline, "compute", item.id, ms);
      if (draw == nullptr) continue;
      const analysis::Program& program = *draw->setup->program;
      const double before = std::min(ms, spread_of(one_pixel, {place, place + 1}).median);
      add_stage(pipeline, program.has_stage(VK_SHADER_STAGE_MESH_BIT_EXT) ? "mesh" : "vertex", item.id, before);
      add_stage(pipeline, program.has_stage(VK_SHADER_STAGE_FRAGMENT_BIT) ? "fragment" : "rasterizing", item.id,
                ms - before);
    }
    fit_children(flame);
    return {};
  }

  void add_stage(Flame& pipeline, const std::string& name, EventId event, double ms) {
    Flame& stage = child_named(pipeline, name, "stage");
    stage.ms += ms;
    if (stage.event && stage_ms_[{*stage.event, name}] >= ms) return;
    stage.event = event;
    stage_ms_[{event, name}] = ms;
  }

  replay::Replayer& replayer_;
  const Schedule& schedule_;
  Stopwatch stopwatch_;
  uint32_t repeats_;
  std::vector<Lap> fine_;
  std::map<std::pair<EventId, std::string>, double> stage_ms_;  // of the slowest draws
};

}  // namespace

Result<Flame> measure_flame(replay::Replayer& replayer, const Schedule& schedule, uint32_t repeats, size_t shaders) {
  FlameMeter meter(replayer, schedule, repeats);
  Flame root = TRY(meter.frame());
  std::vector<Flame*> stages;
  for (Flame& pass : root.children) {
    for (Flame& pipeline : pass.children) {
      for (Flame& stage : pipeline.children) {
        if (stage.name != "rasterizing") stages.push_back(&stage);
      }
    }
  }
  std::ranges::stable_sort(stages, std::greater(), &Flame::ms);
  for (Flame* stage : std::span(stages).first(std::min(shaders, stages.size()))) TRY(meter.add_statements(*stage));
  return root;
}

}  // namespace gpuwhy::measure
