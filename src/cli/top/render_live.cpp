// The answers about a running program and its timing capture.

#include "cli/top/render_live.h"

#include <ranges>

#include "base/text.h"
#include "cli/render.h"
#include "cli/times.h"
#include "cli/top/top.h"
#include "live/sheet_layout.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t most_leaks_shown = 50;

void show_notes(Json& answer, Text& out) {
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::faint);
}

void show_leaks(Json& leaks, Text& out) {
  if (leaks.is_null()) return;
  if (leaks.empty()) return out.line("Every object was destroyed", Style::good);
  int64_t objects = 0;
  std::vector<Text::Row> rows;
  for (Json& leak : leaks) {
    objects += leak["count"].get<int64_t>();
    if (rows.size() == most_leaks_shown) continue;
    const std::string name = leak["name"] != ""          ? plain(leak["name"])
                             : leak["holds"].is_string() ? std::format("(holds {})", plain(leak["holds"]))
                                                         : "(unnamed)";
    rows.push_back({plain(leak["count"]),
                    plain(leak["type"]),
                    {name, leak["name"] != "" ? Style::accent : Style::none},
                    leak["bytes"] > 0 ? byte_size(leak["bytes"]) : "",
                    plain(leak["first_frame"])});
  }
  out.line(std::format("Never destroyed: {}", counted(objects, "object")), Style::bad);
  out.table({"count", "type", "name", "size", "from frame"}, rows);
  if (leaks.size() > rows.size())
    out.line(std::format("{} more rows are in --json", leaks.size() - rows.size()), Style::faint);
}

void show_ending(Json& answer, Text& out) {
  const bool failed = answer["status"].is_number() && answer["status"] != 0;
  out.line("The program " + plain(answer["ending"]), failed ? Style::bad : Style::none);
  for (Json& one : answer["captures"]) {
    std::string line = std::format("Captured {} {} to {}", plain(one["unit"]), plain(one["frame"]), plain(one["file"]));
    if (one.contains("hitch_frame"))
      line += std::format(", after {} {} took {} ms", plain(one["unit"]), plain(one["hitch_frame"]),
                          ms_in(one["hitch_ms"]));
    out.line(line, Style::strong);
  }
  show_leaks(answer["leaks"], out);
  show_notes(answer, out);
}

void show_recording(Json& answer, Text& out) {
  out.line(std::format("{} ({}) holds the times of {} of {} on {}", plain(answer["file"]), byte_size(answer["bytes"]),
                       counted(answer["frames"], plain(answer["unit"])), plain(answer["program"]),
                       plain(answer["device"]["name"])));
  for (size_t index = 0; Json& device : answer["devices"]) {
    if (answer.value("main_device", Json()) != index && device["frames"] > 0) {
      out.line(std::format("`profile --gpu {}` gives another device's {}", index,
                           counted(device["frames"], plain(device["unit"]))));
    }
    ++index;
  }
  show_ending(answer, out);
}

Text::Row percentile_cells(Json& spread, const Json& mean) {
  return {ms_in(mean), ms_in(spread["p50_ms"]), ms_in(spread["p95_ms"]), ms_in(spread["p99_ms"]),
          ms_in(spread["max_ms"])};
}

void show_timed_passes(Json& answer, Text& out) {
  const bool is_tree = answer.contains("tree");
  std::vector<Text::Row> rows;
  for (Json& pass : answer[is_tree ? "tree" : "passes"]) {
    Text::Row& row = rows.emplace_back(percentile_cells(pass, pass["gpu_ms"]));
    const std::string name =
        is_tree ? std::string(2 * pass["depth"].get<size_t>(), ' ') + plain(pass["name"]) : plain(pass["path"]);
    row.insert(row.end(), {share_in(pass["share"]), plain(pass["frames"]), plain(pass["type"]), {name, Style::accent}});
  }
  out.table({"mean ms", "p50", "p95", "p99", "max", "%", "frames", "type", is_tree ? "pass or marker" : "pass"}, rows);
  if (!is_tree) out.note_rest(rows.size(), answer["total"]);
}

