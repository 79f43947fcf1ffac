// The answers about another tool's export, which has its own ids and times, and no objects.

#include <format>
#include <set>

#include "base/text.h"
#include "cli/render.h"
#include "cli/times.h"

namespace gpuwhy::cli {
namespace {

using Row = Text::Row;

bool is_o3de(Json& answer) {
  return answer["imported_from"] == "O3DE JSON";
}

std::string blank_if_null(const Json& value, std::string (*show)(const Json&) = plain) {
  return value.is_null() ? "" : show(value);
}

void export_info(Json& summary, Text& out) {
  std::vector<Row> rows;
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) rows.push_back({{key, Style::faint}, value});
  };
  Json& counts = summary["counts"];
  add("file", std::format("{} ({}, {})", plain(summary["file"]), byte_size(summary["bytes"].get<uint64_t>()),
                          plain(summary["imported_from"])));
  for (const char* key : {"program", "engine", "api", "device"}) add(key, blank_if_null(summary[key]));
  const std::string calls =
      std::format(", {}, {}, {}", counted(counts["events"], "event"), counted(counts["draws"], "draw"),
                  counted(counts["dispatches"], "dispatch", "dispatches"));
  add("work", std::format("{}, {}{}", counted(counts["frames"], "frame"), counted(counts["passes"], "pass", "passes"),
                          is_o3de(summary) ? "" : calls));
  add("times", blank_if_null(summary["timed_by"]));
  add("counters", plain(counts["counters"]));
  for (const Json& lack : summary["lacks"]) add("lacks", plain(lack));
  for (const Json& note : summary["notes"]) add("note", plain(note));
  out.table({}, rows);
}

void export_events(Json& answer, Text& out) {
  Json& list = answer["events"];
  // A filtered list lacks the markers that would say where its events are, so it shows their paths.
  std::set<Json> listed{nullptr};
  const auto has_its_parent = [&](Json& event) {
    return listed.insert(event["id"]).second && listed.contains(event["parent"]);
  };
  const bool tree = std::all_of(list.begin(), list.end(), has_its_parent);
  Row header{"id", "Global ID", "ms", "kind", "name"};
  if (!tree) header.emplace_back("path");
  std::vector<Row> rows;
  for (Json& event : list) {
    const std::string indent(tree ? 2 * event["depth"].get<size_t>() : 0, ' ');
    const Style style = event["kind"] == "marker"  ? Style::accent
                        : event["kind"] == "state" ? Style::faint
                                                   : Style::none;
    Row& row = rows.emplace_back(Row{plain(event["id"]),
                                     blank_if_null(event["global_id"]),
                                     blank_if_null(event["gpu_ms"], ms_in),
                                     plain(event["kind"]),
                                     {indent + plain(event["name"]), style}});
    if (!tree) row.emplace_back(plain(event["path"]));
    if (is_o3de(answer)) row.erase(row.begin() + 1);
  }
  if (is_o3de(answer)) header.erase(header.begin() + 1);
  out.table(header, rows);
  out.note_rest(rows.size(), answer["total"]);
}

void export_event(Json& answer, Text& out) {
  out.line(std::format("{} {}: {}", plain(answer["kind"]), plain(answer["id"]), plain(answer["name"])), Style::strong);
  if (!answer["global_id"].is_null()) out.line("Global ID " + plain(answer["global_id"]));
  std::vector<std::string> parents;
  for (Json& parent : answer["parents"])
    parents.push_back(std::format("{} ({})", plain(parent["name"]), plain(parent["id"])));
  if (!parents.empty()) out.line("in " + joined(parents, " > "));
  if (!answer["last"].is_null()) out.line("up to event " + plain(answer["last"]));
  out.line(answer["gpu_ms"].is_null()
               ? "not timed"
               : ms_in(answer["gpu_ms"]) + (answer.contains("derived") ? " ms, the sum of what it holds" : " ms"));
  if (!answer["arguments"].empty()) out.outline(answer["arguments"], 1);
  std::vector<Row> rows;
  for (const auto& [name, value] : answer["counters"].items()) rows.push_back({printable(name), number_in(value)});
  out.table({"counter", "value"}, rows);
}

void export_passes(Json& answer, Text& out) {
  std::vector<Row> rows;
  for (Json& pass : answer["passes"]) {
    Row& row = rows.emplace_back(
        Row{plain(pass["frame"]), plain(pass["first_event"]), ms_in(pass["gpu_ms"]), {pass_name(pass), Style::accent}});
    if (!is_o3de(answer)) row.insert(row.end() - 1, {plain(pass["draws"]), plain(pass["last_draw_global_id"])});
  }
  out.table(is_o3de(answer) ? Row{"frame", "event", "ms", "pass"}
                            : Row{"frame", "event", "ms", "draws", "last Global ID", "pass"},
            rows);
  out.note_rest(rows.size(), answer["total"]);
}

std::string call_in(Json& call) {
  return call["global_id"].is_null()
             ? "event " + plain(call["event"])
             : std::format("Global ID {} (event {})", plain(call["global_id"]), plain(call["event"]));
}

void explain_unreal_frame(Json& frame, Text& out) {
  const std::string name = "Frame " + plain(frame["frame"]);
  out.line(name + (frame["has_scene"] == true ? " holds the scene." : " holds no scene."), Style::strong);
  if (Json& draw = frame["final_draw"]; !draw.is_null()) {
    out.line(
        std::format("  The final scene image is the target of {}, the last draw of post-processing:", call_in(draw)));
    out.line("    " + plain(draw["path"]), Style::accent);
    if (!draw["global_id"].is_null())
      out.line("    pixtool open-capture FILE.wpix save-resource scene.png --global-id=" + plain(draw["global_id"]));
  }
  for (Json& present : frame["presents"]) {
    const std::string shown = present["shows_older_frame"] == false ? "this frame's scene"
                              : present["shows_frame"].is_null()
                                  ? "an older frame, from before the capture"
                                  : "an older frame, the scene of frame " + plain(present["shows_frame"]);
    out.line(std::format("  The Present at {} shows {}.", call_in(present), shown));
  }
}

void export_frames(Json& answer, Text& out) {
  std::vector<Row> rows;
  for (Json& frame : answer["frames"]) {
    Row& row =
        rows.emplace_back(Row{plain(frame["frame"]), plain(frame["first_event"]) + " to " + plain(frame["last_event"]),
                              ms_in(frame["gpu_ms"])});
    if (is_o3de(answer)) {
      row.emplace_back(ms_in(frame["cpu_ms"]));
    } else {
      row.insert(row.end(), {plain(frame["draws"]), plain(frame["dispatches"]),
                             frame["final_draw"].is_null() ? "-" : call_in(frame["final_draw"])});
    }
  }
  out.table(is_o3de(answer) ? Row{"frame", "events", "GPU ms", "CPU ms"}
                            : Row{"frame", "events", "ms", "draws", "dispatches", "final draw"},
            rows);
  out.note_rest(rows.size(), answer["total"]);
  if (rows.empty() || answer["frames"][0]["has_scene"].is_null()) return;
  out.line();
  for (Json& frame : answer["frames"]) explain_unreal_frame(frame, out);
  out.line("This is derived from the names and the order of Unreal's markers.", Style::faint);
}

}  // namespace

Renderers export_renderers() {
  return {{"info", export_info},
          {"events", export_events},
          {"event", export_event},
          {"passes", export_passes},
          {"frames", export_frames}};
}

}  // namespace gpuwhy::cli
