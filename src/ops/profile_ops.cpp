// Where a frame's time goes.

#include <ranges>

#include "ops/export_forms.h"
#include "ops/locate.h"
#include "ops/replayed_timings.h"
#include "ops/stored_timings.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

Result<Answer> profile(const Request& request) {
  const Capture& capture = request.workspace->capture();
  if (std::optional<Exported> exported = TRY(Exported::of(capture)))
    return Answer{TRY(profile_report(capture, TRY(stored_timings(capture, *exported, request.args)), request.args))};
  // Asked before the long part.
  TRY(request.args.at_most_one({"tree", "flat"}));
  if (const auto marker = request.args.text("marker"); marker && !TRY(capture.last_marker(*marker)))
    return no_such_marker(*marker);
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const measure::Schedule schedule = TRY(schedule_in(replayer, request.args));
  return Answer{TRY(profile_report(capture, TRY(replayed_timings(replayer, schedule, request.args)), request.args))};
}

Result<Answer> counters_of_replay(const Request& request) {
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const measure::Schedule schedule = TRY(schedule_in(replayer, request.args));
  const measure::Counters found =
      TRY(replayed_counters(replayer, schedule, request.args.text("counters").value_or("*")));
  std::pair<size_t, size_t> places{0, schedule.items.size()};
  if (request.args.has("event") || request.args.has("marker")) {
    TRY(request.args.at_most_one({"event", "marker"}));
    const std::optional<std::string> marker = request.args.text("marker");
    const std::optional<Event> event = marker ? TRY(replayer.capture().last_marker(*marker))
                                              : TRY(replayer.capture().event(EventId{*request.args.integer("event")}));
    if (!event) return no_such_marker(*marker);
    const std::span<const measure::Item> own = schedule.between(event->id, event->id);
    places = schedule.places(event->id, own.empty() ? event->last.value_or(event->id) : own[0].last);
  }
  const Page page = page_in(request.args);
  Json list = Json::array();
  for (const measure::Counter& counter :
       found.all | std::views::drop(page.offset) | std::views::take(page.limit.value_or(INT64_MAX))) {
    auto values =
        std::ranges::to<std::vector>(std::span(counter.values).subspan(places.first, places.second - places.first));
    std::erase_if(values, [](double value) { return std::isnan(value); });
    list.push_back({{"name", counter.name},
                    {"unit", counter.unit},
                    {"events", values.size()},
                    {"least", values.empty() ? Json() : counter_value(std::ranges::min(values))},
                    {"most", values.empty() ? Json() : counter_value(std::ranges::max(values))},
                    {"sum", values.empty() ? Json() : counter_value(counter.sum(schedule, places))},
                    {"source", counter.source},
                    {"description", counter.description}});
  }
  return Answer{{{"counters", std::move(list)},
                 {"total", found.all.size()},
                 {"device", {{"name", replayer.device().name()}}},
                 {"notes", found.notes}}};
}

Result<Answer> counters(const Request& request) {
  const std::optional<Exported> stored = TRY(Exported::of(request.workspace->capture()));
  if (!stored) return counters_of_replay(request);
  if (request.args.has("event") || request.args.has("marker") || request.args.has("frame"))
    return fail("an export's counters are listed for the whole file; for one event's, use `gpuwhy event FILE ID`");
  const Exported& exported = *stored;
  const std::optional<std::string> pattern = request.args.text("counters");
  const bool has_any = std::ranges::any_of(exported.counters(), [](const Counter& one) { return one.events > 0; });
  const std::vector<uint32_t> found =
      pattern || has_any ? TRY(counters_matching(exported, pattern.value_or("*"))) : std::vector<uint32_t>();
  const Page page = page_in(request.args);
  Json list = Json::array();
  for (int64_t at = page.offset; at < std::ssize(found) && at - page.offset < page.limit.value_or(INT64_MAX); ++at) {
    const Counter& counter = exported.counters()[found[at]];
    list.push_back({{"name", counter.name},
                    {"unit", counter.unit},
                    {"events", counter.events},
                    {"least", counter_value(counter.least)},
                    {"most", counter_value(counter.most)}});
  }
  return Answer{{{"counters", std::move(list)}, {"total", found.size()}}};
}

}  // namespace

Operations profile_operations() {
  return {
      {.name = "profile",
       .summary = "Show where the GPU's time goes, by pass, draw and marker",
       .details = "A capture is replayed, and each time is the median of several runs. Passes are timed whole, so the "
                  "times of their draws need not add up. For a PIX or O3DE export, the times are those that it holds: "
                  "what was not measured is counted and left out, and a file with counters but no times lists its "
                  "work in order.",
       .returns =
           "`frame_ms`, `total_ms` (of all that is covered), `marker_ms`, `timed_by`, `device`, `frames[]`, "
           "`by_kind`, `not_measured`, `notes[]`; slowest first, `passes[]`, `events[]` (draws and dispatches), "
           "`waits[]`, `copies[]` and `others[]`, each with `name`, `path`, `gpu_ms`, `share` of `total_ms`, and "
           "where they apply `spread` (`least_ms`, `most_ms`, `samples`), `derived`, `global_id`, `counters`; "
           "`tree[]` with `depth` and `self_ms`; `total` of the events, and `totals` of the other lists",
       .needs = Needs::device,
       .params = Params{{"counters", Type::text, "GLOB", "also show these counters; commas part several globs"},
                        {.name = "source",
                         .value = "WHICH",
                         .help = "of a WebGPU capture's times (default: the browser's if it has them)",
                         .choices = {"stored", "replay"}}} +
                 measuring_params() + report_params(),
       .handler = profile},
      {.name = "counters",
       .summary = "List the counters that the device gives, or that a PIX or O3DE export holds",
       .details = "They are pipeline statistics, samples passed, and where the driver has them, hardware counters and "
                  "shader statistics. `profile --counters` shows them for each draw and pass.",
       .returns = "`counters[]` with `name`, `unit`, `events` (how many have a value), `least`, `most`, and from a "
                  "replay `sum`, `source` and `description`; `total`, `device`, `notes[]`",
       .needs = Needs::device,
       .params = Params{{"counters", Type::text, "GLOB", "only those of this name"},
                        {"event", Type::integer, "ID", "only of this draw, dispatch, pass or marker"},
                        {"marker", Type::text, "GLOB", "only of the last marker of this name or path"},
                        measuring_params()[0]} +
                 page_params(),
       .handler = counters},
  };
}

}  // namespace gpuwhy::ops
