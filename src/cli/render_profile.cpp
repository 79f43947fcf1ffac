// Where the time goes.

#include <format>

#include "base/text.h"
#include "cli/render.h"
#include "cli/render_pages.h"
#include "cli/times.h"

namespace gpuwhy::cli {
namespace {

using Row = Text::Row;

constexpr size_t most_frames_named = 6;
constexpr size_t longest_path = 90;

std::string range_in(Json& spread) {
  return spread.is_null() ? "" : ms_in(spread["least_ms"]) + " to " + ms_in(spread["most_ms"]);
}

// An engine's paths are long, and differ at their ends.
std::string short_path(const Json& path) {
  const std::string text = plain(path);
  const size_t cut = text.size() > longest_path ? text.find('/', text.size() - longest_path) : std::string::npos;
  return cut != std::string::npos ? "..." + text.substr(cut) : text;
}

struct Column {
  std::string title;
  std::function<Text::Cell(Json& item)> cell;
};

Column column_of(std::string title, const char* key) {
  return {std::move(title), [key](Json& item) { return plain(item[key]); }};
}

// The times come first and the counters after `middle`. A column with nothing in it is left out.
void timed_table(Json& items, const std::vector<Column>& middle, const std::vector<Column>& last, Text& out) {
  std::vector<Column> columns{{"ms", [](Json& item) { return Text::Cell(ms_in(item["gpu_ms"]), Style::strong); }},
                              {"%", [](Json& item) { return share_in(item["share"]); }},
                              {"range", [](Json& item) { return range_in(item["spread"]); }}};
  columns.insert(columns.end(), middle.begin(), middle.end());
  if (!items.empty() && items[0].contains("counters")) {
    for (const auto& [name, value] : items[0]["counters"].items())
      columns.push_back({printable(name), [key = name](Json& item) { return number_in(item["counters"][key]); }});
  }
  columns.insert(columns.end(), last.begin(), last.end());
  Row header;
  std::vector<Row> rows(items.size());
  for (const Column& column : columns) {
    Row cells;
    for (Json& item : items) cells.push_back(column.cell(item));
    if (std::ranges::all_of(cells, [](const Text::Cell& cell) { return cell.text.empty() || cell.text == "-"; }))
      continue;
    header.emplace_back(column.title);
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back(std::move(cells[row]));
  }
  out.table(header, rows);
}

void heading(std::string_view title, size_t shown, const Json& total, Text& out) {
  out.line();
  out.line(
      total == shown ? std::string(title) : std::format("{}: {} of {}; --top gives more", title, shown, plain(total)),
      Style::strong);
}

void summary(Json& answer, Text& out) {
  if (answer["frame_ms"].is_null()) return out.line("Frame: not measured", Style::strong);
  const std::string range = range_in(answer["spread"]);
  out.line(std::format("Frame: {} ms{}, by {}{}", ms_in(answer["frame_ms"]), range.empty() ? "" : " (" + range + ")",
                       plain(answer["timed_by"]),
                       answer["device"].is_null() ? "" : " on " + plain(answer["device"]["name"])),
           Style::strong);
  std::vector<std::string> parts;
  if (answer["frames"].size() > 1 && answer["frames"].size() <= most_frames_named) {
    for (Json& frame : answer["frames"])
      parts.push_back(std::format("frame {}: {} ms", plain(frame["frame"]), ms_in(frame["gpu_ms"])));
    out.line(joined(std::exchange(parts, {}), ", "));
  }
  if (answer.contains("marker_ms")) out.line(std::format("In the chosen markers: {} ms", ms_in(answer["marker_ms"])));
  for (const auto& [kind, sum] : answer["by_kind"].items()) {
    const std::string many = kind == "copy" ? "copies" : kind + (kind == "dispatch" || kind == "pass" ? "es" : "s");
    parts.push_back(std::format("{} {} ms", counted(sum["count"], kind, many), ms_in(sum["gpu_ms"])));
  }
  if (!parts.empty()) out.line(joined(parts, ", "));
  if (answer["not_measured"] != 0)
    out.line(std::format("Not measured, and so left out: {}", plain(answer["not_measured"])), Style::bad);
}

void tree(Json& items, Text& out) {
  const auto name = [](Json& item) {
    std::string text = std::string(2 * item["depth"].get<size_t>(), ' ') + plain(item["name"]);
    if (item.contains("children_left_out"))
      text += std::format(" (and {} more in it)", plain(item["children_left_out"]));
    return Text::Cell(text, item["kind"] == "marker" ? Style::accent : Style::none);
  };
  const auto self = [](Json& item) { return item["self_ms"] == item["gpu_ms"] ? "" : ms_in(item["self_ms"]); };
  out.line();
  timed_table(items, {{"self", self}, column_of("event", "id"), column_of("Global ID", "global_id")}, {{"name", name}},
              out);
}

void lists(Json& answer, Text& out) {
  if (Json& passes = answer["passes"]; !passes.empty()) {
    heading("Passes", passes.size(), answer["totals"]["passes"], out);
    timed_table(passes,
                {{"likely", [](Json& pass) { return pass["likely_ms"].is_null() ? "" : ms_in(pass["likely_ms"]); }},
                 column_of("event", "first_event"),
                 {"draws", [](Json& pass) { return pass["draws"] == 0 ? "" : plain(pass["draws"]); }},
                 column_of("last Global ID", "last_draw_global_id"),
                 {"pass", [](Json& pass) { return Text::Cell(pass_name(pass), Style::accent); }}},
                {}, out);
  }
  for (const auto& [key, title] :
       {std::pair("events", "Draws and dispatches"), std::pair("waits", "Waits"), std::pair("copies", "Copies"),
        std::pair("others", "Barriers, clears and the rest")}) {
    Json& items = answer[key];
    if (items.empty()) continue;
    heading(title, items.size(), answer["totals"].value(key, answer["total"]), out);
    timed_table(items, {column_of("event", "id"), column_of("Global ID", "global_id"), column_of("name", "name")},
                {{"path", [](Json& item) { return Text::Cell(short_path(item["path"]), Style::accent); }}}, out);
  }
}

void profile(Json& answer, Text& out) {
  summary(answer, out);
  show_frame_stats(answer["frame_stats"], out);
  if (answer.contains("tree")) {
    tree(answer["tree"], out);
  } else {
    lists(answer, out);
  }
  if (!answer["notes"].empty()) out.line();
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::faint);
}

void counters(Json& answer, Text& out) {
  const bool replayed = answer.contains("device");
  std::vector<Row> rows;
  for (Json& counter : answer["counters"]) {
    rows.push_back({{plain(counter["name"]), Style::accent},
                    plain(counter["unit"]),
                    plain(counter["events"]),
                    number_in(counter["least"]),
                    number_in(counter["most"])});
    if (replayed)
      rows.back().insert(rows.back().end(), {number_in(counter["sum"]), {plain(counter["description"]), Style::faint}});
  }
  Row header{"counter", "unit", "events", "least", "most"};
  if (replayed) header.insert(header.end(), {"sum", "what it is"});
  out.table(header, rows);
  out.note_rest(rows.size(), answer["total"]);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::faint);
}

}  // namespace

Renderers profile_renderers() {
  return {{"profile", profile}, {"counters", counters}};
}

}  // namespace gpuwhy::cli
