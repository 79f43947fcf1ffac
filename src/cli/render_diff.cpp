// What differs between two captures or two events.

#include <format>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t most_passes_shown = 20;
constexpr size_t most_causes_shown = 12;

std::string diff_value(const Json& value) {
  if (value.is_number_float()) return std::format("{:.6g}", value.get<double>());
  if (value.is_null()) return "none";
  if (value.contains("u32")) return std::format("{} (as a float, {})", plain(value["u32"]), diff_value(value["f32"]));
  if (value.contains("resource") && value.contains("value"))
    return std::format("{} in {}", diff_value(value["value"]), plain(value["resource"]));
  if (!value.is_array()) return plain(value);
  std::vector<std::string> parts;
  for (const Json& part : value) parts.push_back(diff_value(part));
  return "[" + joined(parts, ", ") + "]";
}

// Of a difference in contents.
std::string diff_extent(Json& found) {
  if (found.contains("offset"))
    return std::format("{}, such as at byte {}", counted(found["count"], "word"), plain(found["offset"]));
  return std::format("{}{}, such as {},{}", counted(found["count"], found.contains("sample") ? "sample" : "texel"),
                     found["aspect"] == "color" ? "" : " of " + plain(found["aspect"]), plain(found["pixel"][0]),
                     plain(found["pixel"][1]));
}

void show_sides(Json& both, Text& out) {
  out.line("      A  " + diff_value(both["a"]), Style::bad);
  out.line("      B  " + diff_value(both["b"]), Style::good);
}

void show_differences(Json& list, size_t most, Text& out) {
  for (size_t index = 0; index < std::min(list.size(), most); ++index) {
    Json& one = list[index];
    std::vector<std::string> place;
    // One that has no name is called by its set and binding.
    const auto is_unnamed = [&](const char* key) { return one.contains(key) && plain(one[key]).starts_with("set "); };
    if (one.contains("block") && !plain(one["block"]).empty() && !is_unnamed("block"))
      place.push_back("in " + plain(one["block"]));
    for (const char* key : {"set", "binding", "line", "vertex", "instance"}) {
      if (one.value(key, Json()).is_number() && !is_unnamed("name"))
        place.push_back(std::format("{} {}", key, plain(one[key])));
    }
    if (one.contains("count")) place.push_back(diff_extent(one));
    out.line(std::format("    {}: {}{}", replaced(plain(one["kind"]), "_", " "), plain(one["name"]),
                         place.empty() ? "" : " (" + joined(place, ", ") + ")"));
    show_sides(one, out);
  }
  if (list.size() > most)
    out.line(std::format("    and {} more, which --json lists", list.size() - most), Style::faint);
}

std::string diff_event(Json& event) {
  return std::format("event {}, {}{}", plain(event["event"]), plain(event["name"]),
                     event["path"].get<std::string>().empty() ? "" : " in " + plain(event["path"]));
}

void show_lines(std::string_view start, const Json& lines, Text& out) {
  for (const Json& line : lines) out.line(std::string(start) + plain(line), Style::faint);
}

void show_divergence(Json& found, Text& out) {
  std::string elsewhere;
  if (found["a"].is_null() || found["b"].is_null()) {
    elsewhere = found["a"].is_null() ? " (of B)" : " (of A)";
  } else if (found["a"]["event"] != found["b"]["event"]) {
    elsewhere = std::format(" (event {} of B)", plain(found["b"]["event"]));
  }
  out.line("First difference: " + diff_event(found) + elsewhere, Style::strong);
  if (found["output"].is_object()) {
    out.line("  Its output differs in " + diff_extent(found["output"]));
    show_sides(found["output"], out);
  }
  out.line(std::format("  Why ({}): {}", plain(found["certainty"]), plain(found["why"])), Style::accent);
  if (!found["a"].is_null() && !found["b"].is_null()) show_differences(found["causes"], most_causes_shown, out);
  std::vector<std::string> others;
  for (Json& one : found["other_differences"]) {
    if (others.size() < most_causes_shown) others.push_back(plain(one["name"]));
  }
  if (!others.empty()) out.line("  These differ too, but were not read there: " + joined(others, ", "), Style::faint);
  show_lines("  Not compared: ", found["missing"], out);
}

void show_table(std::string_view title, const Text::Row& header, std::vector<Text::Row> rows, Text& out) {
  if (rows.empty()) return;
  const size_t total = rows.size();
  rows.erase(rows.begin() + static_cast<ptrdiff_t>(std::min(total, most_passes_shown)), rows.end());
  out.line();
  out.line(title, Style::strong);
  out.table(header, rows);
  if (total > rows.size()) out.line(std::format("and {} more, which --json lists", total - rows.size()), Style::faint);
}

