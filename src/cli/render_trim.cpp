// What `trim` kept.

#include <ranges>

#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t most_rows = 24;

void show_event_map(Json& runs, Text& out) {
  const auto span = [](int64_t first, int64_t count) {
    return count == 1 ? std::to_string(first) : std::format("{} to {}", first, first + count - 1);
  };
  std::vector<Text::Row> rows;
  for (Json& run : runs | std::views::take(most_rows))
    rows.push_back({span(run["event"], run["count"]), span(run["trimmed_event"], run["count"])});
  out.table({"events", "are now"}, rows);
}

void show_kept(Json& answer, Text& out) {
  Json& kept = answer["kept"];
  std::vector<Text::Row> rows;
  for (Json& one : kept | std::views::reverse | std::views::take(most_rows)) {
    const std::string where = one["path"] == "" ? "" : plain(one["path"]) + ": ";
    rows.push_back({plain(one["event"]), plain(one["trimmed_event"]), where + plain(one["name"]), plain(one["why"])});
  }
  out.table({"event", "is now", "name", "why it is kept"}, rows);
}

void show_pixel(Json& answer, Text& out) {
  Json& pixel = answer["pixel"];
  std::string flags =
      std::format("--event {} --resource {}", plain(pixel["trimmed_event"]), plain(pixel["resource"]["id"]));
  if (pixel["aspect"] != "color") flags += " --" + plain(pixel["aspect"]);
  for (const char* key : {"mip", "layer"}) {
    if (pixel[key] != 0) flags += std::format(" --{} {}", key, plain(pixel[key]));
  }
  if (!pixel["sample"].is_null()) flags += " --sample " + plain(pixel["sample"]);
  out.line(std::format("Pixel {},{} is the same in both; find it with {}", plain(pixel["at"][0]), plain(pixel["at"][1]),
                       flags),
           Style::good);
}

void show_trimmed(Json& answer, Text& out) {
  Json original = answer["original"];
  const auto share = [&](const char* key) {
    return std::format("{} of {} {}", plain(answer["counts"][key]), plain(original["counts"][key]), key);
  };
  out.line(std::format("Wrote {} ({}, from {})", plain(answer["file"]), byte_size(answer["bytes"]),
                       byte_size(original["bytes"])),
           Style::strong);
  out.line(std::format("Kept {}{} and {}, from events {} to {}", share("draws"),
                       original["counts"]["dispatches"] != 0 ? ", " + share("dispatches") : "", share("objects"),
                       plain(answer["start"]), plain(answer["end"])));
  const bool of_pixel = answer.contains("pixel");
  if (answer["verified"] == false) out.line("Its replay differs from the original's", Style::bad);
  if (answer["verified"] == true && of_pixel) show_pixel(answer, out);
  if (answer["verified"] == true && !of_pixel) out.line("It replays as the original does", Style::good);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note));
  out.line();
  const char* list = of_pixel && !answer["kept"].empty() ? "kept" : "event_map";
  if (list == std::string_view("kept")) {
    show_kept(answer, out);
  } else {
    show_event_map(answer[list], out);
  }
  if (const size_t all = answer[list].size(); all > most_rows)
    out.line(std::format("and {} more, which --json lists", all - most_rows), Style::faint);
}

}  // namespace

Renderers trim_renderers() {
  return {{"trim", show_trimmed}};
}

}  // namespace gpuwhy::cli
