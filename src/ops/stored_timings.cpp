#include "ops/stored_timings.h"

#include <fnmatch.h>

#include <ranges>

#include "base/text.h"
#include "ops/export_forms.h"
#include "ops/json_object.h"
#include "ops/locate.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

// Makes `mean` that of one more sample.
void add_sample(Timing& mean, double ms) {
  if (std::isnan(ms)) return;
  if (!mean.is_measured()) {
    mean = {.ms = ms, .least_ms = ms, .most_ms = ms, .derived = mean.derived};
    return;
  }
  mean.ms += (ms - mean.ms) / ++mean.samples;
  mean.least_ms = std::min(mean.least_ms, ms);
  mean.most_ms = std::max(mean.most_ms, ms);
}

// A pass that only some frames have costs the others nothing.
void add_absences(Timing& mean, uint32_t frames) {
  if (!mean.is_measured() || mean.samples >= frames) return;
  mean.ms = mean.ms * mean.samples / frames;
  mean.least_ms = 0;
  mean.samples = frames;
}

// Gives the chosen counters of the events and passes that a report shows.
class CounterReader {
 public:
  CounterReader(Exported& exported, std::vector<uint32_t> chosen) : exported_(exported), chosen_(std::move(chosen)) {}

  [[nodiscard]] bool is_idle() const { return chosen_.empty(); }
  void add_repeat(uint32_t series, EventId event) { repeats_[series].push_back(event); }

  // The mean over the frames, if it is measured in each.
  Result<Json> of_event(EventId event) {
    const EventFacts facts = exported_.facts_of(event);
    if (facts.series == 0) return named(TRY(values_of(event)));
    std::vector<Timing> means(chosen_.size());
    for (const EventId repeat : repeats_[facts.series]) {
      for (size_t index = 0; const double value : TRY(values_of(repeat))) add_sample(means[index++], value);
    }
    return named(means | std::views::transform(&Timing::ms) | std::ranges::to<std::vector>());
  }

  Result<Json> of_pass(const Pass& pass) {
    const EventFacts first = exported_.facts_of(pass.first_event);
    if (first.activity == Activity::marker || pass.first_event == pass.last_event) return of_event(pass.first_event);
    std::vector<double> values(chosen_.size(), not_measured);
    TRY(fill_with_sums(values, pass.first_event, pass.last_event));
    return named(values);
  }

 private:
  Result<std::vector<double>> own_values(EventId event) {
    std::vector<double> values(chosen_.size(), not_measured);
    for (const auto& [counter, value] : TRY(exported_.readings_of(event))) {
      const auto found = std::ranges::lower_bound(chosen_, counter);
      if (found != chosen_.end() && *found == counter) values[found - chosen_.begin()] = value;
    }
    return values;
  }

  // Some drivers leave a marker's counters empty.
  Result<std::vector<double>> values_of(EventId event) {
    std::vector<double> values = TRY(own_values(event));
    const std::vector<EventFacts>& all = exported_.events();
    const auto found = std::ranges::lower_bound(all, event, {}, &EventFacts::event);
    if (found == all.end() || found->event != event) return values;
    auto end = found + 1;
    while (end != all.end() && end->parent >= found - all.begin()) ++end;
    if (end != found + 1) TRY(fill_with_sums(values, found[1].event, end[-1].event));
    return values;
  }

  // Only for the counters that are known to add up.
  Result<void> fill_with_sums(std::vector<double>& values, EventId first, EventId last) {
    std::vector<size_t> wanted;
    for (size_t index = 0; index < values.size(); ++index) {
      if (std::isnan(values[index]) && exported_.counters()[chosen_[index]].adds_up) wanted.push_back(index);
    }
    if (wanted.empty()) return {};
    const std::vector<EventFacts>& all = exported_.events();
    for (auto one = std::ranges::lower_bound(all, first, {}, &EventFacts::event);
         one != all.end() && one->event <= last; ++one) {
      if (one->activity == Activity::marker || one->activity == Activity::group) continue;
      const std::vector<double> own = TRY(own_values(one->event));
      for (const size_t index : wanted) {
        if (!std::isnan(own[index])) values[index] = own[index] + (std::isnan(values[index]) ? 0 : values[index]);
      }
    }
    return {};
  }

  [[nodiscard]] Json named(const std::vector<double>& values) const {
    Json counters = object_for(values.size());
    for (size_t index = 0; index < values.size(); ++index)
      add_key(counters, exported_.counters()[chosen_[index]].name, counter_value(values[index]));
    return counters;
  }

  Exported& exported_;
  std::vector<uint32_t> chosen_;  // in order
  std::unordered_map<uint32_t, std::vector<EventId>> repeats_;
};

struct Range {
  EventId first{0};
  EventId last{INT64_MAX};

  [[nodiscard]] bool holds(EventId event) const { return event >= first && event <= last; }
};

Result<void> take_frames(const Capture& capture, const Exported& exported, Range range, std::string_view rule,
                         Timings& timings) {
  const std::vector<FrameFacts> facts = TRY(exported.frames());
  double sum_ns = 0;
  for (const Frame& frame : TRY(capture.frames()).items) {
    if (!range.holds(frame.first_event) || frame.id < 1 || frame.id > std::ssize(facts)) continue;
    const double ns = facts[frame.id - 1].gpu_ns;
    timings.frames.emplace_back(frame.number, Timing{.ms = ns / 1e6});
    add_sample(timings.frame, ns / 1e6);
    sum_ns += std::isnan(ns) ? 0 : ns;
  }
  if (!timings.frame.is_measured()) return {};
  timings.total_ms = rule == "repeats" ? timings.frame.ms : sum_ns / 1e6;
  if (timings.frame.samples == 1) return {};
  if (rule == "parts") {
    timings.frame = {.ms = timings.total_ms};
    timings.notes.emplace_back(
        "only one of the two frames holds the scene, so they are added up as one frame's work; --frame gives either");
  } else {
    timings.notes.push_back(std::format("{} over {} frames; --frame gives one",
                                        rule == "repeats"
                                            ? "times and counters are means"
                                            : "the frame's time is the mean, and shares are of the total,",
                                        timings.frame.samples));
  }
  return {};
}

