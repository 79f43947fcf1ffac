// A draw's state, a resource's uses, and the rows of a query.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

using Row = Text::Row;

// What every value of an enumeration starts with, and so says nothing.
constexpr auto prefixes = std::to_array<std::string_view>(
    {"VK_BLEND_FACTOR_", "VK_BLEND_OP_", "VK_COLOR_COMPONENT_", "VK_COMPARE_OP_", "VK_CULL_MODE_", "VK_FORMAT_",
     "VK_FRONT_FACE_", "VK_IMAGE_LAYOUT_", "VK_INDEX_TYPE_", "VK_LOGIC_OP_", "VK_POLYGON_MODE_",
     "VK_PRIMITIVE_TOPOLOGY_", "VK_SAMPLE_COUNT_", "VK_STENCIL_OP_"});

// As plain(), with short enumerators, and brackets around what is nested.
std::string brief(const Json& value, bool nested = false) {
  if (value.is_string()) {
    std::string text = plain(value);
    const auto* prefix = std::ranges::find_if(prefixes, [&](std::string_view one) { return text.starts_with(one); });
    if (prefix == prefixes.end()) return text;
    return text.substr(prefix->size(), text.size() - prefix->size() - (text.ends_with("_BIT") ? 4 : 0));
  }
  if (value.is_primitive() || value.empty()) return plain(value);
  std::vector<std::string> parts;
  for (const auto& [key, inner] : value.items()) {
    parts.push_back(value.is_object() ? printable(key) + " " + brief(inner, true)
                                      : brief(inner, nested || value.size() > 1));
  }
  return nested ? "(" + joined(parts, ", ") + ")" : joined(parts, ", ");
}

void heading(std::string_view title, Text& out) {
  out.line();
  out.line(title, Style::accent);
}

// A row for each scalar, vector or column, named as the shader would reach it.
void add_values(const Json& value, const std::string& name, std::vector<Row>& rows) {
  if (value.is_primitive() || (value.is_array() && std::ranges::all_of(value, &Json::is_primitive))) {
    rows.push_back({{name, Style::faint}, " " + plain(value)});
    return;
  }
  for (const auto& [key, inner] : value.items())
    add_values(inner, value.is_array() ? std::format("{}[{}]", name, key) : name + "." + printable(key), rows);
}

void values(Json& holder, Text& out) {
  std::vector<Row> rows;
  for (const auto& [name, value] : holder["values"].items()) add_values(value, "      " + printable(name), rows);
  out.table({}, rows);
  for (const auto& [path, length] : holder["shortened"].items())
    out.line(std::format("      {} has {} in all; --elements shows more", printable(path), plain(length)),
             Style::faint);
}

std::string bytes_in(Json& buffer) {
  if (buffer["resource"].is_null()) return "nothing";
  return std::format("{}, {} from {}", plain(buffer["resource"]), counted(buffer["size"], "byte"),
                     plain(buffer["offset"]));
}

void program(Json& answer, Text& out) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& key, const std::string& value) {
    rows.push_back({{key, Style::faint}, value});
  };
  add("arguments", plain(answer["arguments"]));
  if (!answer["pipeline"].is_null()) add("pipeline", plain(answer["pipeline"]));
  if (!answer["libraries"].empty()) add("libraries", plain(answer["libraries"]));
  for (Json& shader : answer["shaders"]) {
    add(plain(shader["stage"]), std::format("`{}` in {}{}", plain(shader["entry_point"]), plain(shader["object"]),
                                            shader["constants"].empty() ? "" : ", with " + plain(shader["constants"])));
  }
  for (Json& target : answer["targets"]) {
    const bool numbered = target["slot"] == "color" || target["slot"] == "resolve";
    add(plain(target["slot"]) + (numbered ? " " + plain(target["number"]) : ""),
        std::format("{}, {}, mip {}, layer {}",
                    plain({{"id", target["id"]}, {"type", target["type"]}, {"name", target["name"]}}),
                    brief(target["format"]), plain(target["mip"]), plain(target["layer"])));
  }
  if (!answer["pass"].is_null()) add("pass", brief(answer["pass"]));
  if (!answer["predicate"].is_null()) add("predicate", plain(answer["predicate"]));
  out.table({}, rows);
}

