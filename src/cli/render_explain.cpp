// Where a pixel or a NaN came from, and what becomes of a draw.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"
#include "cli/render_debug.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t most_inputs_shown = 6;
constexpr size_t most_givens_shown = 6;
constexpr size_t longest_given = 60;

std::string event_text(Json& one) {
  return std::format("event {}{}", plain(one["event"]), one["path"] == "" ? "" : " in " + plain(one["path"]));
}

std::string line_text(Json& one) {
  return std::format("{}  {}", place_text(one), printable(one.value("source", "")));
}

bool has_place(Json& one) {
  return !one["line"].is_null() || one.contains("instruction");
}

void show_step(size_t number, Json& step, Text& out) {
  std::string what = plain(step["name"]);
  if (step.contains("vertex")) {
    what += ", vertex " + plain(step["vertex"]);
  } else if (step.contains("thread")) {
    what += ", thread " + shader_value(step["thread"]);
  } else {
    what += step["primitive"].is_null() ? ", " + plain(step["kind"]) : ", primitive " + plain(step["primitive"]);
  }
  out.line(std::format("{}. {}: {}", number, event_text(step), what), Style::strong);
  if (!step.contains("vertex"))
    out.line(
        std::format("   {}{}", site_text(step), step["value"].is_null() ? "" : " = " + shader_value(step["value"])));
  if (step.contains("from")) out.line("   from " + site_text(step["from"]));
  if (has_place(step)) out.line("   " + line_text(step), Style::accent);
  std::vector<Text::Row> rows;
  for (Json& input : step["inputs"] | std::views::take(most_inputs_shown)) {
    const Style style = input["followed"] == true ? Style::none : Style::faint;
    std::string from = input["kind"] == "unbound" ? plain(input["problem"]) : site_text(input);
    if (input["count"] > 1) from += std::format(", of {} read", plain(input["count"]));
    rows.push_back(
        {input["followed"] == true ? "   ->" : "     ",
         {input["kind"] == "target" ? "(blended with)" : plain(input["name"]), style},
         {from, style},
         {shader_value(input["value"]), style},
         {input["effect"].is_number() ? std::format("effect {:.3g}", input["effect"].get<double>()) : "", style}});
  }
  out.table({}, rows);
  std::vector<std::string> givens;
  for (Json& given : step["givens"] | std::views::take(most_givens_shown)) {
    const std::string text = assignments({{given.value("name", ""), given["value"]}});
    givens.push_back(text.size() <= longest_given ? text : plain(given["name"]));
  }
  if (step["givens"].size() > givens.size()) givens.emplace_back("...");
  if (!givens.empty()) out.line("   given " + joined(givens, ", "), Style::faint);
  for (Json& caveat : step["caveats"])
    out.line(std::format("   Note, {}: {}", place_text(caveat), plain(caveat["text"])), Style::bad);
  if (step["matches_gpu"] == false)
    out.line("   The interpreter does not match the GPU here: " + plain(step["comparison"]), Style::bad);
}

void show_steps(Json& answer, Text& out) {
  for (size_t number = 0; Json& step : answer["steps"]) {
    out.line();
    show_step(++number, step, out);
  }
  out.line();
  Json& origin = answer["origin"];
  const std::string start = origin["kind"] == "unknown" ? "Followed as far as" : "Origin:";
  out.line(origin["event"].is_null()
               ? "Origin: " + plain(origin["why"])
               : std::format("{} {}{}: {}", start, event_text(origin),
                             has_place(origin) ? ", " + place_text(origin) : "", plain(origin["why"])),
           origin["kind"] == "unknown" ? Style::bad : Style::strong);
  if (!origin["dropped"].empty()) {
    out.line(std::format("Dropped there since: {}, the last first. `history` says more.",
                         counted(origin["dropped_total"], "fragment")),
             Style::bad);
    for (Json& one : origin["dropped"]) out.line(std::format("   {}: {}", event_text(one), plain(one["fate"])));
  }
  if (origin["certainty"] == "heuristic") {
    out.line(plain(answer["ranking"]) + " To follow another: explain X,Y --resource ID --event (that step's, less 1).",
             Style::faint);
  }
}

