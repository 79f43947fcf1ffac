// The answers about shaders: what they are given, what they print, and what validation says of them.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

void problems(Json& list, Text& out) {
  for (const Json& problem : list) out.line("Problem: " + plain(problem), Style::bad);
}

std::string event_of(Json& one) {
  const std::string event = "event " + plain(one["event"]);
  return one["path"].is_string() && one["path"] != "" ? std::format("{} in {}", event, plain(one["path"])) : event;
}

void vertices(Json& answer, Text& out) {
  out.line(std::format("{}, {}", plain(answer["name"]), event_of(answer)), Style::strong);
  if (Json& draw = answer["arguments"]; !draw.is_null()) {
    std::string text = answer["indexed"] == true ? counted(draw["count"], "index", "indices")
                                                 : counted(draw["count"], "vertex", "vertices");
    if (draw["instances"] != 1)
      text += std::format(", instance {} of {}", plain(answer["instance"]), plain(draw["instances"]));
    if (answer["draws"] != 1) text += std::format(", draw {} of {}", plain(answer["draw"]), plain(answer["draws"]));
    out.line(text, Style::faint);
  }
  Text::Row header{"vertex", "index", is_webgpu(answer) ? "vertex_index" : "gl_VertexIndex"};
  std::vector<Text::Row> rows;
  for (Json& one : answer["attributes"]) {
    header.emplace_back(plain(one["name"]));
    rows.push_back({plain(one["location"]), plain(one["name"]), one["type"].is_null() ? "unused" : plain(one["type"]),
                    plain(one["format"]), plain(one["resource"]), plain(one["offset"]), plain(one["stride"]),
                    plain(one["rate"])});
  }
  out.table({"location", "name", "type", "format", "buffer", "offset", "stride", "per"}, rows);
  out.line(rows.empty() ? "No vertex attributes: the shader has only the vertex's and the instance's number" : "");

  rows.clear();
  for (Json& one : answer["vertices"]) {
    rows.push_back({{plain(one["vertex"]), Style::faint},
                    plain(one["index"]),
                    one["restart"] == true ? "restart" : plain(one["vertex_index"])});
    for (const Json& value : one["values"]) rows.back().emplace_back(plain(value));
  }
  out.table(header, rows);
  out.note_rest(rows.size(), answer["total"]);
  problems(answer["problems"], out);
  for (const Json& lack : answer["missing"]) out.line("Missing " + plain(lack), Style::bad);
}

void project(Json& answer, Text& out) {
  out.line(std::format("Wrote {}: {} on {}, with {} of data", plain(answer["folder"]),
                       counted(answer["calls"], "Vulkan call"), counted(answer["objects"], "object"),
                       byte_size(answer["data_bytes"].get<uint64_t>())));
  if (!answer["resource"].is_null()) out.line("Its picture is " + plain(answer["resource"]), Style::faint);
  out.line("Its README.md says how to build and run it", Style::faint);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::accent);
}

void replace(Json& answer, Text& out) {
  out.line(std::format("Wrote {}, with {} as the {} shader of {}", plain(answer["file"]), plain(answer["source"]),
                       plain(answer["stage"]),
                       counted(answer["programs"], "pipeline or shader object", "pipelines or shader objects")));
  out.line("It was in " + plain(answer["objects"]), Style::faint);
  problems(answer["problems"], out);
}

std::string invocation_of(Json& message) {
  const auto numbers = [&](const char* key) {
    return std::format("{} {}", key, joined(message[key] | std::views::transform(plain), ","));
  };
  if (message.contains("pixel")) return numbers("pixel");
  if (message.contains("thread")) return numbers("thread");
  const bool is_vertex = message.contains("vertex");
  const char* first = is_vertex ? "vertex" : "primitive";
  const char* second = is_vertex ? "instance" : "invocation";
  const std::string text = std::format("{} {}", first, plain(message[first]));
  return message.value(second, 0U) != 0 ? std::format("{}, {} {}", text, second, plain(message[second])) : text;
}