void settings(Json& answer, Text& out) {
  if (answer["settings"].empty()) return;
  heading("Settings", out);
  size_t width = 0;
  for (const auto& [name, value] : answer["settings"].items()) width = std::max(width, name.size());
  for (const auto& [name, value] : answer["settings"].items()) {
    const Json event = answer["dynamic"].value(name, Json());
    out.line(std::format("  {:{}}  {}{}", name, width, value.is_null() ? "undefined" : brief(value),
                         event.is_null() ? "" : std::format("  [set by {}]", plain(event))),
             value.is_null() ? Style::bad : Style::none);
  }
}

void geometry(Json& answer, Text& out) {
  if (answer["vertex_buffers"].empty() && answer["index_buffer"].is_null() && answer["feedback_buffers"].empty())
    return;
  heading("Vertices", out);
  for (Json& buffer : answer["vertex_buffers"]) {
    out.line(std::format("  binding {}: {}, stride {}, per {}{}", plain(buffer["binding"]), bytes_in(buffer),
                         plain(buffer["stride"]), plain(buffer["rate"]),
                         buffer["divisor"] == 1 ? "" : ", divisor " + plain(buffer["divisor"])));
    std::vector<Row> rows;
    for (Json& one : buffer["attributes"]) {
      rows.push_back({{"      location " + plain(one["location"]), Style::faint},
                      plain(one["name"]),
                      brief(one["format"]),
                      "at " + plain(one["offset"])});
    }
    out.table({}, rows);
  }
  if (Json& indices = answer["index_buffer"]; !indices.is_null())
    out.line(std::format("  indices: {}, {}", bytes_in(indices), brief(indices["type"])));
  for (Json& buffer : answer["feedback_buffers"])
    out.line(std::format("  feedback {}: {}", plain(buffer["binding"]), bytes_in(buffer)));
}

std::string held_in(Json& slot) {
  std::vector<std::string> parts;
  if (slot.contains("type")) parts.push_back(plain(slot["type"]));
  if (slot.contains("offset")) {
    parts.push_back(bytes_in(slot));
  } else if (slot.contains("resource")) {
    parts.push_back(slot["resource"].is_null() ? "null" : plain(slot["resource"]));
  } else if (slot.contains("size")) {
    parts.push_back(counted(slot["size"], "byte"));
  }
  if (slot.contains("view")) parts.push_back("view " + plain(slot["view"]["id"]));
  for (const char* part : {"mip", "layer"}) {
    if (slot[part] > 0) parts.push_back(std::format("{} {}", part, plain(slot[part])));
  }
  if (slot.contains("format")) parts.push_back(brief(slot["format"]));
  if (slot.contains("sampler"))
    parts.push_back((slot.contains("immutable_sampler") ? "immutable " : "") + plain(slot["sampler"]));
  if (slot.contains("destroyed")) parts.emplace_back("destroyed");
  return joined(parts, ", ");
}

void descriptor(Json& binding, Text& out) {
  const bool array = binding["count"] != 1;
  Json& slots = binding["slots"];
  const std::string title =
      std::format("  {}{} ({}{}{})", plain(binding["binding"]),
                  binding["name"] == "" ? "" : " " + plain(binding["name"]), plain(binding["type"]),
                  array ? "[" + plain(binding["count"]) + "]" : "", binding["used"] == false ? ", unused" : "");
  const std::string single = array ? "" : slots.empty() ? ": nothing" : ": " + held_in(slots[0]);
  out.line(title + single, binding["used"] == false ? Style::faint : Style::none);
  for (Json& slot : slots) {
    if (array) {
      const bool unused = slot["certainty"].is_null();
      out.line(std::format("    [{}] {}{}", plain(slot["index"]), held_in(slot), unused ? ", unused" : ""),
               unused ? Style::faint : Style::none);
    }
    values(slot, out);
  }
  if (binding["total"] > slots.size()) {
    out.line(std::format("    {} of {} written slots shown; --first-slot and --slots give the rest", slots.size(),
                         plain(binding["total"])),
             Style::faint);
  }
}

