#include "cli/render_debug.h"

#include <format>

#include "base/file.h"
#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t widest_source = 64;

std::string pair_text(const Json& numbers) {
  std::vector<std::string> parts;
  for (const Json& number : numbers) parts.push_back(plain(number));
  return joined(parts, ",");
}

void show_trace(Json& answer, Text& out) {
  std::string where;
  for (size_t index = 0; Json& step : answer["trace"]) {
    if (index++ == answer["omitted_at"] && answer["omitted_steps"] > 0) {
      out.line(std::format("  ... {} left out; keep more with --steps, or fewer with --watch",
                           counted(answer["omitted_steps"], "step")),
               Style::faint);
    }
    const std::string now =
        std::format("{} {}", step.value("function", ""), Path(step.value("file", "")).filename().string());
    if (now != where && now != " ") out.line(printable(trimmed(where = now)), Style::faint);
    const std::string code = printable(step.value(step.contains("instruction") ? "instruction" : "source", ""));
    const std::string start = std::format("{:>5}  {}", step["line"].is_null() ? "" : plain(step["line"]), code);
    const std::string values = assignments(step["values"]);
    const Style style = values.contains("nan") || values.contains("inf") ? Style::bad : Style::none;
    if (values.empty()) {
      out.line(start, Style::faint);
    } else if (code.size() <= widest_source) {
      out.line(std::format("{:{}}  {}", start, code.empty() ? 5 : widest_source + 7, values), style);
    } else {
      out.line(start);
      out.line(std::format("{:{}}  {}", "", widest_source + 7, values), style);
    }
  }
}

void debug(Json& answer, Text& out) {
  show_invocation(answer, out);
  show_reads(answer, out);
  out.line();
  show_trace(answer, out);
  out.line();
  show_results(answer, out);
}

}  // namespace

std::string shader_value(const Json& value) {
  if (value.is_number_float()) return std::format("{:.6g}", value.get<double>());
  if (value.is_primitive()) return plain(value);
  if (value.is_object()) return "{" + assignments(value) + "}";
  std::vector<std::string> parts;
  for (const Json& item : value) parts.push_back(shader_value(item));
  return "(" + joined(parts, ", ") + ")";
}

std::string assignments(const Json& values) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : values.items()) parts.push_back(printable(name) + " = " + shader_value(value));
  return joined(parts, ", ");
}

std::string place_text(const Json& place) {
  if (place.value("line", Json()).is_null()) return printable(place.value("instruction", "an unknown place"));
  const std::string file = printable(Path(place.value("file", "")).filename().string());
  return std::format("{}{}", file.empty() ? "line " : file + ":", plain(place["line"]));
}

std::string site_text(const Json& site) {
  if (!site.contains("resource"))
    return site.contains("address") ? plain(site["address"]) + ", which is in no buffer" : "";
  if (site.contains("offset")) return std::format("byte {} of {}", plain(site["offset"]), plain(site["resource"]));
  std::string text = std::format("{} of {}", pair_text(site["pixel"]), plain(site["resource"]));
  if (site["aspect"] != "color") text += ", " + plain(site["aspect"]);
  for (const char* part : {"mip", "layer", "sample"}) {
    if (site[part] > 0) text += std::format(", {} {}", part, plain(site[part]));
  }
  return text;
}

void show_invocation(Json& answer, Text& out) {
  const std::string which = answer.contains("thread") ? "Thread " + pair_text(answer["thread"])
                            : answer.contains("pixel")
                                ? "Fragment at " + pair_text(answer["pixel"])
                                : std::format("Vertex index {}, instance index {},", plain(answer["vertex_index"]),
                                              plain(answer["instance_index"]));
  out.line(std::format("{} of event {}{}: {}", which, plain(answer["event"]),
                       answer["path"] == "" ? "" : " in " + plain(answer["path"]), plain(answer["shader"])),
           Style::strong);
  if (answer.contains("result")) {
    out.line(std::format("primitive {}, {}{}", plain(answer["primitive"]), plain(answer["result"]),
                         answer["fragments"] > 1 ? std::format("; --fragment {} of the {} that this draw has here",
                                                               plain(answer["fragment"]), plain(answer["fragments"]))
                                                 : ""),
             Style::faint);
  }
  if (answer["has_lines"] == false)
    out.line("The shader has no source lines, so these are its instructions; compile it with -g for lines",
             Style::faint);
}

void show_reads(Json& answer, Text& out) {
  if (answer["reads"].empty()) return;
  out.line();
  std::vector<Text::Row> rows;
  for (Json& read : answer["reads"]) {
    std::string from = plain(read["from"]);
    if (read.contains("offset")) from = site_text(read);
    if (read.contains("coordinate")) {
      from = std::format("{} at {}{}", plain(read["resource"]), shader_value(read["coordinate"]),
                         read["lod"] > 0 ? ", level " + shader_value(read["lod"]) : "");
    }
    const char* flaw = read["missing"] == true ? "missing" : read["out_of_bounds"] == true ? "out of bounds" : "";
    rows.push_back({plain(read["name"]), {from, Style::faint}, shader_value(read["value"]), {flaw, Style::bad}});
  }
  out.table({"reads", "from", "value", ""}, rows);
  if (answer["reads_complete"] == false) out.line("... and more", Style::faint);
}

void show_results(Json& answer, Text& out) {
  if (answer["discarded"].is_null()) {
    for (const auto& [name, value] : answer["outputs"].items())
      out.line(std::format("{} = {}", printable(name), shader_value(value)), Style::strong);
  } else {
    out.line("Discarded at " + place_text(answer["discarded"]), Style::strong);
  }
  for (Json& store : answer["stores"]) {
    out.line(std::format("{} = {}  to {}{}", plain(store["name"]), shader_value(store["value"]), site_text(store),
                         store["out_of_bounds"] == true ? ", out of bounds"
                         : store["atomic"] == true      ? ", atomically"
                                                        : ""),
             Style::strong);
  }
  if (answer["omitted_stores"] > 0)
    out.line("... and " + counted(answer["omitted_stores"], "more store"), Style::faint);
  if (Json& start = answer["not_finite"]; !start.is_null()) {
    out.line(std::format("{} {} at {}{}", start["kind"] == "nan" ? "A NaN" : "An infinity",
                         start["made_here"] == true ? "is made" : "is read", place_text(start),
                         start["operands"].empty() ? "" : ", from " + shader_value(start["operands"])),
             Style::bad);
  }
  for (const Json& problem : answer["missing"]) out.line("Missing: " + plain(problem), Style::bad);
  for (Json& caveat : answer["caveats"])
    out.line(std::format("Note, {}: {}", place_text(caveat), plain(caveat["text"])));
  const Json& matches = answer["matches_gpu"];
  out.line(std::format("{}: {}",
                       matches.is_null() ? "Not compared with the GPU"
                       : matches == true ? "Matches the GPU"
                                         : "Does not match the GPU",
                       plain(answer["comparison"])),
           matches.is_null() ? Style::none
           : matches == true ? Style::good
                             : Style::bad);
  if (matches != false) return;
  for (Json& one : answer["gpu"]) {
    if (one["agreement"] != "equal")
      out.line(std::format("  the GPU has {} = {}", plain(one["name"]), shader_value(one["gpu"])));
  }
}

Renderers debug_renderers() {
  return {{"debug", debug}};
}

}  // namespace gpuwhy::cli
