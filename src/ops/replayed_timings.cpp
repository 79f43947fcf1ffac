#include "ops/replayed_timings.h"

#include <ranges>

#include "base/text.h"
#include "measure/stopwatch.h"
#include "ops/export_forms.h"
#include "ops/json_object.h"
#include "ops/locate.h"
#include "ops/stored_timings.h"

namespace gpuwhy::ops {
namespace {

using measure::Lap;
using measure::Schedule;
using measure::Stopwatch;
using Places = std::pair<size_t, size_t>;

constexpr int64_t default_repeats = 5;
constexpr size_t most_waits_named = 3;

Timing timing_of(std::span<const Lap> laps, Places places, bool derived = false) {
  const measure::Spread spread = measure::spread_of(laps, places);
  return {spread.median, spread.least, spread.most, spread.samples, derived};
}

Result<void> add_frames(const capture::Capture& capture, const Schedule& schedule, std::span<const Lap> laps,
                        Timings& timings) {
  timings.frame = timing_of(laps, {0, schedule.items.size()});
  timings.total_ms = timings.frame.ms;
  for (const capture::Frame& frame : TRY(capture.frames()).items) {
    if (frame.first_event >= schedule.first && frame.last_event <= schedule.last)
      timings.frames.emplace_back(frame.number, timing_of(laps, schedule.places(frame.first_event, frame.last_event)));
  }
  if (timings.frames.size() < 2) return {};
  for (double* ms : {&timings.frame.ms, &timings.frame.least_ms, &timings.frame.most_ms})
    *ms /= static_cast<double>(timings.frames.size());
  timings.notes.push_back(
      std::format("the frame's time is the mean, and shares are of the total, over {} frames; "
                  "--frame gives one",
                  timings.frames.size()));
  return {};
}

void add_notes(const replay::Device& device, const Schedule& schedule, Timings& timings) {
  timings.notes.emplace_back(
      "passes are timed whole, and draws in other runs with a timestamp after each; draws overlap "
      "and a timestamp has a cost, so their times need not add up to their pass's");
  if (device.properties().deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
    timings.notes.emplace_back("this is a software GPU, on which other things are slow than on hardware");
  if (schedule.host_waits.empty()) return;
  std::vector<std::string> ids;
  for (const capture::EventId id : schedule.host_waits | std::views::take(most_waits_named))
    ids.push_back(std::to_string(std::to_underlying(id)));
  timings.notes.push_back(
      std::format("the program waits for the GPU to fall idle (event {}{}); the GPU then waits for the "
                  "program, which a replay cannot time",
                  joined(ids, ", "), schedule.host_waits.size() > ids.size() ? " and more" : ""));
}

}  // namespace

Params measuring_params() {
  return {{"frame", Type::integer, "N", "only this frame, by its number in `frames`"},
          {.name = "repeat",
           .type = Type::integer,
           .value = "N",
           .help = "time each thing this often, after one run to warm up (default: 5)",
           .least = 1,
           .most = 1000}};
}

uint32_t repeats_in(const Args& args) {
  return args.integer("repeat").value_or(default_repeats);
}

Result<Schedule> schedule_in(replay::Replayer& replayer, const Args& args) {
  if (!args.has("frame")) return Schedule::read(replayer, capture::EventId{1}, TRY(replayer.capture().last_event()));
  const capture::Frame frame = TRY(find_frame(replayer.capture(), args));
  return Schedule::read(replayer, frame.first_event, frame.last_event);
}

Result<measure::Counters> replayed_counters(replay::Replayer& replayer, const Schedule& schedule,
                                            const std::string& pattern) {
  measure::Counters counters;
  const measure::CounterChoice wanted = counter_choice(pattern);
  for (const auto count : {measure::count_statistics, measure::count_hardware, measure::count_shader_statistics})
    TRY(count(replayer, schedule, wanted, counters));
  if (counters.all.empty() && pattern != "*") {
    return fail("no counter of {} matches `{}`{}; list them with `gpuwhy counters FILE`", replayer.device().name(),
                pattern, counters.notes.empty() ? "" : " (" + joined(counters.notes, ", and ") + ")");
  }
  return counters;
}

Result<Timings> replayed_timings(replay::Replayer& replayer, const Schedule& schedule, const Args& args) {
  Timings timings{.timed_by = "replay", .device = {{"name", replayer.device().name()}}};
  if (const std::optional<std::string> pattern = args.text("counters")) {
    const auto counters = std::make_shared<measure::Counters>(TRY(replayed_counters(replayer, schedule, *pattern)));
    const auto add = [&schedule, counters](Places places, Json& item) -> Result<void> {
      Json values = Json::object();
      for (const measure::Counter& one : counters->all) values[one.name] = counter_value(one.sum(schedule, places));
      add_key(item, "counters", std::move(values));
      return {};
    };
    timings.add_to_event = [&schedule, add](capture::EventId event, Json& item) {
      return add(schedule.places(event, schedule.between(event, event)[0].last), item);
    };
    timings.add_to_pass = [&schedule, add](const capture::Pass& pass, Json& item) {
      return add(schedule.places(pass.first_event, pass.last_event), item);
    };
  }

  Stopwatch stopwatch(replayer, schedule);
  const std::vector<Lap> whole =
      TRY(stopwatch.laps(schedule.first, schedule.last, Stopwatch::Grain::passes, repeats_in(args)));
  const std::vector<Lap> fine =
      TRY(stopwatch.laps(schedule.first, schedule.last, Stopwatch::Grain::items, repeats_in(args)));
  TRY(add_frames(replayer.capture(), schedule, whole, timings));
  add_notes(replayer.device(), schedule, timings);
  const auto is_in_pass = [&](size_t places_before) {
    return places_before > 0 && schedule.items[places_before - 1].in_pass;
  };
  for (const measure::Item& item : schedule.items) {
    const Places places = schedule.places(item.id, item.last);
    const bool cuts_pass = is_in_pass(places.first) || is_in_pass(places.second);
    timings.events.push_back(
        {item.id, item.parent, item.activity,
         timing_of(cuts_pass ? fine : whole, places, cuts_pass && item.activity == capture::Activity::marker)});
  }
  for (const capture::Pass& pass : schedule.passes)
    timings.passes.push_back({pass, timing_of(whole, schedule.places(pass.first_event, pass.last_event))});
  return timings;
}

}  // namespace gpuwhy::ops