void state(Json& answer, Text& out) {
  out.line(std::format("{} {}: {}{}", plain(answer["kind"]), plain(answer["event"]), plain(answer["name"]),
                       answer["path"] == "" ? "" : " in " + plain(answer["path"])),
           Style::strong);
  program(answer, out);
  settings(answer, out);
  geometry(answer, out);
  for (Json& set : answer["sets"]) {
    const auto is_own = [&](const Json& binding) { return binding["set"] == set["set"]; };
    if (std::ranges::none_of(answer["descriptors"], is_own)) continue;
    const std::string source = set["pushed"] == true ? "pushed" : plain(set["object"]) + ", bound";
    heading(std::format("{} {}: {}", is_webgpu(answer) ? "Group" : "Set", plain(set["set"]),
                        set["status"] == "bound" ? source + " by " + plain(set["event"]) : plain(set["status"])),
            out);
    for (Json& binding : answer["descriptors"] | std::views::filter(is_own)) descriptor(binding, out);
  }
  if (!answer["push_constants"].empty()) heading("Push constants", out);
  for (Json& block : answer["push_constants"]) {
    out.line(std::format("  {} ({})", plain(block["name"]), plain(block["stages"])));
    values(block, out);
  }
  if (!answer["problems"].empty() || !answer["missing"].empty()) out.line();
  for (const Json& problem : answer["problems"]) out.line("Problem: " + plain(problem), Style::bad);
  for (const Json& lack : answer["missing"]) out.line("Missing " + plain(lack), Style::bad);
}

std::string place_of(Json& use, const Json& subject, const char* set) {
  std::vector<std::string> parts;
  if (use["resource"] != subject["id"] && use["via"] != subject["id"])
    parts.push_back("object " + plain(use["resource"]));
  if (!use["set"].is_null()) parts.push_back(set + plain(use["set"]));
  if (!use["binding"].is_null())
    parts.push_back((use["how"] == "target" ? "color " : "binding ") + plain(use["binding"]));
  if (!use["via"].is_null()) parts.push_back("view " + plain(use["via"]));
  return joined(parts, ", ");
}

void usage(Json& answer, Text& out) {
  out.line(plain(answer["resource"]), Style::strong);
  std::vector<Row> rows;
  for (Json& use : answer["uses"]) {
    const Style style = use["access"] == "none" ? Style::faint : use["access"] == "read" ? Style::none : Style::strong;
    rows.push_back({plain(use["event"]),
                    plain(use["name"]),
                    {plain(use["access"]) + (use["certainty"] == "bound" ? "" : ", " + plain(use["certainty"])), style},
                    plain(use["how"]),
                    {place_of(use, answer["resource"], is_webgpu(answer) ? "group " : "set "), Style::faint},
                    {plain(use["path"]), Style::accent}});
  }
  out.table({"event", "name", "access", "how", "where", "path"}, rows);
  out.note_rest(rows.size(), answer["total"]);
}

void sql(Json& answer, Text& out) {
  Row header;
  for (const Json& column : answer["columns"]) header.emplace_back(plain(column));
  std::vector<Row> rows;
  for (const Json& row : answer["rows"]) {
    Row& cells = rows.emplace_back();
    // In full, since these are not 32-bit floats.
    for (const Json& value : row) cells.emplace_back(value.is_number_float() ? value.dump() : plain(value));
  }
  out.table(header, rows);
  out.note_rest(rows.size(), answer["total"]);
}

}  // namespace

Renderers analysis_renderers() {
  return {{"state", state}, {"usage", usage}, {"sql", sql}};
}

}  // namespace gpuwhy::cli
