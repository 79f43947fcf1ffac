// What a timing capture answers, and timelines for Perfetto.

#include "launch/manifests.h"
#include "ops/live/live.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "timing/perfetto.h"
#include "timing/report.h"

namespace gpuwhy::ops {
namespace {

constexpr double least_time_ms = 0.0005;

Result<Answer> profile_timing(const Args& args, const capture::Capture& capture) {
  for (const char* flag : {"counters", "source", "repeat", "replace"}) {
    if (args.has(flag)) return fail("--{} is for a replay, and a timing capture has none; leave it out", flag);
  }
  TRY(args.at_most_one({"tree", "flat"}));
  timing::ReportRequest request{.device = args.text("gpu"),
                                .frame = args.integer("frame"),
                                .marker = args.text("marker"),
                                .least_ms = args.number("min_ms"),
                                .offset = static_cast<size_t>(args.integer("offset").value_or(0)),
                                .limit = args.has("top") ? args.integer("top") : args.integer("limit"),
                                .tree = args.has("tree")};
  if (args.has("hide_zero")) request.least_ms = std::max(request.least_ms.value_or(0), least_time_ms);
  return Answer{TRY(timing::report_on(TRY(timing::FileReader::open(capture)), request))};
}

// A replay or an export says how long each thing took, but not when. So they are laid end to end.
Result<uint64_t> write_end_to_end(const Json& profile, const Path& output) {
  struct Open {
    double next = 0;
    double end = INFINITY;
  };
  std::vector<Open> open(1);
  Json events =
      Json::array({{{"pid", 1}, {"tid", 1}, {"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", "GPU"}}}}});
  for (const Json& item : profile["tree"]) {
    open.resize(std::min(item["depth"].get<size_t>() + 1, open.size()));
    const double start = open.back().next;
    const Json ms = item.value("gpu_ms", Json());
    // In whole nanoseconds, so that rounding cannot break the nesting.
    const double ns = ms.is_number() ? std::clamp(std::round(ms.get<double>() * 1e6), 0.0, open.back().end - start) : 0;
    open.back().next += ns;
    open.push_back({start, start + ns});
    if (!ms.is_number()) continue;
    events.push_back({{"pid", 1},
                      {"tid", 1},
                      {"ph", "X"},
                      {"name", item["name"]},
                      {"ts", start / 1000},
                      {"dur", ns / 1000},
                      {"args", {{"event", item.value("id", Json())}, {"gpu_ms", ms}}}});
  }
  if (events.size() == 1) return fail("the file holds no times; see what it has with `gpuwhy profile`");
  TRY(write_file(output, text_bytes(json_text({{"displayTimeUnit", "ms"}, {"traceEvents", events}}))));
  return events.size() - 1;
}

}  // namespace

Result<std::optional<Answer>> run_on_timing(const Operation& operation, const Args& args, const Front& front,
                                            const capture::Capture& capture) {
  if (!TRY(timing::FileReader::is_timing(capture))) return std::nullopt;
  if (operation.name == "profile") return TRY(profile_timing(args, capture));
  if (operation.name != "info" && operation.name != "sql") {
    return fail(
        "{} is a timing capture, which lacks the commands and resources that `{}` needs; use profile, sql, info or "
        "`export --format perfetto`",
        capture.path().string(), operation.name);
  }
  Workspace workspace(TRY(capture::Capture::open(capture.path())));
  return TRY(operation.handler({args, front, &workspace}));
}

bool is_perfetto_export(const Operation& operation, const Args& args) {
  return operation.name == "export" && args.text("format") == "perfetto";
}

Result<Answer> export_perfetto(const Args& args, const Front& front) {
  const Path input = args.text("file").value_or("");
  const Path output = args.text("output").value_or("");
  if (launch::same_file(output, input))
    return fail("{} is the input, which `export` never changes; give -o another name", output.string());
  Json answer{{"file", output.string()}, {"format", "perfetto"}, {"slices", 0}, {"notes", Json::array()}};
  if (const auto opened = capture::Capture::open(input); opened && TRY(timing::FileReader::is_timing(*opened))) {
    answer["slices"] = TRY(timing::write_perfetto(TRY(timing::FileReader::open(*opened)), output));
    return Answer{std::move(answer)};
  }
  TRY(TemporaryFolder::beside(output));
  const Answer profile = TRY(run(*find_operation("profile"), {{"file", input.string()}, {"tree", true}}, front));
  answer["slices"] = TRY(write_end_to_end(profile.data, output));
  answer["notes"].push_back("these are the times of `profile`, laid end to end; `gpuwhy record` gives a real timeline");
  return Answer{std::move(answer)};
}

}  // namespace gpuwhy::ops
