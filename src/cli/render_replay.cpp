// The answers that come from a replay.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"
#include "cli/render_pages.h"

namespace gpuwhy::cli {
namespace {

void replay(Json& answer, Text& out) {
  out.line(std::format("Replayed {}{} on {}", counted(answer["events"], "event"),
                       answer["loops"] == 1 ? "" : " " + counted(answer["loops"], "time"), plain(answer["device"])));
  if (answer.contains("verified")) {
    std::vector<Text::Row> rows;
    for (Json& one : answer["mismatches"]) {
      rows.push_back({plain(one["resource"]),
                      plain(one["frame"]),
                      one["unit"] == "blocks" ? "4 KiB blocks" : plain(one["unit"]),
                      {plain(one["different"]), one["different"] == 0 ? Style::none : Style::bad},
                      plain(one["unstable"]),
                      plain(one["undefined"]),
                      plain(one["first_pixel"])});
    }
    out.table({"resource", "frame", "unit", "different", "unstable", "undefined", "first pixel"}, rows);
    const std::string compared =
        std::format("{} compared, with {} of final pictures", counted(answer["compared"], "resource"),
                    counted(answer["pixels"], "pixel"));
    if (answer["verified"] != true) {
      out.line("Not verified: the replay differs from what the program produced (" + compared + ")", Style::bad);
    } else if (Json& tolerance = answer["tolerance"]; !tolerance.is_null()) {
      out.line(answer["pixels"] == 0
                   ? std::format("Verified: {}; at most {}% of each buffer differs from the browser's", compared,
                                 plain(tolerance["percent"]))
                   : std::format(
                         "Verified: {}; at most {}% of each picture differs from the browser's by more than {:.0f}/255",
                         compared, plain(tolerance["percent"]), 255 * tolerance["channel"].get<double>()),
               Style::good);
    } else {
      out.line(std::format("Verified: {}; {}", compared,
                           rows.empty() ? "all are identical" : "only undefined or unstable contents differ"),
               Style::good);
    }
    if (answer["complete"] == false) out.line("The capture was cut short, so only its whole frames were compared");
  }
  if (!answer.contains("validation")) return;
  for (Json& message : answer["validation"]) {
    out.line(
        std::format("{} {} ({})", plain(message["severity"]), plain(message["id"]), counted(message["count"], "time")),
        Style::bad);
    out.line(printable(message["text"].get_ref<const std::string&>(), true));
  }
  if (answer["validation"].empty()) out.line("No validation messages", Style::good);
}

void describe_reading(Json& answer, Text& out) {
  std::string text = std::format("{}, {}", plain(answer["resource"]), plain(answer["format"]));
  if (answer.value("aspect", "color") != "color") text += " " + plain(answer["aspect"]);
  for (const char* part : {"mip", "layer"}) {
    if (answer[part] > 0) text += std::format(", {} {}", part, plain(answer[part]));
  }
  if (!answer["sample"].is_null())
    text += answer["sample"] == "mean" ? ", the mean of its samples" : ", sample " + plain(answer["sample"]);
  if (answer.contains("event")) text += ", after event " + plain(answer["event"]);
  if (answer.contains("stored")) text += ", as the browser had it";
  out.line(answer.value("path", "").empty() ? text : std::format("{} in {}", text, plain(answer["path"])),
           Style::faint);
  if (answer["undefined"] == true) {
    out.line(
        "Undefined: the program has discarded these contents, or never wrote them. Choose an event inside the pass "
        "that draws them.",
        Style::bad);
  }
}

void image(Json& answer, Text& out) {
  const bool stretched = answer["range"].is_array() && answer["range"] != Json::array({0, 1});
  if (!answer["file"].is_null())
    out.line(std::format(
        "Wrote {} ({}x{}{})", plain(answer["file"]), plain(answer["width"]), plain(answer["height"]),
        stretched ? std::format(", black at {} and white at {}", plain(answer["range"][0]), plain(answer["range"][1]))
                  : ""));
  describe_reading(answer, out);
  for (Json& paint : answer["overlay"])
    out.line(std::format("{}: {}, in colour {}", plain(paint["name"]), counted(paint["pixels"], "pixel"),
                         plain(paint["color"])));
  std::vector<Text::Row> rows;
  for (Json& channel : answer["statistics"]) {
    Text::Row& row = rows.emplace_back();
    for (const char* key :
         {"channel", "min", "min_at", "max", "max_at", "mean", "nans", "infinities", "first_not_finite"})
      row.emplace_back(plain(channel[key]));
  }
  out.table({"channel", "min", "at", "max", "at", "mean", "NaNs", "infinities", "first at"}, rows);
}

void pixel(Json& answer, Text& out) {
  out.line(answer["aspect"] == "color" ? plain(answer["value"]) : plain(answer["value"][0]), Style::strong);
  if (answer.contains("linear")) out.line("linear: " + plain(answer["linear"]));
  describe_reading(answer, out);
}

void block(Json& one, std::string_view set, Text& out) {
  out.line(std::format("{}, the {} at {} {}, binding {}: {} bytes from {}", plain(one["name"]), plain(one["kind"]), set,
                       plain(one["set"]), plain(one["binding"]), plain(one["size"]), plain(one["offset"])),
           Style::strong);
  Json elements = Json::array();
  Json& array = one["array"];
  if (!array.is_null() && one["values"].contains(array["name"])) {
    elements = one["values"][array["name"].get<std::string>()];
    one["values"].erase(array["name"].get<std::string>());
  }
  if (!one["values"].empty()) out.outline(one["values"], 1);
  if (one.contains("shortened")) out.line("Some arrays are cut short, at 65,536 values in all", Style::faint);
  if (array.is_null()) return;

  Text::Row header{plain(array["name"])};
  std::vector<Text::Row> rows;
  for (const Json& element : elements) {
    Text::Row row{{std::format("[{}]", array["first"].get<size_t>() + rows.size()), Style::faint}};
    const Json members = element.is_object() ? element : Json{{"value", element}};
    for (const auto& [name, value] : members.items()) {
      if (rows.empty()) header.emplace_back(printable(name));
      row.emplace_back(plain(value));
    }
    rows.push_back(std::move(row));
  }
  out.table(header, rows);
  if (rows.size() < array["total"]) {
    out.line(std::format("{} of {} elements shown; --first-element and --elements give the rest", rows.size(),
                         plain(array["total"])),
             Style::faint);
  }
}

void buffer(Json& answer, Text& out) {
  for (const Json& lack : answer["missing"]) out.line("Missing " + plain(lack), Style::bad);
  if (answer.contains("blocks") && !answer["blocks"].empty()) {
    out.line(std::format("{} after event {}, as the shaders of event {} declare it; --as gives plain numbers",
                         plain(answer["resource"]), plain(answer["event"]), plain(answer["typed_by"]["event"])),
             Style::faint);
    for (Json& one : answer["blocks"]) block(one, is_webgpu(answer) ? "group" : "set", out);
    return;
  }
  out.line(
      std::format("{} as {}, after event {}", plain(answer["resource"]), plain(answer["as"]), plain(answer["event"])),
      Style::faint);
  show_numbers(answer["values"], answer["offset"].get<size_t>(), out);
  out.note_rest(answer["values"].size(), answer["total"]);
}

void live_texture(Json& answer, Text& out) {
  if (answer.contains("value")) out.line(plain(answer["value"]), Style::strong);
  image(answer, out);
}

void closed(Json& answer, Text& out) {
  out.line(answer["closed"] == 0 ? "No worker was running" : "Ended " + counted(answer["closed"], "worker"));
  for (const Json& file : answer["files"]) out.line("  " + plain(file), Style::faint);
}

}  // namespace

Renderers replay_renderers() {
  return {{"replay", replay}, {"image", image},  {"pixel", pixel},
          {"buffer", buffer}, {"close", closed}, {"read-texture", live_texture}};
}

}  // namespace gpuwhy::cli