// An event that each frame repeats is listed once, under the id that it has first.
void take_events(const Exported& exported, Range range, CounterReader& counters, Timings& timings) {
  const std::vector<EventFacts>& all = exported.events();
  std::vector<int32_t> places(all.size(), -1);
  std::unordered_map<uint32_t, int32_t> series_places;
  timings.events.reserve(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const EventFacts& facts = all[index];
    if (!range.holds(facts.event)) continue;
    const auto next = static_cast<int32_t>(timings.events.size());
    places[index] = facts.series != 0 ? series_places.try_emplace(facts.series, next).first->second : next;
    if (places[index] == next) {
      timings.events.push_back(
          {facts.event, facts.parent >= 0 ? places[facts.parent] : -1, facts.activity, {.derived = facts.derived}});
    }
    add_sample(timings.events[places[index]].time, facts.gpu_ns / 1e6);
    if (facts.series != 0 && !counters.is_idle()) counters.add_repeat(facts.series, facts.event);
  }
}

Result<void> take_passes(const Capture& capture, const Exported& exported, Range range, Timings& timings) {
  std::unordered_map<uint32_t, size_t> series_places;
  for (Pass& pass : TRY(capture.passes({})).items) {
    if (!range.holds(pass.first_event)) continue;
    const PassFacts facts = exported.pass(pass.id);
    const uint32_t series = facts.occurrence != 0 ? exported.facts_of(pass.first_event).series : 0;
    const size_t next = timings.passes.size();
    const size_t place = series != 0 ? series_places.try_emplace(series, next).first->second : next;
    if (place == next) timings.passes.push_back({std::move(pass), {.derived = facts.derived}});
    add_sample(timings.passes[place].time, facts.gpu_ns / 1e6);
  }
  return {};
}

}  // namespace

std::function<bool(const std::string& name)> counter_choice(const std::string& pattern) {
  std::vector<std::string> globs{lower_case(pattern)};
  for (const auto part : std::views::split(pattern, ',')) globs.push_back(lower_case(trimmed(std::string_view(part))));
  return [globs](const std::string& name) {
    // A name with brackets is not a glob of itself.
    return std::ranges::any_of(globs, [lower = lower_case(name)](const std::string& glob) {
      return glob == lower || fnmatch(glob.c_str(), lower.c_str(), 0) == 0;
    });
  };
}

Result<std::vector<uint32_t>> counters_matching(const Exported& exported, const std::string& pattern) {
  const auto matches = counter_choice(pattern);
  std::vector<uint32_t> found;
  for (uint32_t index = 0; index < exported.counters().size(); ++index) {
    if (exported.counters()[index].events > 0 && matches(exported.counters()[index].name)) found.push_back(index);
  }
  if (found.empty()) return fail("no counter with values matches `{}`; list them with `gpuwhy counters FILE`", pattern);
  return found;
}

Result<Timings> stored_timings(const Capture& capture, Exported& exported, const Args& args) {
  Json summary = TRY(capture.meta("summary"));
  Timings timings{.device = summary["device"], .notes = summary["notes"].get<std::vector<std::string>>()};
  std::optional<std::string> pattern = args.text("counters");
  if (summary["timed_by"].is_string()) {
    timings.timed_by = summary["timed_by"].get<std::string>();
  } else {
    const auto untimed = summary["untimed"].get<std::string>();
    if (summary["counts"]["counters"] == 0) return fail("{} cannot be profiled, as {}", *args.text("file"), untimed);
    timings.notes.insert(timings.notes.begin(), untimed);
    pattern = pattern.value_or("*");
  }
  const auto counters = std::make_shared<CounterReader>(
      exported, pattern ? TRY(counters_matching(exported, *pattern)) : std::vector<uint32_t>());

  Range range;
  if (args.has("frame")) {
    const Frame frame = TRY(find_frame(capture, args));
    range = {frame.first_event, frame.last_event};
  }
  TRY(take_frames(capture, exported, range, summary["frame_rule"].get<std::string>(), timings));
  take_events(exported, range, *counters, timings);
  TRY(take_passes(capture, exported, range, timings));
  if (summary["frame_rule"] == "repeats") {
    for (TimedEvent& event : timings.events) add_absences(event.time, timings.frame.samples);
    for (TimedPass& pass : timings.passes) add_absences(pass.time, timings.frame.samples);
  }

  timings.add_to_event = [&exported, counters](EventId event, Json& item) -> Result<void> {
    add_key(item, "global_id", global_id_of(exported, event));
    if (!counters->is_idle()) add_key(item, "counters", TRY(counters->of_event(event)));
    return {};
  };
  timings.add_to_pass = [&exported, counters](const Pass& pass, Json& item) -> Result<void> {
    add_pass_facts(exported, pass, item);
    if (!counters->is_idle()) add_key(item, "counters", TRY(counters->of_pass(pass)));
    return {};
  };
  return timings;
}

}  // namespace gpuwhy::ops