void show_timing_profile(Json& answer, Text& out) {
  const std::string unit = plain(answer["unit"]);
  std::string line =
      std::format("{} on {}: {:.1f} a second", counted(answer["frames"], unit), plain(answer["device"]["name"]),
                  answer["fps"].is_number() ? answer["fps"].get<double>() : 0);
  if (answer["dropped_frames"].is_number()) line += std::format(", {} dropped", plain(answer["dropped_frames"]));
  out.line(std::format("{}, {}", line, counted(answer["hitches"], "hitch", "hitches")));
  out.line(std::format("Bound by {}: {}", plain(answer["bound"]["verdict"]), plain(answer["bound"]["why"])),
           Style::strong);
  out.line();
  std::vector<Text::Row> rows;
  for (const auto& [key, name] : {std::pair<std::string, std::string>("frame", "whole " + unit),
                                  {"gpu", "GPU"},
                                  {"cpu", "CPU"},
                                  {"submit", "CPU in submit calls"}}) {
    const Json mean = answer[key + "_ms"];
    rows.emplace_back(percentile_cells(answer["percentiles"][key], mean)).emplace_back(name);
  }
  out.table({"mean ms", "p50", "p95", "p99", "max", ""}, rows);
  out.line();
  show_timed_passes(answer, out);
  rows.clear();
  for (Json& frame : answer["worst_frames"]) {
    Text::Row lead{plain(frame["frame"]), ms_in(frame["frame_ms"])};
    for (Json& cause : frame["causes"]) {
      Text::Row& row = rows.emplace_back(std::exchange(lead, {"", ""}));
      row.insert(row.end(), {ms_in(cause["ms"]),
                             {plain(cause["cause"]), frame["hitch"] == true ? Style::bad : Style::none},
                             (cause["certainty"] == "heuristic" ? "probably: " : "") + plain(cause["why"])});
    }
    if (frame["causes"].empty()) rows.push_back(lead);
  }
  if (!rows.empty()) out.line();
  out.table({"worst " + unit, "ms", "over", "cause", ""}, rows);
  show_notes(answer, out);
}

}  // namespace

void show_sheet(const Json& snapshot, const live::View& view, Text& out) {
  const live::Sheet sheet = live::sheet_of(snapshot, view);
  for (const std::string& line : {sheet.title, sheet.rate, sheet.times, sheet.bound}) {
    if (!line.empty()) out.line(line);
  }
  std::vector<Text::Row> rows;
  for (const live::Sheet::Row& row : sheet.rows) rows.push_back({row.mean, row.worst, row.type, row.work, row.label});
  out.table({"GPU ms", "worst", "type", "work", "pass or marker"}, rows);
}

bool render_live(std::string_view verb, Json& answer, Text& out) {
  const Json kind = answer.is_object() ? answer.value("kind", Json()) : Json();
  if (verb == "top") {
    show_ending(answer, out);
  } else if (verb == "live-objects") {
    render("objects", answer, out);
  } else if (verb == "export" && answer["format"] == "perfetto") {
    out.line(std::format("Wrote {} to {}; open it at ui.perfetto.dev", counted(answer["slices"], "slice"),
                         plain(answer["file"])));
    show_notes(answer, out);
  } else if (verb == "frame-stats" && kind == "live") {
    show_sheet(answer, {}, out);
    show_notes(answer, out);
  } else if (verb == "replace-shader" && answer.contains("problems")) {
    out.line(std::format("Replaced the {} shader `{}` in {}", plain(answer["stage"]), plain(answer["shader"]),
                         counted(answer["pipelines"], "pipeline")));
    for (const Json& problem : answer["problems"]) out.line("Note: " + plain(problem), Style::bad);
  } else if (kind == "timing") {
    (verb == "profile" ? show_timing_profile : show_recording)(answer, out);
  } else {
    return false;
  }
  return true;
}

}  // namespace gpuwhy::cli
