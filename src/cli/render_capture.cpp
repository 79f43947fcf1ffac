// The answers that need no device.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"
#include "cli/render_pages.h"
#include "cli/times.h"

namespace gpuwhy::cli {
namespace {

using Row = Text::Row;

std::string size_in(const Json& bytes) {
  return bytes.is_number() ? byte_size(bytes.get<uint64_t>()) : "-";
}

std::string work_in(Json& counts) {
  return joined(
      std::array{counted(counts["events"], "event"), counted(counts["draws"], "draw"),
                 counted(counts["dispatches"], "dispatch", "dispatches"), counted(counts["passes"], "pass", "passes")},
      ", ");
}

std::string span_in(Json& summary) {
  const bool frames = summary.contains("first_frame");
  const std::string_view unit = frames ? "frame" : "submit";
  const Json& first = summary[frames ? "first_frame" : "first_submit"];
  const Json& count = summary["counts"][frames ? "frames" : "submits"];
  if (summary["complete"] == false) {
    return std::format("from {} {}, cut short after {}", unit, plain(first),
                       counted(count, frames ? "whole frame" : unit));
  }
  return count == 1 ? std::format("{} {}", unit, plain(first))
                    : std::format("{} from {} {}", counted(count, unit), unit, plain(first));
}

void captured(Json& summary, Text& out) {
  out.line(std::format("Captured {} to {} ({}): {}", span_in(summary), plain(summary["file"]),
                       size_in(summary["bytes"]), work_in(summary["counts"])));
  for (const Json& lack : summary["lacks"]) out.line("Note: " + plain(lack), Style::bad);
}

void info(Json& summary, Text& out) {
  std::vector<Row> rows;
  const auto add = [&](const char* key, const std::string& value) { rows.push_back({{key, Style::faint}, value}); };
  Json memory = summary["memory"];
  add("file", std::format("{} ({}, format {})", plain(summary["file"]), size_in(summary["bytes"]),
                          plain(summary["format_version"])));
  if (!summary["command"].empty()) add("command", joined(summary["command"] | std::views::transform(plain), " "));
  if (summary.contains("imported_from")) add("made by", plain(summary["imported_from"]));
  if (const Json source = summary.value("replayed_from", Json()); source.is_object())
    add("made by", std::string(trimmed(printable(source.value("tool", "") + " " + source.value("version", "")))));
  add("program", std::format("{} ({})", plain(summary["program"]), plain(summary["api"])));
  add("device", std::format("{}, {}", plain(summary["device"]["name"]), plain(summary["device"]["driver"])));
  add("captured", span_in(summary));
  add("work", work_in(summary["counts"]));
  add("objects", plain(summary["counts"]["objects"]));
  add("memory", std::format("{} allocated: {} in buffers, {} in images", size_in(memory["allocated_bytes"]),
                            size_in(memory["buffer_bytes"]), size_in(memory["image_bytes"])));
  if (summary["device_addresses"] == true)
    add("tied to", "a device like this one, as its shaders use device addresses");
  if (summary["api"] == "WebGPU" && summary["validation_messages"] != 0)
    add("errors", plain(summary["validation_messages"]) + " since the page began; `gpuwhy validate` lists them");
  for (const Json& lack : summary["lacks"]) add("lacks", plain(lack));
  for (const Json& note : summary["notes"]) add("note", plain(note));
  for (Json& one : summary["replaced"]) {
    add("replaced",
        std::format("the {} shader of {}, by {}", plain(one["stage"]), plain(one["objects"]), plain(one["source"])));
  }
  std::string names;
  const char* key = "hidden";
  for (const Json& name : summary["hidden_extensions"]) {
    if (names.size() > 64) add(std::exchange(key, ""), std::exchange(names, ""));
    names += (names.empty() ? "" : " ") + plain(name);
  }
  if (!names.empty()) add(key, names);
  out.table({}, rows);
  show_frame_stats(summary["frame_stats"], out);
}

Style style_of(const Json& kind) {
  if (kind == "marker") return Style::accent;
  if (kind == "draw" || kind == "dispatch") return Style::strong;
  return kind == "state" || kind == "other" || kind == "barrier" ? Style::faint : Style::none;
}

void events(Json& answer, Text& out) {
  if (answer.contains("file"))
    return out.line(std::format("Wrote {} to {}", counted(answer["rows"], "event"), plain(answer["file"])));
  Json& list = answer["events"];
  // A filtered list lacks the markers that would say where its events are, so it shows their paths.
  const auto follows = [](const Json& one, const Json& next) {
    // The commands of a WebGPU bundle are numbered apart.
    return next["id"].get<int64_t>() - 1 == one["id"] || one["name"] == "executeBundles" || next["id"] < one["id"];
  };
  const bool tree = std::ranges::adjacent_find(list, std::not_fn(follows)) == list.end() && list.size() > 1;
  std::vector<Row> rows;
  for (Json& event : list) {
    const std::string indent(tree ? 2 * event["depth"].get<size_t>() : 0, ' ');
    rows.push_back(
        {plain(event["id"]), plain(event["kind"]), {indent + plain(event["name"]), style_of(event["kind"])}});
    if (!tree) rows.back().emplace_back(plain(event["path"]));
  }
  out.table(tree ? Row{"id", "kind", "name"} : Row{"id", "kind", "name", "path"}, rows);
  out.note_rest(rows.size(), answer["total"]);
}

std::string short_format(const Json& format) {
  const std::string name = plain(format);
  return name.starts_with("VK_FORMAT_") ? name.substr(10) : name;
}

std::string targets_in(Json& targets) {
  std::vector<std::string> names;
  for (Json& target : targets) {
    std::string name = target["name"] != "" ? plain(target["name"]) : plain(target["type"]) + " " + plain(target["id"]);
    if (target["mip"] != 0) name += " mip " + plain(target["mip"]);
    if (target["layer"] != 0) name += " layer " + plain(target["layer"]);
    names.push_back(target["slot"] == "color" ? name : std::format("{} ({})", name, plain(target["slot"])));
  }
  return joined(names, ", ");
}

void callstack(Json& frames, Text& out) {
  out.line("recorded in");
  for (Json& frame : frames) {
    const std::string module = frame["module"].is_null() ? "" : plain(frame["module"]) + "+";
    const std::string place =
        frame["line"].is_null() ? module + plain(frame["address"]) : plain(frame["file"]) + ":" + plain(frame["line"]);
    out.line(frame["function"].is_null() ? "  " + place : std::format("  {} at {}", plain(frame["function"]), place),
             frame["line"].is_null() ? Style::faint : Style::none);
  }
}

void event(Json& answer, Text& out) {
  out.line(std::format("{} {}: {}", plain(answer["kind"]), plain(answer["id"]), plain(answer["name"])), Style::strong);
  std::vector<std::string> parents;
  for (Json& parent : answer["parents"])
    parents.push_back(std::format("{} ({})", plain(parent["name"]), plain(parent["id"])));
  if (!parents.empty()) out.line("in " + joined(parents, " > "));
  if (!answer["targets"].empty()) out.line("to " + targets_in(answer["targets"]));
  if (!answer["last"].is_null()) out.line("up to event " + plain(answer["last"]));
  if (!answer["arguments"].is_null()) out.outline(answer["arguments"], 1);
  if (!answer["callstack"].empty()) callstack(answer["callstack"], out);
}

void passes(Json& answer, Text& out) {
  std::vector<Row> rows;
  for (Json& pass : answer["passes"]) {
    rows.push_back({plain(pass["first_event"]),
                    {plain(pass["name"]), Style::accent},
                    plain(pass["draws"]),
                    plain(pass["last_draw"]),
                    pass["type"] == "render" ? plain(pass["width"]) + "x" + plain(pass["height"]) : plain(pass["type"]),
                    targets_in(pass["targets"])});
  }
  Row header{"event", "pass", "draws", "last", "size", "targets"};
  if (std::ranges::any_of(answer["passes"], [](Json& pass) { return pass["gpu_ms"].is_number(); })) {
    header.insert(header.begin() + 2, "ms");
    for (size_t index = 0; index < rows.size(); ++index)
      rows[index].emplace(rows[index].begin() + 2, ms_in(answer["passes"][index]["gpu_ms"]));
  }
  out.table(header, rows);
  for (const Json& note : answer["notes"]) out.line("Note: " + plain(note), Style::bad);
  out.note_rest(rows.size(), answer["total"]);
}

std::string facts_of(Json& object) {
  Json& facts = object["properties"];
  if (facts.contains("size")) return size_in(facts["size"]);
  for (const char* owner : {"image", "texture"}) {
    if (facts.contains(owner))
      return std::format("of {} {}, {}", owner, plain(facts[owner]), short_format(facts["format"]));
  }
  if (!facts.contains("width")) return facts.empty() ? "" : plain(facts);
  std::string text = std::format("{}x{}", plain(facts["width"]), plain(facts["height"]));
  if (facts["depth"] > 1) text += "x" + plain(facts["depth"]);
  text += " " + short_format(facts["format"]);
  for (const char* count : {"mips", "layers", "samples"}) {
    if (facts[count] > 1) text += std::format(", {} {}", plain(facts[count]), count);
  }
  return facts.contains("swapchain") ? text + ", of the swapchain" : text;
}

std::string life_of(Json& object) {
  std::vector<std::string> parts;
  if (!object["created"].is_null()) parts.push_back("created at " + plain(object["created"]));
  if (!object["destroyed"].is_null())
    parts.push_back(object["destroyed"] == 0 ? "destroyed earlier" : "destroyed at " + plain(object["destroyed"]));
  return joined(parts, ", ");
}

void frames(Json& answer, Text& out) {
  std::vector<Row> rows;
  for (Json& frame : answer["frames"]) {
    Json& image = frame["image"];
    rows.push_back(
        {plain(frame["frame"]), plain(frame["first_event"]) + " to " + plain(frame["last_event"]),
         plain(frame["draws"]), plain(frame["dispatches"]),
         image.is_null() ? "-" : std::format("{} {}: {}", plain(image["type"]), plain(image["id"]), facts_of(image))});
  }
  out.table({"frame", "events", "draws", "dispatches", "final image"}, rows);
  out.note_rest(rows.size(), answer["total"]);
}

void objects(Json& answer, Text& out) {
  std::vector<Row> rows;
  for (Json& one : answer["objects"]) {
    rows.push_back({plain(one["id"]),
                    plain(one["type"]),
                    {plain(one["name"]), Style::accent},
                    facts_of(one),
                    {life_of(one), Style::faint}});
  }
  out.table({"id", "type", "name"}, rows);
  out.note_rest(rows.size(), answer["total"]);
}

void object(Json& answer, Text& out) {
  out.line(plain({{"id", answer["id"]}, {"type", answer["type"]}, {"name", answer["name"]}}), Style::strong);
  for (const std::string& line : {facts_of(answer), life_of(answer)}) {
    if (!line.empty()) out.line(line);
  }
  out.outline({{"description", answer["description"]}, {"uses", answer["uses"]}, {"used by", answer["used_by"]}});
}

void shader(Json& answer, Text& out) {
  const auto listing = [&](const Json& text) { out.line(printable(text.get_ref<const std::string&>(), true)); };
  for (Json& one : answer["shaders"]) {
    out.line(
        std::format("// {} shader `{}` in {}", plain(one["stage"]), plain(one["entry_point"]), plain(one["object"])),
        Style::accent);
    // The entry points of a WGSL module share its text.
    if (one["language"] == "WGSL" && &one != &answer["shaders"].back() && (&one)[1]["object"] == one["object"])
      continue;
    for (Json& source : one["sources"]) {
      out.line("// " + plain(source["name"]), Style::accent);
      listing(source["text"]);
    }
    if (one["sources"].empty()) listing(one["disassembly"]);
  }
}

void doctor(Json& answer, Text& out) {
  std::vector<Row> rows;
  const auto add = [&](const char* key, const std::string& value, bool fine = true) {
    rows.push_back({{key, Style::faint}, {value, fine ? Style::none : Style::bad}});
  };
  for (const auto& [key, loader] :
       {std::pair("loader for replay", answer["loader"]), std::pair("loader for programs", answer["program_loader"])}) {
    add(key, loader.is_null() ? "none" : std::format("{} ({})", plain(loader["path"]), plain(loader["version"])),
        !loader.is_null());
  }
  for (Json& driver : answer["drivers"]) {
    add("driver", std::format("{}{}{}", plain(driver["manifest"]), driver["bundled"] == true ? " (bundled)" : "",
                              driver["used"] == true ? "" : " (not used)"));
    if (driver["failure"] != "") add("", plain(driver["failure"]), false);
  }
  for (Json& device : answer["devices"]) {
    add("device", std::format("{}: {}, Vulkan {}, {}", plain(device["name"]), plain(device["type"]),
                              plain(device["api_version"]), plain(device["driver_version"])));
  }
  for (const auto& [key, layer] :
       {std::pair("capture layer", answer["layer"]), std::pair("validation layer", answer["validation"])}) {
    add(key, layer["works"] == true ? plain(layer["library"] != "" ? layer["library"] : layer["name"]) : "not working",
        layer["works"] == true);
  }
  for (const auto& [key, name] : answer["displays"].items()) {
    if (name != "") add("display", std::format("{} ({})", plain(name), key));
  }
  out.table({}, rows);
  out.line();
  for (Json& problem : answer["problems"]) {
    out.line(std::format("{}: {}; {}", problem["blocking"] == true ? "Problem" : "Note", plain(problem["cause"]),
                         plain(problem["fix"])),
             problem["blocking"] == true ? Style::bad : Style::none);
  }
  if (answer["ready"] == true) out.line("Ready to capture and replay.", Style::good);
}

}  // namespace

Renderers capture_renderers() {
  return {{"capture", captured},     {"trigger", captured}, {"capture-frames", captured},
          {"page-objects", objects}, {"info", info},        {"events", events},
          {"event", event},          {"passes", passes},    {"frames", frames},
          {"objects", objects},      {"object", object},    {"shader", shader},
          {"doctor", doctor}};
}

}  // namespace gpuwhy::cli
