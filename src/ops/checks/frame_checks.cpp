// Counts, time, validation and SQL.

#include <ranges>

#include "base/text.h"
#include "ops/checks/blind_spots.h"

namespace gpuwhy::ops::checks {
namespace {

constexpr size_t most_errors_named = 3;

struct Comparison {
  std::string_view sign;
  bool less;
  bool equal;
  bool greater;
};

// A sign comes before any that it begins with.
constexpr auto comparisons = std::to_array<Comparison>({{"<=", true, true, false},
                                                        {">=", false, true, true},
                                                        {"==", false, true, false},
                                                        {"!=", true, false, true},
                                                        {"<", true, false, false},
                                                        {">", false, false, true},
                                                        {"=", false, true, false}});

struct Countable {
  std::string_view name;                 // in the `counts` of `info`
  std::optional<std::string_view> kind;  // of the events that are counted under a marker or in a frame; empty for all
};

constexpr auto countables = std::to_array<Countable>({{"draws", "draw"},
                                                      {"dispatches", "dispatch"},
                                                      {"copies", "copy"},
                                                      {"clears", "clear"},
                                                      {"barriers", "barrier"},
                                                      {"submits", "submit"},
                                                      {"markers", "marker"},
                                                      {"events", ""},
                                                      {"passes"},
                                                      {"frames"},
                                                      {"objects"}});

std::string scope_in(const Args& args) {
  if (const auto marker = args.text("marker")) return " under " + *marker;
  if (const auto frame = args.integer("frame")) return std::format(" in frame {}", *frame);
  return "";
}

Result<int64_t> count_in_frame(const Subject& subject, const Countable& what, int64_t number) {
  Json listed = TRY(subject.ask("frames", Json::object()));
  for (Json& frame : listed["frames"]) {
    if (frame["frame"] != number) continue;
    return subject.ask_number(
        std::format("SELECT count(*) FROM events WHERE id BETWEEN {} AND {} AND '{}' IN ('', kind)",
                    frame["first_event"].get<int64_t>(), frame["last_event"].get<int64_t>(), what.kind.value_or("")));
  }
  return fail("frame {} is not in this capture; list those that are with `gpuwhy frames`", number);
}

Result<int64_t> count_of(const Subject& subject, const Countable& what) {
  TRY(check_whole(subject));
  TRY(check_counted(subject, what.name));
  if (const auto frame = subject.args.integer("frame")) return count_in_frame(subject, what, *frame);
  if (!subject.args.has("marker")) return subject.summary.at("counts").at(what.name).get<int64_t>();
  const Json kind = what.kind == "" ? Json() : Json(what.kind.value_or(""));
  return TRY(subject.ask("events", {{"kind", kind}, {"limit", 0}}, {{"marker"}})).at("total").get<int64_t>();
}

Result<Verdict> judge_count(const Subject& subject, const Countable& what, const Comparison& how, int64_t limit) {
  const auto holds = [&](int64_t count) { return count < limit ? how.less : count > limit ? how.greater : how.equal; };
  const int64_t count = TRY(count_of(subject, what));
  const std::string found = std::format("the count of {}{} is {}", what.name, scope_in(subject.args), count);
  const int64_t unlisted = what.name == "frames" ? 0 : TRY(unlisted_work(subject));
  if (holds(count) && !(holds(count + unlisted) && holds(std::clamp(limit, count, count + unlisted)))) {
    return fail("{}, but {} Global IDs have no row and could break the limit; see `gpuwhy info`, and allow for them",
                found, unlisted);
  }
  return Verdict{holds(count), found, {{"count", count}}};
}

Result<Check> count_check(const Args& args, std::string_view text) {
  const size_t sign = std::min(text.find_first_of("<>=!"), text.size());
  const auto* what = std::ranges::find(countables, lower_case(trimmed(text.substr(0, sign))), &Countable::name);
  const auto* how =
      std::ranges::find_if(comparisons, [&](const Comparison& one) { return text.substr(sign).starts_with(one.sign); });
  const auto limit =
      how != comparisons.end() ? parse_number<int64_t>(trimmed(text.substr(sign + how->sign.size()))) : std::nullopt;
  if (what == countables.end() || !limit) {
    return fail("--count cannot be `{}`; compare one of {} with a whole number, in quotes, such as 'draws<=100'", text,
                joined(countables | std::views::transform(&Countable::name), ", "));
  }
  const std::string scope = scope_in(args);
  if (!scope.empty() && !what->kind)
    return fail("{} are counted only in a whole capture; leave out --marker and --frame, or use --sql", what->name);
  return Check{"count", std::format("count {}{}", text, scope),
               [=](const Subject& subject) { return judge_count(subject, *what, *how, *limit); }};
}

Result<Json> profile_of(const Subject& subject, const Json& frame = {}) {
  return subject.ask("profile", {{"top", 1}, {"frame", frame}}, {{"marker"}, {"frame"}, {"repeat"}});
}

// `profile` gives a mean frame, and a marker's total, in either of which one slow frame would be lost.
Result<std::pair<double, std::string>> worst_time(const Subject& subject, Json& profile) {
  const std::optional<std::string> marker = subject.args.text("marker");
  std::pair worst(profile[marker ? "marker_ms" : "frame_ms"].get<double>(), marker.value_or("the frame"));
  // Unreal parts the work of one frame between two.
  if (profile["frames"].size() < 2 || subject.summary.value("frame_rule", "") == "parts") return worst;
  std::optional<double> slowest;
  for (Json& frame : profile["frames"]) {
    const Json ms = marker ? TRY(profile_of(subject, frame["frame"]))["marker_ms"] : frame["gpu_ms"];
    if (!ms.is_number() || slowest > ms.get<double>()) continue;
    slowest = worst.first = ms.get<double>();
    worst.second = std::format("{}frame {}, the slowest,", marker ? *marker + " in " : "", frame["frame"].dump());
  }
  return worst;
}

// Here `frame_ms` is the mean time between presents, so it is the GPU's longest time that is read.
Result<Verdict> judge_recorded_time(const Subject& subject, double budget_ms) {
  const std::optional<std::string> marker = subject.args.text("marker");
  Json profile = TRY(subject.ask("profile", {{"top", 1}, {"tree", true}}, {{"marker"}, {"frame"}, {"repeat"}}));
  Json& times = marker ? profile["tree"][0] : profile["percentiles"]["gpu"];
  const auto is_beside = [&](const Json& row) {
    return &row != &times && !(row.value("path", "") + "/").starts_with(times.value("path", "") + "/");
  };
  if (marker && std::ranges::any_of(profile["tree"], is_beside))
    return fail("`{}` matches several markers, whose times a recording does not add up; give one's path", *marker);
  if (!times["max_ms"].is_number())
    return fail("nothing{} was timed; see why with `gpuwhy profile`", scope_in(subject.args));
  const auto ms = times["max_ms"].get<double>();
  if (ms <= budget_ms) TRY(check_recorded_times(subject));
  return Verdict{ms <= budget_ms,
                 std::format("{} takes the GPU up to {:.4g} ms, over {} frames", marker.value_or("a frame"), ms,
                             profile["frames"].dump()),
                 {{"gpu_ms", ms}, {"timed_by", "recording"}, {"device", profile["device"]}}};
}

Result<Verdict> judge_time(const Subject& subject, double budget_ms) {
  if (is_timing_capture(subject)) return judge_recorded_time(subject, budget_ms);
  TRY(check_whole(subject));
  Json profile = TRY(profile_of(subject));
  if (!profile["frame_ms"].is_number() || (subject.args.has("marker") && !profile["marker_ms"].is_number()))
    return fail("nothing{} was timed; see why with `gpuwhy profile`", scope_in(subject.args));
  const auto [ms, what] = TRY(worst_time(subject, profile));
  if (ms <= budget_ms && profile["not_measured"] > 0) {
    return fail("{:.4g} ms is within the budget, but {} draws, dispatches or passes have no time; see `gpuwhy profile`",
                ms, profile["not_measured"].dump());
  }
  if (ms <= budget_ms && profile["exact"] == false)
    return fail("{:.4g} ms is within the budget, but the replay may not be the page's work; see `gpuwhy profile`", ms);
  Verdict verdict{ms <= budget_ms,
                  std::format("{} takes {:.4g} ms", what, ms),
                  {{"gpu_ms", ms}, {"timed_by", profile["timed_by"]}, {"device", profile["device"]}}};
  if (Json& device = profile["device"];
      device.is_object() && device["name"].is_string() && !device.value("name", "").empty())
    verdict.message += " on " + device.value("name", "");
  if (!verdict.passed && !profile["passes"].empty() && profile["passes"][0]["gpu_ms"].is_number()) {
    const Json& slowest = profile["passes"][0];
    verdict.message +=
        std::format("; the slowest pass is {}, at {:.4g} ms", slowest.value("name", ""), slowest.value("gpu_ms", 0.0));
  }
  return verdict;
}

// For a report with no error in it.
Result<void> check_validated(const Subject& subject, Json& report) {
  TRY(check_whole(subject));
  // With no error among them, the rules that reached their limit are warnings.
  if (report["complete"] == true && report["missing"].size() == report["capped_rules"].size()) return {};
  const std::string gap = report["missing"].empty() ? "it did not finish" : report["missing"][0].get<std::string>();
  return fail("validation found no error, but is not complete ({}); see `gpuwhy validate`, or ask less with --checks",
              gap.substr(0, gap.find(';')));
}

Result<Verdict> judge_validity(const Subject& subject) {
  if (subject.summary.value("replayed_from", Json::object()).value("tool", "") == "RenderDoc") {
    return fail(
        "RenderDoc's replay changes usages, layouts and waits, which both hides errors and makes some; check a "
        "capture from `gpuwhy capture`");
  }
  Json report = TRY(subject.ask("validate", Json::object(), {{"checks"}}));
  const auto errors = report["errors"].get<int64_t>();
  if (errors == 0) TRY(check_validated(subject, report));
  Verdict verdict{errors == 0,
                  std::format("validation found {} error{}", errors, errors == 1 ? "" : "s"),
                  {{"errors", errors}, {"warnings", report["warnings"]}, {"checks", report["checks"]}}};
  const auto is_error = [](const Json& finding) { return finding.value("severity", "") == "error"; };
  for (Json& finding : report["findings"] | std::views::filter(is_error) | std::views::take(most_errors_named)) {
    verdict.message += "; " + finding.value("rule", "");
    if (finding["event"].is_number()) verdict.message += " at event " + finding["event"].dump();
    if (finding["path"].is_string() && !finding.value("path", "").empty())
      verdict.message += " in " + finding.value("path", "");
  }
  return verdict;
}

// Only 0 and 1 are taken. A query that lists offenders, or counts them, would otherwise pass by finding some.
Result<Verdict> judge_query(const Subject& subject, const std::string& text) {
  TRY(check_whole(subject));
  const std::string start = lower_case(trimmed(text));
  const auto starts = [&](std::string_view word) { return start.starts_with(word); };
  const bool is_query = std::ranges::any_of(std::array{"select", "with", "values", "--", "/*"}, starts);
  Json answer = TRY(subject.ask("sql", {{"query", is_query ? text : "SELECT " + text}}));
  TRY(check_queried_data(subject, text));
  constexpr std::string_view advice = "give a condition, such as SELECT count(*) = 0 FROM events WHERE ...";
  if (answer["columns"].size() != 1) return fail("the query gives {} columns; {}", answer["columns"].size(), advice);
  int64_t untrue = 0;
  for (const Json& row : answer["rows"]) {
    const Json& value = row.front();
    if (value != 1 && value != 0 && !value.is_null())
      return fail("the query gives {}, which is neither true (1) nor false (0); {}", json_text(value), advice);
    untrue += value != 1 ? 1 : 0;
  }
  const int64_t rows = std::ssize(answer["rows"]);
  Verdict verdict{rows > 0 && untrue == 0,
                  std::format("it holds in {} of {} rows", rows - untrue, rows),
                  {{"rows", rows}, {"untrue", untrue}}};
  if (rows == 0) verdict.message = "the query gives no row, so nothing holds";
  if (rows == 1)
    verdict.message = untrue == 0 ? "it is true" : answer["rows"][0].front() == 0 ? "it is false" : "it is NULL";
  return verdict;
}

}  // namespace

Result<Checks> frame_checks(const Args& args) {
  Checks checks;
  for (const std::string& text : args.texts("count")) checks.push_back(TRY(count_check(args, text)));
  if (const std::optional<double> budget = args.number("budget_ms")) {
    checks.push_back({"budget", std::format("budget {} ms{}", *budget, scope_in(args)),
                      [budget](const Subject& subject) { return judge_time(subject, *budget); }});
  } else if (args.has("repeat")) {
    return fail("--repeat is for --budget-ms; give that, or leave it out");
  }
  if (checks.empty() && !scope_in(args).empty() && !args.has("pixel") && !args.has("image"))
    return fail("--marker and --frame are for --pixel, --image, --count and --budget-ms; give one, or leave them out");
  if (args.has("checks") && !args.has("no_validation_errors"))
    return fail("--checks is for --no-validation-errors; give that, or leave it out");
  if (args.text("checks") == "none") return fail("--checks none would check nothing; name some, or leave it out");
  if (args.has("no_validation_errors")) checks.push_back({"validation", "no validation errors", judge_validity});
  for (const std::string& text : args.texts("sql"))
    checks.push_back({"sql", "sql " + text, [text](const Subject& subject) { return judge_query(subject, text); }});
  return checks;
}

}  // namespace gpuwhy::ops::checks