void prints(Json& answer, Text& out) {
  std::vector<Text::Row> rows;
  Json event;
  for (Json& message : answer["messages"]) {
    if (std::exchange(event, message["event"]) != message["event"]) {
      out.table({}, std::exchange(rows, {}));
      out.line(event_of(message), Style::strong);
    }
    const std::string line = message["line"].is_null() ? "" : ":" + plain(message["line"]);
    rows.push_back({{"  " + plain(message["stage"]) + line, Style::faint},
                    {invocation_of(message), Style::faint},
                    printable(trimmed(message["text"].get_ref<const std::string&>()))});
  }
  out.table({}, rows);
  if (answer["total"] > 0) out.note_rest(answer["messages"].size(), answer["total"]);
  if (answer["events"].empty()) {
    out.line("No shader here calls debugPrintfEXT; give one that does with --replace SHADER=SOURCE");
  } else if (answer["total"] == 0) {
    out.line(std::format("Nothing was printed by the {} whose shaders can print",
                         counted(answer["events"].size(), "event")));
  }
  for (Json& finding : answer["findings"])
    out.line(std::format("At {}: {}; {}", event_of(finding), plain(finding["why"]), plain(finding["fix"])), Style::bad);
}

void finding(Json& one, Text& out) {
  std::string title = std::format("{}{} {}", one["certainty"] == "certain" ? "" : "possible ", plain(one["severity"]),
                                  plain(one["rule"]));
  if (!one["event"].is_null()) title += std::format(" at {} ({})", event_of(one), plain(one["name"]));
  if (one["count"] != 1) title += ", " + counted(one["count"], "time");
  if (one["raised"][0] == "capture") title += ", raised while capturing";
  out.line(title, one["severity"] == "error" ? Style::bad : Style::accent);
  const auto say = [&](std::string_view label, const Json& text, Style style) {
    if (!text.is_string()) return;
    for (const auto line : std::views::split(text.get_ref<const std::string&>(), '\n'))
      out.line(std::format("  {}{}", std::exchange(label, ""), printable(std::string_view(line))), style);
  };
  say("", one["why"], Style::none);
  if (!one["earlier"].is_null())
    out.line(std::format("  Earlier: {} ({})", event_of(one["earlier"]), plain(one["earlier"]["name"])));
  if (!one["objects"].empty()) out.line("  Objects: " + joined(one["objects"] | std::views::transform(plain), ", "));
  say("Fix: ", one["fix"], Style::none);
  say("", one["url"], Style::faint);
}

// A rule that is broken in every draw would bury the others.
void validation(Json& answer, Text& out) {
  constexpr size_t most_in_full = 3;
  constexpr size_t most_listed = 12;
  std::map<std::string, std::vector<std::string>> events;  // by rule
  for (Json& one : answer["findings"]) {
    std::vector<std::string>& of_rule = events[plain(one["rule"])];
    of_rule.push_back(plain(one["event"]));
    // A browser's errors name no rule.
    if (is_webgpu(answer)) of_rule.clear();
    if (of_rule.size() > most_in_full) continue;
    finding(one, out);
    out.line();
  }
  for (const auto& [rule, all] : events) {
    if (all.size() <= most_in_full) continue;
    out.line(std::format("{} {} more: events {}{}; --json or --offset gives them in full", rule,
                         all.size() - most_in_full,
                         joined(all | std::views::drop(most_in_full) | std::views::take(most_listed), ", "),
                         all.size() > most_in_full + most_listed ? ", ..." : ""));
  }
  if (answer["total"] > 0) out.note_rest(answer["findings"].size(), answer["total"]);
  for (const Json& lack : answer["missing"]) out.line("Not checked: " + plain(lack), Style::accent);
  const bool is_clean = answer["errors"] == 0 && answer["complete"] == true;
  out.line(std::format(
               "{} and {} (checks: {}{})", counted(answer["errors"], "error"), counted(answer["warnings"], "warning"),
               answer["checks"].empty() ? "none" : joined(answer["checks"] | std::views::transform(plain), ", "),
               answer["complete"] == true ? "" : "; not all of them finished"),
           is_clean ? Style::good : Style::bad);
}

}  // namespace

Renderers shader_renderers() {
  return {
      {"vertices", vertices}, {"replace", replace}, {"export", project}, {"printf", prints}, {"validate", validation}};
}

}  // namespace gpuwhy::cli
