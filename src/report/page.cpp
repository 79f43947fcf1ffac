#include "report/page.h"

#include <format>
#include <ranges>

#include "base/text.h"
#include "report/html.h"

namespace gpuwhy::report {
namespace {

using Rows = std::vector<std::vector<Html>>;

constexpr auto tag = Html::tag;
constexpr size_t most_tree_rows = 300;
constexpr size_t most_suspects = 50;
constexpr size_t slowest_listed = 10;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: light-dark(#5d6675, #98a2b3); --line: light-dark(#dde1e8, #2c323d);
  --card: light-dark(#fff, #1b1f27); --bad: light-dark(#c5283d, #ff7b86); --warn: light-dark(#9a6400, #f0b849);
  --accent: light-dark(#2f5fe0, #7ba2ff) }
body { font: 14px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1.5rem;
  background: light-dark(#f4f5f8, #12151b); color: light-dark(#1b2029, #e3e7ee); overflow-wrap: anywhere }
h1 { margin: 0 } h2 { margin: 2rem 0 .75rem } h3 { margin: 1.25rem 0 .5rem } p { margin: .25rem 0 }
small, figcaption, th { color: var(--faint); font-weight: normal } figure { margin: 1rem 0 }
img { display: block; max-width: 100%; border-radius: 6px }
figure img { min-width: min(24rem, 100%); image-rendering: pixelated }
table { border-collapse: collapse; width: 100% } th { text-align: left }
td, th { padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--line); vertical-align: top; overflow-wrap: break-word }
code, pre { font: 13px/1.5 ui-monospace, monospace; margin: 0; white-space: pre-wrap }
article { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: .7rem 1rem; margin: .5rem 0 }
.error { border-left: 4px solid var(--bad) } .warning { border-left: 4px solid var(--warn) }
.info { border-left: 4px solid var(--accent) } mark { background: none; color: var(--bad); font-weight: bold }
.passes { display: grid; grid-template-columns: repeat(auto-fill, minmax(12rem, 1fr)); gap: .6rem }
.passes article { margin: 0; padding: .6rem } .passes img { width: 100%; height: 7rem; object-fit: contain; margin-bottom: .4rem }
</style>
)";

// Null is nothing, a list is its items, and an object is its name.
std::string words(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_number_float()) return std::format("{:.6g}", value.get<double>());
  if (value.is_array()) return joined(value | std::views::transform(words), ", ");
  if (value.is_object()) return words(value.value("name", Json()));
  return value.is_null() ? "" : value.dump();
}

std::string time_words(const Json& ms) {
  return ms.is_number() ? std::format("{:.3f} ms", ms.get<double>()) : "";
}

std::string parted(std::vector<std::string> parts) {
  std::erase(parts, "");
  return joined(parts, " · ");
}

std::string labelled(std::string_view label, const Json& value) {
  return value.is_null() ? "" : std::format("{} {}", label, words(value));
}

Html small_print(const std::string& text) {
  return text.empty() ? Html() : tag("p", tag("small", text));
}

Html small_prints(const Json& lines) {
  Html all;
  for (const Json& line : lines) all += small_print(words(line));
  return all;
}

Html rest_of(size_t shown, const Json& total, std::string_view verb) {
  if (!total.is_number() || total <= shown) return {};
  return small_print(std::format("These are {} of {}; `gpuwhy {}` gives them all.", shown, words(total), verb));
}

Html facts(std::initializer_list<std::pair<const char*, std::string>> pairs) {
  Rows rows;
  for (const auto& [name, value] : pairs) {
    if (!value.empty()) rows.push_back({tag("small", name), value});
  }
  return table_of({}, rows);
}

Html summary(Contents& contents) {
  Json& info = contents.info;
  std::vector<std::string> parts{words(info["program"]), words(info["api"]), words(info["imported_from"]),
                                 words(info["device"])};
  for (const char* count : {"draws", "dispatches", "passes"}) {
    if (info["counts"][count] > 0) parts.push_back(std::format("{}: {}", count, words(info["counts"][count])));
  }
  Html html = tag("h1", contents.title) + small_print(parted(parts));
  for (const Json& lack : info["lacks"]) html += small_print("The file lacks: " + words(lack));
  for (const std::string& note : contents.notes) html += tag("article class=warning", "Note: " + note);
  if (contents.picture.empty()) return html;
  return html + tag("figure",
                    Html::picture(contents.picture, "The final picture") + tag("figcaption", contents.picture_caption));
}

Html marker_tree(Json& buffer) {
  Html lines;
  size_t shown = 0;
  for (Json& node : buffer["tree"]) {
    const bool running = node["status"] == "in-progress";
    // What is in progress is what the reader came for, however far down it is.
    if (shown >= (running ? 2 : 1) * most_tree_rows) continue;
    const char mark = running ? '>' : node["status"] == "finished" ? 'X' : ' ';
    const std::string line = std::format("{:{}}[{}] {}{}", "", 2 * std::min(node.value("depth", 0), 40) + 1, mark,
                                         words(node["name"]), labelled("  +", node["collapsed"]));
    lines += tag("div", running ? tag("mark", line) : Html(line));
    ++shown;
  }
  return tag("article", tag("b", parted({"Command buffer " + words(buffer["id"]), words(buffer["name"]),
                                         words(buffer["queue"]), words(buffer["status"])})) +
                            tag("pre", lines) + rest_of(shown, buffer["tree"].size(), "crash"));
}

Html page_fault(Json& fault) {
  Rows rows;
  for (Json& one : fault["resources"]) {
    rows.push_back({words(one["name"]), words(one["type"]),
                    one["destroyed"] == true ? tag("mark", "destroyed") : "alive", words(one["relation"]),
                    tag("code", words(one["address"])), words(one["size"])});
  }
  return tag("h3", "Page fault at " + words(fault["address"])) +
         tag("p", parted({words(fault["access"]), words(fault["verdict"])})) +
         table_of({"resource", "type", "state", "relation", "address", "bytes"}, rows);
}

Html crash_section(Json& crash) {
  Html html = tag("h2", "Crash") +
              tag("article class=error", tag("b", words(crash["verdict"])) +
                                             small_print(parted({words(crash["cause"]), words(crash["certainty"])})) +
                                             small_prints(crash["notes"]));
  Rows suspects;
  for (Json& one : crash["in_progress"] | std::views::take(most_suspects))
    suspects.push_back({words(one["path"]), words(one["name"]), words(one["pipeline"]), words(one["event"])});
  if (!suspects.empty()) {
    html += tag("h3", "In progress") + table_of({"marker", "command", "pipeline", "event"}, suspects) +
            rest_of(suspects.size(), crash["in_progress_total"], "crash");
  }
  if (!crash["page_fault"].is_null()) html += page_fault(crash["page_fault"]);
  if (!crash["command_buffers"].empty())
    html += tag("h3", "Command buffers") + small_print("[X] finished, [>] in progress, [ ] not started, + N collapsed");
  for (Json& buffer : crash["command_buffers"]) html += marker_tree(buffer);
  return html + tag("h3", "System") +
         facts({{"program", words(crash["program"]["path"])},
                {"GPU", words(crash["gpu"])},
                {"driver", parted({words(crash["driver"]), words(crash["driver"]["version"])})},
                {"system", parted({words(crash["system"]["os"]), words(crash["system"]["os_version"])})},
                {"recorded by", words(crash["source"])},
                {"time", words(crash["time"])}});
}

Html nan_finding(Json& nan) {
  Json& first = nan["first"];
  Json& origin = nan["origin"];
  const std::string what = std::format("{} is written to {}{}", first["kind"] == "nan" ? "A NaN" : "An infinity",
                                       words(first["resource"]), labelled(" at pixel", first["pixel"]));
  return tag("article class=error", tag("b", what) + tag("p", words(origin["why"])) +
                                        tag("pre", words(first["source"])) +
                                        small_print(parted({labelled("event", first["event"]), words(first["path"]),
                                                            words(first["file"]), labelled("line", first["line"])})));
}

Html finding_list(Json& answer, std::string_view verb) {
  Html html;
  for (Json& one : answer["findings"]) {
    const char* card = one["severity"] == "error"     ? "article class=error"
                       : one["severity"] == "warning" ? "article class=warning"
                                                      : "article class=info";
    html +=
        tag(card, tag("b", words(one["rule"])) + tag("p", words(one["why"])) + tag("p", labelled("Fix:", one["fix"])) +
                      small_print(parted({words(one["severity"]), words(one["certainty"]),
                                          labelled("event", one["event"]), words(one["path"])})));
  }
  return html + rest_of(answer["findings"].size(), answer["total"], verb);
}

Html findings(Contents& contents) {
  std::vector<std::string> checks;
  for (const auto& [name, answer] :
       {std::pair("nan", &contents.nan), {"validate", &contents.validate}, {"lint", &contents.lint}}) {
    if (!answer->is_null()) checks.push_back(std::format("`gpuwhy {}`", name));
  }
  if (checks.empty()) return {};
  Html found = contents.nan["first"].is_null() ? Html() : nan_finding(contents.nan);
  found += finding_list(contents.validate, "validate") + finding_list(contents.lint, "lint");
  return tag("h2", "Findings") + (found.markup().empty() ? tag("p", "Nothing was found.") : found) +
         small_print("From " + joined(checks, ", ")) + small_prints(contents.nan["notes"]);
}

Html passes(Contents& contents) {
  std::map<Json, Json> times;
  for (Json& pass : contents.profile["passes"]) times[pass["id"]] = pass["gpu_ms"];
  Html cards;
  Rows rows;
  for (Json& pass : contents.passes["passes"]) {
    const std::string time = time_words(times.contains(pass["id"]) ? times[pass["id"]] : pass["gpu_ms"]);
    const std::string name = words(pass["name"]);
    if (const auto found = contents.thumbnails.find(pass["id"]); found != contents.thumbnails.end())
      cards += tag("article", Html::picture(found->second, name) + tag("b", name) + small_print(time));
    rows.push_back({name, words(pass["type"]), words(pass["first_event"]), words(pass["draws"]),
                    pass["width"] > 0 ? std::format("{}×{}", words(pass["width"]), words(pass["height"])) : "", time});
  }
  if (rows.empty()) return {};
  return tag("h2", "Passes") + tag("div class=passes", cards) +
         table_of({"pass", "type", "event", "draws", "size", "GPU time"}, rows) +
         rest_of(rows.size(), contents.passes["total"], "passes");
}

Html slowest(Json& profile) {
  if (!profile["frame_ms"].is_number()) return {};
  Rows rows;
  for (Json& one : profile["events"] | std::views::take(slowest_listed))
    rows.push_back({words(one["id"]), words(one["name"]), words(one["path"]), time_words(one["gpu_ms"])});
  return tag("h2", "Time") +
         tag("p", parted({"The frame takes " + time_words(profile["frame_ms"]),
                          labelled("timed by", profile["timed_by"]), words(profile["device"])})) +
         table_of({"event", "slowest work", "marker", "GPU time"}, rows) + small_prints(profile["notes"]);
}

Html recording(Json& profile) {
  Json& spread = profile["percentiles"]["frame"];
  const std::string unit = words(profile["unit"]);
  Rows worst;
  for (Json& one : profile["worst_frames"])
    worst.push_back({words(one["frame"]), time_words(one["frame_ms"]), words(one["cause"]), words(one["why"])});
  Rows rows;
  for (Json& pass : profile["passes"])
    rows.push_back({words(pass["path"]), time_words(pass["gpu_ms"]), time_words(pass["p99_ms"])});
  return tag("h2", "Time") +
         facts({{"counted", std::format("{} {}s", words(profile["frames"]), unit)},
                {"median", time_words(spread["p50_ms"])},
                {"99th percentile", time_words(spread["p99_ms"])},
                {"hitches", words(profile["hitches"])},
                {"bound by", parted({words(profile["bound"]["verdict"]), words(profile["bound"]["why"])})}}) +
         small_prints(profile["notes"]) + tag("h2", "The slowest " + unit + "s") +
         table_of({unit, "time", "cause", "why"}, worst) + tag("h2", "Passes") +
         table_of({"pass", "mean GPU time", "99th percentile"}, rows) +
         rest_of(rows.size(), profile["total"], "profile");
}

}  // namespace

std::string page_of(Contents contents) {
  Html body = summary(contents);
  if (!contents.crash.is_null()) body += crash_section(contents.crash);
  if (!contents.recording.is_null()) body += recording(contents.recording);
  body += findings(contents);
  body += passes(contents);
  body += slowest(contents.profile);
  if (!contents.missing.empty()) body += tag("h2", "Not in this report") + small_prints(contents.missing);
  return std::format("{}{}\n{}\n</html>\n", head, tag("title", contents.title).markup(), tag("body", body).markup());
}

}  // namespace gpuwhy::report