std::string census_text(Json& census) {
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : census.items()) {
    std::string words = kind;
    std::ranges::replace(words, '_', ' ');
    if (kind != "total" && count > 0) kinds.push_back(std::format("{} {}", plain(count), words));
  }
  return counted(census["total"], "primitive") + (kinds.empty() ? "" : ": " + joined(kinds, ", "));
}

void mesh(Json& answer, Text& out) {
  out.line(std::format("{}, {}; {}", event_text(answer), plain(answer["topology"]), census_text(answer["primitives"])),
           Style::faint);
  if (answer["omitted_primitives"] > 0)
    out.line(counted(answer["omitted_primitives"], "more primitive") + " did not fit in memory", Style::bad);
  if (answer.contains("file")) {
    out.line(std::format("Wrote {}{}", plain(answer["file"]),
                         answer["not_in_file"] > 0 ? std::format(", without {} with no finite position",
                                                                 counted(answer["not_in_file"], "primitive"))
                                                   : ""));
    return;
  }
  Text::Row header{"primitive", "vertex", "instance", "position", "screen"};
  std::vector<Text::Row> rows;
  for (Json& vertex : answer["vertices"]) {
    Text::Row& row = rows.emplace_back();
    for (const char* key : {"primitive", "vertex_index", "instance_index", "position", "screen"})
      row.emplace_back(shader_value(vertex[key]));
    for (const auto& [name, value] : vertex["outputs"].items()) {
      if (rows.size() == 1) header.emplace_back(printable(name));
      row.emplace_back(shader_value(value));
    }
  }
  out.table(header, rows);
  out.note_rest(rows.size(), answer["total"]);
}

void verdict(Json& answer, Text& out) {
  out.line(std::format("{}: {}", plain(answer["verdict"]), plain(answer["why"])),
           answer["verdict"] == "visible" ? Style::good : Style::bad);
  out.line(std::format("{}: {}", event_text(answer), plain(answer["name"])), Style::faint);
  if (has_place(answer)) out.line(line_text(answer), Style::accent);
  if (Json& by = answer["by"]; !by.is_null()) {
    out.line(std::format("{} {}: {}", answer["verdict"] == "overwritten" ? "Overwritten by" : "That was written by",
                         event_text(by), plain(by["name"])));
  }
  if (!answer["primitives"].is_null()) out.line(census_text(answer["primitives"]));
  std::vector<Text::Row> rows;
  for (Json& stage : answer["stages"]) rows.push_back({plain(stage["name"]), plain(stage["samples"])});
  out.table({"after", "samples left"}, rows);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note));
  if (answer["pixel"].is_array()) {
    out.line(std::format("It covers pixel {},{}, which `history` and `debug --pixel` can show.",
                         plain(answer["pixel"][0]), plain(answer["pixel"][1])),
             Style::faint);
  }
}

void explain(Json& answer, Text& out) {
  if (answer.contains("verdict")) return verdict(answer, out);
  out.line(std::format("Pixel {} is {}{}", site_text(answer), shader_value(answer["value"]),
                       answer["undefined"] == true ? ", and undefined" : ""));
  show_steps(answer, out);
}

void nan(Json& answer, Text& out) {
  Json& first = answer["first"];
  if (first.is_null()) {
    out.line("Nothing writes a NaN or an infinity", answer["notes"].empty() ? Style::good : Style::none);
  } else {
    out.line(std::format("The first {} is written by {}, at {}", first["kind"] == "nan" ? "NaN" : "infinity",
                         event_text(first), site_text(first)),
             Style::bad);
    show_steps(answer, out);
  }
  for (const Json& site : answer["left_over"]) out.line(std::format("One is left from before at {}", site_text(site)));
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::bad);
}

}  // namespace

Renderers explain_renderers() {
  return {{"explain", explain}, {"nan", nan}, {"mesh", mesh}};
}

}  // namespace gpuwhy::cli