std::string diff_pass(Json& pass) {
  return plain(pass["path"].get<std::string>().empty() ? pass["name"] : pass["path"]);
}

void show_passes(Json& answer, Text& out) {
  std::vector<Text::Row> rows;
  for (Json& pass : answer["removed_passes"])
    rows.push_back(
        {{"removed", Style::bad}, plain(pass["event"]), "", diff_pass(pass), counted(pass["draws"], "draw")});
  for (Json& pass : answer["added_passes"])
    rows.push_back({{"added", Style::good}, "", plain(pass["event"]), diff_pass(pass), counted(pass["draws"], "draw")});
  for (Json& pass : answer["changed_passes"]) {
    std::vector<std::string> parts;
    for (const char* key : {"added", "removed", "changed"}) {
      if (pass[key] > 0) parts.push_back(std::format("{} {}", counted(pass[key], "draw"), key));
    }
    rows.push_back(
        {"changed", plain(pass["a"]["event"]), plain(pass["b"]["event"]), diff_pass(pass["b"]), joined(parts, ", ")});
  }
  show_table("Passes", {"", "in A", "in B", "pass", ""}, std::move(rows), out);
}

void show_timing(Json& timing, Text& out) {
  if (timing.is_null()) return;
  std::vector<Text::Row> rows;
  const auto ms = [](const Json& value) { return std::format("{:.3f}", value.get<double>()); };
  for (Json& change : timing["changes"]) {
    const auto by = change["change_ms"].get<double>();
    rows.push_back({diff_pass(change["b"]),
                    ms(change["a"]["gpu_ms"]),
                    ms(change["b"]["gpu_ms"]),
                    {std::format("{:+.3f}", by), by > 0 ? Style::bad : Style::good}});
  }
  Json& frame = timing["frame_ms"];
  if (frame["a"].is_number() && frame["b"].is_number())
    out.line(std::format("The frame takes {} ms in A and {} ms in B.", ms(frame["a"]), ms(frame["b"])));
  if (rows.empty()) {
    out.line(timing["compared"] == 0
                 ? "No pass has a time in both."
                 : std::format("No time differs by more than its noise, of the {} that both have timed.",
                               counted(timing["compared"], "pass", "passes")));
  }
  show_table(std::format("Times, by {}", plain(timing["timed_by"])), {"pass", "A ms", "B ms", "change"},
             std::move(rows), out);
}

void show_pixels(Json& answer, Text& out) {
  Json& pixels = answer["pixels"];
  if (pixels.is_null()) return;
  const auto total = pixels["width"].get<uint64_t>() * pixels["height"].get<uint64_t>();
  if (pixels["changed"] == 0) {
    out.line(std::format("All {} pixels of the final picture are the same.", total));
  } else {
    Json box = pixels["box"];
    out.line(std::format("{} of {} pixels differ, by up to {}, within {}x{} at {},{}", plain(pixels["changed"]), total,
                         diff_value(pixels["largest"]), plain(box["width"]), plain(box["height"]), plain(box["x"]),
                         plain(box["y"])),
             Style::bad);
  }
  if (!answer["file"].is_null()) out.line("Wrote " + plain(answer["file"]));
}

void diff(Json& answer, Text& out) {
  if (answer.contains("differences")) {
    out.line("A: " + diff_event(answer["a"]), Style::strong);
    out.line("B: " + diff_event(answer["b"]), Style::strong);
    if (answer["same"] == true) out.line("Nothing that was compared differs.", Style::good);
    show_differences(answer["differences"], SIZE_MAX, out);
    show_lines("Not compared: ", answer["missing"], out);
  } else {
    if (answer["related"] == false) out.line("The captures are unrelated.", Style::bad);
    show_pixels(answer, out);
    if (answer["first_divergence"].is_object()) show_divergence(answer["first_divergence"], out);
    if (answer["first_divergence"].is_null() && answer["replayed"] == true)
      out.line(answer["complete"] == true ? "No event's output differs." : "No output that could be compared differs.",
               answer["complete"] == true ? Style::good : Style::accent);
    if (answer["same"] == true && answer["replayed"] == false)
      out.line("The passes and draws are the same.", Style::good);
    show_passes(answer, out);
    show_timing(answer["timing"], out);
  }
  show_lines("Note: ", answer["notes"], out);
}

}  // namespace

Renderers diff_renderers() {
  return {{"diff", diff}};
}

}  // namespace gpuwhy::cli
