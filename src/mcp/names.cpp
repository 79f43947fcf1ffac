// Where WebGPU Inspector's server has a tool for the same job, ours has its name and its parameters' names.

#include "base/text.h"
#include "mcp/tools.h"
#include "ops/table.h"

namespace gpuwhy::mcp {
namespace {

using Renames = std::vector<Tool::Rename>;

struct Alias {
  std::string_view name;
  std::string_view command;
  Renames renames;
  bool is_second_name = false;  // the command is also a tool under its own
};

const std::vector<Alias>& aliases() {
  constexpr Tool::Rename command{"event", "commandIndex"};
  constexpr Tool::Rename texture{"resource", "textureId"};
  constexpr Tool::Rename page{"page", "pageId"};
  static const std::vector<Alias> all{
      {"get_capture_summary", "info"},
      {"get_commands", "events", {{"name", "method"}, {"pass", "passLabel"}}},
      {"get_object", "object", {{"id", "objectId"}}},
      {"get_shader", "shader", {{"id", "objectId"}}},
      {"get_draw_state", "state", {command}},
      {"launch_browser", "launch-browser", {{"browser", "executablePath"}}},
      {"attach_browser", "attach-browser", {{"address", "browserURL"}, {"reload", "reloadPages"}}},
      {"open_page", "open-page"},
      {"list_pages", "list-pages"},
      {"close_browser", "close-browser"},
      {"page_objects", "page-objects", {page}},
      {"screenshot_page", "screenshot-page", {page, {"full_page", "fullPage"}}},
      {"capture_frames",
       "capture-frames",
       {page,
        {"profile_passes", "profilePasses"},
        {"pass_label", "passLabel"},
        {"pass_type", "passType"},
        {"max_buffer_size", "maxBufferSize"},
        {"max_texture_size", "maxTextureSize"}}},
      {"get_frame_stats", "frame-stats", {page, {"duration_ms", "durationMs"}}},
      {"read_buffer", "read-buffer", {page, {"resource", "bufferId"}, {"as", "type"}}},
      {"read_texture", "read-texture", {page, texture, {"mip", "mipLevel"}}},
      {"replace_shader", "replace-shader", {page, {"shader", "shaderId"}}},
      {"restore_shader", "restore-shader", {page, {"shader", "shaderId"}}},
      {"compare_captures", "diff", {}, true},
      {"diff_draws", "diff", {}, true},
      {"get_validation_errors", "validate", {}, true},
      {"decode_vertex_buffer", "vertices", {command, {"limit", "firstN"}, {"offset", "baseVertex"}}, true},
      {"get_pixel_history", "history", {command, texture}, true},
      {"debug_shader", "debug", {command}, true},
      {"get_frame_issues", "lint", {}, true},
      {"get_render_graph", "graph", {}, true},
      {"analyze_performance", "profile", {}, true},
      {"get_bottlenecks", "bottlenecks", {command}, true},
      {"get_overdraw", "overdraw", {command}, true},
      {"get_shader_flame_graph", "flamegraph", {}, true},
      {"measure_shader_cost", "shader-cost", {command}, true},
  };
  return all;
}

}  // namespace

const std::vector<Tool>& tools() {
  static const std::vector<Tool> all = [] {
    std::vector<Tool> made{{"load_capture_file", ops::find_operation("info"), {{"file", "path"}}, true},
                           {"list_captures"}};
    for (const ops::Operation& operation : ops::table()) {
      const bool loads = operation.name.starts_with("capture");
      const auto alias = std::ranges::find(aliases(), operation.name, &Alias::command);
      if (alias == aliases().end() || alias->is_second_name) made.push_back({operation.name, &operation, {}, loads});
      for (const Alias& one : aliases()) {
        if (one.command == operation.name)
          made.push_back({one.name, &operation, one.renames, loads, one.is_second_name});
      }
    }
    return made;
  }();
  return all;
}

void take_other_spellings(const Tool& tool, Json& arguments) {
  const auto has_param = [&](std::string_view name) {
    return std::ranges::contains(tool.operation->params, name, &ops::Param::name);
  };
  const auto take = [&](const char* name) {
    Json value = std::move(arguments[name]);
    arguments.erase(name);
    return value;
  };
  const char* pixel = has_param("at") ? "at" : "pixel";
  if (arguments.contains("x") && arguments.contains("y") && has_param(pixel)) {
    const Json x = take("x");
    arguments[pixel] = json_text(x) + "," + json_text(take("y"));
  }
  if (arguments.contains("cmdA") && arguments.contains("cmdB") && has_param("events")) {
    const Json first = take("cmdA");
    arguments["events"] = json_text(first) + "," + json_text(take("cmdB"));
  }
  if (arguments.contains("headless") && has_param("window")) arguments["window"] = take("headless") == false;
  if (arguments.contains("objectId") && has_param("shader")) arguments["shader"] = take("objectId");
  // A size of -1 means no limit there.
  for (const char* limit : {"max_buffer_size", "max_texture_size"}) {
    if (arguments.value(limit, Json()) == -1) arguments.erase(limit);
  }
  if (tool.name != "read_buffer" || !arguments.value("as", Json()).is_string()) return;
  const auto type = arguments["as"].get<std::string>();
  arguments["as"] = type == "hex" ? "u8" : replaced(replaced(replaced(type, "uint", "u"), "int", "i"), "float", "f");
}

void add_other_spellings(const Tool& tool, Json& schema) {
  Json& properties = schema["properties"];
  if (tool.name == "get_pixel_history" || tool.name == "debug_shader" || tool.name == "read_texture") {
    for (const char* axis : {"x", "y"})
      properties[axis] = {{"type", "integer"}, {"description", "of a pixel, from the top left"}};
    if (tool.name == "get_pixel_history") schema.erase("required");
  }
  if (tool.name == "diff_draws") {
    for (const char* draw : {"cmdA", "cmdB"})
      properties[draw] = {{"type", "integer"}, {"description", "an event's id; these two stand for events"}};
  }
  if (tool.operation->name == "diff")
    properties["other"]["description"] = "the path or captureId of the capture to compare it with";
  if (tool.name == "launch_browser")
    properties["headless"] = {{"type", "boolean"}, {"description", "the opposite of window"}};
  if (tool.name == "read_buffer") {
    for (const char* type : {"uint8", "uint16", "uint32", "int32", "float32", "hex"})
      properties["type"]["enum"].push_back(type);
  }
  if (tool.name == "capture_frames")
    properties["maxBufferSize"]["minimum"] = properties["maxTextureSize"]["minimum"] = -1;
}

}  // namespace gpuwhy::mcp
