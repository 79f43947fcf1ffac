// The history of a pixel.

#include <format>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

// Enough to tell the values of a 10-bit channel apart, or two depths.
std::string number(const Json& value, int digits = 4) {
  if (!value.is_number()) return value.is_null() ? "-" : plain(value);
  const auto real = value.get<double>();
  return std::abs(real) >= 1e4 && std::abs(real) < 1e10 ? std::format("{:.0f}", real)
                                                        : std::format("{:.{}g}", real, digits);
}

std::string numbers(const Json& list, bool is_color) {
  if (!list.is_array()) return "";
  if (!is_color) return number(list[0], 7);
  std::vector<std::string> all;
  for (const Json& one : list) all.push_back(number(one));
  return joined(all, " ");
}

std::string place(Json& part) {
  std::string text = plain(part["resource"]);
  if (part.contains("offset")) return std::format("{}, byte {}", text, plain(part["offset"]));
  if (part["aspect"] != "color") text += " " + plain(part["aspect"]);
  for (const char* key : {"mip", "layer"}) {
    if (part[key] > 0) text += std::format(", {} {}", key, plain(part[key]));
  }
  return std::format("{},{} of {}", plain(part["pixel"][0]), plain(part["pixel"][1]), text);
}

std::string what(Json& row, bool multisampled) {
  if (row["kind"] != "fragment") return plain(row["kind"]);
  std::string text =
      row["primitive"].is_null() ? "fragment " + plain(row["fragment"]) : "primitive " + plain(row["primitive"]);
  for (const char* key : {"instance", "subdraw"}) {
    if (row[key] > 0) text += std::format(", {} {}", key, plain(row[key]));
  }
  if (!multisampled) return text;
  const Json& samples = row["passed_samples"].empty() ? row["covered_samples"] : row["passed_samples"];
  std::vector<std::string> all;
  for (const Json& sample : samples) all.push_back(plain(sample));
  return std::format("{}, {} {}", text, all.size() == 1 ? "sample" : "samples", joined(all, ""));
}

void history(Json& answer, Text& out) {
  const bool is_color = answer["aspect"] == "color";
  out.line(std::format("Pixel {}{}, up to event {}", place(answer),
                       answer["sample"].is_null() ? "" : ", sample " + plain(answer["sample"]), plain(answer["event"])),
           Style::strong);
  std::vector<Text::Row> rows{{"", "at first", "", "", "",
                               answer["initial_undefined"] == true ? "undefined" : numbers(answer["initial"], is_color),
                               ""}};
  bool derived = false;
  Json* last_write = nullptr;
  for (Json& row : answer["fragments"]) {
    const bool wrote = row["wrote"] == true;
    const bool is_fragment = row["kind"] == "fragment";
    std::string after = row["result"] == "undefined" ? "undefined"
                        : row["after"].is_null()     ? "?"
                                                     : numbers(row["after"], is_color);
    if (wrote && row["after_is"] == "derived") {
      after += " ~";
      derived = true;
    }
    if (wrote) last_write = &row;
    std::string result = is_fragment ? plain(row["result"]) : "";
    if (row["blended"] == true) result += ", blended";
    if (row["checked"] == false) result += "?";
    rows.push_back({plain(row["event"]),
                    what(row, answer["samples"] > 1),
                    {result, row["result"] == "passed" ? Style::good : Style::bad},
                    is_fragment ? number(row["depth"], 7) : "",
                    numbers(row["output"], true),
                    wrote ? after : "",
                    {plain(row["path"] == "" ? row["name"] : row["path"]), Style::faint}});
  }
  out.table({"event", "what", "result", "depth", "shader output", "value after", "where"}, rows);
  out.note_rest(answer["fragments"].size(), answer["total"]);
  if (derived) out.line("~ derived from the shader's output; the other values are read back", Style::faint);
  if (answer["total"] == 0) out.line("Nothing in the capture draws or writes there up to that event");
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::accent);
  const std::string value = numbers(answer["value"], is_color);
  if (answer["verified"] == true) {
    out.line("Verified: the rows lead to the value that is read back, " + value, Style::good);
  } else {
    out.line("Not verified: the rows do not account for every value that is read back; the last is " + value,
             Style::bad);
  }
  if (answer["undefined"] == true)
    out.line("Undefined: the program has discarded these contents, or never wrote them", Style::bad);
  if (last_write == nullptr || (*last_write)["source"].is_null()) return;
  Json& source = (*last_write)["source"];
  out.line(std::format("Event {} took it from {}", plain((*last_write)["event"]), place(source)));
  if (source.contains("offset")) return;
  std::string flags = source["aspect"] == "color" ? "" : " --" + plain(source["aspect"]);
  for (const char* key : {"mip", "layer"}) {
    if (source[key] > 0) flags += std::format(" --{} {}", key, plain(source[key]));
  }
  out.line(std::format("To follow it: gpuwhy history FILE {},{} --resource {}{} --event {}", plain(source["pixel"][0]),
                       plain(source["pixel"][1]), plain(source["resource"]["id"]), flags,
                       (*last_write)["event"].get<int64_t>() - 1),
           Style::faint);
}

}  // namespace

Renderers history_renderers() {
  return {{"history", history}};
}

}  // namespace gpuwhy::cli
