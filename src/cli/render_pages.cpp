// The answers about a live page.

#include <format>

#include "cli/render_pages.h"
#include "cli/times.h"

namespace gpuwhy::cli {
namespace {

void pages(Json& answer, Text& out) {
  std::vector<Text::Row> rows;
  for (Json& page : answer["pages"]) {
    const std::string state = page["webgpu"] == true     ? counted(page["frames"], "frame")
                              : page["recorder"] == true ? "no WebGPU device yet"
                                                         : "no recorder yet";
    rows.push_back({plain(page["id"]), {plain(page["url"]), Style::accent}, state});
  }
  out.table({"page", "address", ""}, rows);
  if (rows.empty()) out.line("No page is open; `gpuwhy open-page URL` opens one");
}

void live_stats(Json& answer, Text& out) {
  show_frame_stats(answer, out);
  std::vector<Text::Row> rows;
  for (Json& pass : answer["passes"])
    rows.push_back({ms_in(pass["gpu_ms"]),
                    plain(pass["type"]),
                    {pass["name"] == "" ? "(no label)" : plain(pass["name"]), Style::accent}});
  if (!rows.empty()) out.line();
  out.table({"ms a frame", "type", "pass"}, rows);
}

void live_buffer(Json& answer, Text& out) {
  out.line(
      std::format("{} as {}, from byte {}", plain(answer["resource"]), plain(answer["as"]), plain(answer["offset"])),
      Style::faint);
  show_numbers(answer["values"], 0, out);
}

}  // namespace

void show_numbers(const Json& values, size_t first_index, Text& out) {
  constexpr size_t values_per_row = 8;
  std::vector<Text::Row> rows;
  for (size_t index = 0; const Json& value : values) {
    if (index % values_per_row == 0) rows.push_back({{std::format("[{}]", first_index + index), Style::faint}});
    rows.back().emplace_back(plain(value));
    ++index;
  }
  out.table({}, rows);
}

void show_frame_stats(Json& stats, Text& out) {
  if (stats["frame_ms"].is_number()) {
    out.line(std::format("In the browser{}: {:.1f} frames a second, {} ms a frame, at worst {} ms; {} dropped",
                         stats.contains("frames") ? ", over " + counted(stats["frames"], "frame") : "",
                         1000 / stats["frame_ms"].get<double>(), ms_in(stats["frame_ms"]), ms_in(stats["worst_ms"]),
                         plain(stats["dropped_frames"])));
  }
  if (stats["submit_ms"].is_number())
    out.line(std::format("CPU {} ms, of which {} ms in submit", ms_in(stats["cpu_ms"]), ms_in(stats["submit_ms"])));
  if (stats["frame_ms"].is_number())
    out.line(std::format("Bound by {}: {}", plain(stats["bound"]["verdict"]), plain(stats["bound"]["why"])),
             Style::strong);
}

Renderers page_renderers() {
  return {
      {"launch-browser", pages},
      {"attach-browser", pages},
      {"open-page", pages},
      {"list-pages", pages},
      {"frame-stats", live_stats},
      {"read-buffer", live_buffer},
      {"close-browser",
       [](Json& answer, Text& out) { out.line(answer["closed"] == true ? "Closed" : "No browser was open"); }},
      {"screenshot-page", [](Json& answer, Text& out) { out.line("Wrote " + plain(answer["file"])); }},
      {"replace-shader",
       [](Json& answer, Text& out) {
         out.line(std::format("Replaced {} in {}", plain(answer["shader"]), counted(answer["pipelines"], "pipeline")));
       }},
      {"restore-shader", [](Json& answer, Text& out) {
         out.line(answer["restored"].empty() ? "Nothing was replaced" : "Restored " + plain(answer["restored"]));
       }}};
}

}  // namespace gpuwhy::cli
