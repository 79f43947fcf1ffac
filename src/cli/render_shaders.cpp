// The answers about shaders: what they are given, what they print, and what validation says of them.

#include <format>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

void problems(Json& list, Text& out) {
  for (const Json& problem : list) out.line("Problem: " + plain(problem), Style::bad);
}

std::string place_of(Json& one) {
  const std::string event = "event " + plain(one["event"]);
  return one["path"].is_string() && one["path"] != "" ? std::format("{} in {}", event, plain(one["path"])) : event;
}

void vertices(Json& answer, Text& out) {
  out.line(std::format("{}, {}", plain(answer["name"]), place_of(answer)), Style::strong);
  if (Json& draw = answer["arguments"]; !draw.is_null()) {
    std::string text = answer["indexed"] == true ? counted(draw["count"], "index", "indices")
                                                 : counted(draw["count"], "vertex", "vertices");
    if (draw["instances"] != 1) text += std::format(", instance {} of {}", plain(answer["instance"]), plain(draw["instances"]));
    if (answer["draws"] != 1) text += std::format(", draw {} of {}", plain(answer["draw"]), plain(answer["draws"]));
    out.line(text, Style::faint);
  }
  Text::Row header{"vertex", "index", "gl_VertexIndex"};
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
}

void replace(Json& answer, Text& out) {
  out.line(std::format("Wrote {}, with {} as the {} shader of {}", plain(answer["file"]), plain(answer["source"]),
                       plain(answer["stage"]), counted(answer["programs"], "pipeline or shader object", "pipelines or shader objects")));
  out.line("It was in " + plain(answer["objects"]), Style::faint);
  problems(answer["problems"], out);
}

}  // namespace

Renderers shader_renderers() {
  return {{"vertices", vertices}, {"replace", replace}};
}

}  // namespace gpuwhy::cli
