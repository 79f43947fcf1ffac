// Why a pass or a shader is slow.

#include "base/text.h"
#include "cli/render.h"
#include "cli/times.h"

namespace gpuwhy::cli {
namespace {

constexpr double least_share_shown = 0.005;

void show_bottlenecks(Json& answer, Text& out) {
  out.line(std::format("{} ms on {}", ms_in(answer["total_ms"]), plain(answer["device"]["name"])), Style::strong);
  for (Json& pass : answer["passes"]) {
    out.line();
    out.line(
        std::format("{} (event {}), {} ms, {}%: {} ({})", plain(pass["name"]), plain(pass["first_event"]),
                    ms_in(pass["gpu_ms"]), share_in(pass["share"]), plain(pass["verdict"]), plain(pass["certainty"])),
        Style::accent);
    out.line("  Why: " + plain(pass["why"]));
    if (pass["fix"] != "") out.line("  Fix: " + plain(pass["fix"]));
    std::vector<std::string> savings;
    for (Json& trial : pass["experiments"]) {
      savings.push_back(std::format("{} {} ms ({:.0f}%)", plain(trial["name"]), ms_in(trial["saved_ms"]),
                                    100 * trial["saved_share"].get<double>()));
    }
    if (savings.empty()) continue;
    out.line(std::format("  Of its best {} ms in the experiments, saved by {}", ms_in(pass["spread"]["least_ms"]),
                         joined(savings, ", ")),
             Style::faint);
  }
  if (answer["total"] != answer["passes"].size())
    out.line(std::format("\n{} of {} passes; --top gives more", answer["passes"].size(), plain(answer["total"])),
             Style::faint);
}

void show_overdraw(Json& answer, Text& out) {
  std::vector<Text::Row> rows;
  bool exact = true;
  for (Json& pass : answer["passes"]) {
    exact &= pass["exact"] == true;
    rows.push_back({plain(pass["first_event"]),
                    {std::format("{:.2f}", pass["overdraw"].get<double>()), Style::strong},
                    plain(pass["most"]),
                    pass["most_at"].is_null() ? "" : plain(pass["most_at"][0]) + "," + plain(pass["most_at"][1]),
                    plain(pass["covered"]),
                    plain(pass["rasterized"]),
                    plain(pass["shaded"]),
                    plain(pass["rejected_after_shading"]),
                    {plain(pass["name"]) + (pass["exact"] == true ? "" : " *"), Style::accent}});
  }
  out.table({"event", "overdraw", "most", "at", "pixels", "rasterized", "shaded", "then rejected", "pass"}, rows);
  if (!exact)
    out.line("* estimated, as it has draws that discard and write depth, or that may be rejected sample by sample",
             Style::faint);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::faint);
  if (!answer.contains("file")) return;
  for (Json& pass : answer["passes"]) {
    if (pass["id"] == answer["pass"])
      out.line(std::format("\nWrote the {} fragments of {} to {}", plain(answer["count"]), plain(pass["name"]),
                           plain(answer["file"])));
  }
  out.line("Black 0, blue 1, teal 2, green 3, yellow from 4, orange from 6, red from 10, white from 20", Style::faint);
}

void show_shader_cost(Json& answer, Text& out) {
  out.line(std::format("The {} shader of event {}{}: {} ms{} on {}", plain(answer["stage"]), plain(answer["event"]),
                       answer["path"] == "" ? "" : " (" + plain(answer["path"]) + ")", ms_in(answer["gpu_ms"]),
                       answer["stage"] == "fragment" || answer["stage"] == "compute" ? "" : " in one pixel",
                       plain(answer["device"]["name"])),
           Style::strong);
  std::vector<Text::Row> rows;
  for (Json& one : answer["statements"]) {
    const bool counts = one["significant"] == true;
    const std::string place =
        one["line"].is_null() ? plain(one["function"]) : plain(one["file"]) + ":" + plain(one["line"]);
    const char* remark = one["saved_ms"].is_null() ? "kept: decides an index, a bound or a loop"
                         : !counts                 ? "noise"
                         : one["steers"] == true   ? "also steers a branch"
                         : one["partial"] == true  ? "partly kept"
                                                   : "";
    rows.push_back({{ms_in(one["saved_ms"]), counts ? Style::strong : Style::faint},
                    share_in(one["share"]),
                    {place, Style::accent},
                    {remark, Style::faint},
                    plain(one["source"])});
  }
  if (rows.empty()) return out.line("It has no arithmetic or image reads to take out.");
  out.table({"saves ms", "%", "where", "", "statement"}, rows);
  out.line(std::format("Savings are from its best time, {} ms. Those below {} ms are noise, and they need not add up.",
                       ms_in(answer["spread"]["least_ms"]), ms_in(answer["noise_ms"])),
           Style::faint);
  if (answer["left_out"] != 0)
    out.line(std::format("{} more were not measured.", plain(answer["left_out"])), Style::bad);
}

void show_flame(Json& answer, Text& out) {
  if (answer.contains("folded"))
    return out.line(printable(trimmed(answer["folded"].get_ref<const std::string&>()), true));
  const auto total = answer["total_ms"].get<double>();
  std::vector<Text::Row> rows;
  for (Json& node : answer["nodes"]) {
    const double share = total > 0 ? node["gpu_ms"].get<double>() / total : 1;
    if (share < least_share_shown) continue;
    rows.push_back({{ms_in(node["gpu_ms"]), Style::strong},
                    share_in(share),
                    node["event"].is_null() ? "" : plain(node["event"]),
                    {std::string(2 * node["depth"].get<size_t>(), ' ') + plain(node["name"]),
                     node["level"] == "pass" ? Style::accent : Style::none}});
  }
  out.table({"ms", "%", "event", "name"}, rows);
  if (rows.size() < answer["nodes"].size()) out.line("What takes under 0.5% is left out here.", Style::faint);
  if (answer.contains("file")) out.line("Wrote " + plain(answer["file"]));
}

}  // namespace

Renderers measure_renderers() {
  return {{"bottlenecks", show_bottlenecks},
          {"overdraw", show_overdraw},
          {"shader-cost", show_shader_cost},
          {"flamegraph", show_flame}};
}

}  // namespace gpuwhy::cli
