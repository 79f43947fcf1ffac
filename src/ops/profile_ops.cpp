// Where a frame's time goes.

#include "ops/export_forms.h"
#include "ops/locate.h"
#include "ops/stored_timings.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

Result<Exported> measurements_in(const Request& request, std::string_view wanted) {
  if (std::optional<Exported> exported = TRY(Exported::of(request.workspace->capture()))) return *std::move(exported);
  return fail(
      "{} is a Vulkan capture, which holds no {}, and gpuwhy cannot yet measure them by replay; give a PIX "
      "event list or O3DE's pass data",
      *request.args.text("file"), wanted);
}

Result<Answer> profile(const Request& request) {
  const Capture& capture = request.workspace->capture();
  Exported exported = TRY(measurements_in(request, "times"));
  return Answer{TRY(profile_report(capture, TRY(stored_timings(capture, exported, request.args)), request.args))};
}

Result<Answer> counters(const Request& request) {
  const Exported exported = TRY(measurements_in(request, "counters"));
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
       .details = "The times are those that a PIX or O3DE export holds. A marker is never added to what it holds, and "
                  "what was not measured is counted and left out. A file with counters but no times lists its work "
                  "in order.",
       .returns =
           "`frame_ms`, `total_ms` (of all that is covered), `marker_ms`, `timed_by`, `device`, `frames[]`, "
           "`by_kind`, `not_measured`, `notes[]`; slowest first, `passes[]`, `events[]` (draws and dispatches), "
           "`waits[]`, `copies[]` and `others[]`, each with `name`, `path`, `gpu_ms`, `share` of `total_ms`, and "
           "where they apply `spread` (`least_ms`, `most_ms`, `samples`), `derived`, `global_id`, `counters`; "
           "`tree[]` with `depth` and `self_ms`; `total` of the events, and `totals` of the other lists",
       .needs = Needs::capture,
       .params = Params{{"counters", Type::text, "GLOB", "also show these counters; commas part several globs"},
                        {"frame", Type::integer, "N", "only this frame, by its number in `frames`"}} +
                 report_params(),
       .handler = profile},
      {.name = "counters",
       .summary = "List the counters that a PIX or O3DE export holds",
       .returns = "`counters[]` with `name`, `unit`, `events` (how many have a value), `least`, `most`; `total`",
       .needs = Needs::capture,
       .params = Params{{"counters", Type::text, "GLOB", "only those of this name"}} + page_params(),
       .handler = counters},
  };
}

}  // namespace gpuwhy::ops
