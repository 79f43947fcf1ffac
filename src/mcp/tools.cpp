#include "mcp/tools.h"

#include "base/text.h"
#include "mcp/fit.h"
#include "mcp/picture.h"
#include "ops/table.h"

namespace gpuwhy::mcp {
namespace {

using ops::Operation;
using ops::Param;
using ops::Type;

constexpr int64_t default_limit = 50;
// More would not fit in an answer, even of numbers.
constexpr int64_t largest_limit = most_answer_bytes / 2;

const ops::Params& cut_params() {
  static const ops::Params params{{"part", Type::text, "POINTER", "only this part of the answer, from its `cut`"},
                                  {"part_offset", Type::integer, "N", "where in that part to start"}};
  return params;
}

bool has_param(const Operation& operation, std::string_view name) {
  return std::ranges::contains(operation.params, name, &Param::name);
}

bool is_picture_path(const Param& param) {
  return param.name == "output" && param.help.contains(".png");
}

bool draws_picture(const Operation& operation) {
  return std::ranges::any_of(operation.params, is_picture_path);
}

// A part comes from running the operation again, which is harmless only for a question about a capture.
bool has_parts(const Tool& tool) {
  return has_param(*tool.operation, "file") && !tool.loads;
}

Json schema_of(const Param& param) {
  Json schema{{"type", "string"}, {"description", param.help}};
  switch (param.type) {
    case Type::flag: schema["type"] = "boolean"; break;
    case Type::integer:
      schema.update({{"type", "integer"}, {"minimum", param.least}});
      if (param.most != INT64_MAX) schema["maximum"] = param.most;
      break;
    case Type::number: schema.update({{"type", "number"}, {"exclusiveMinimum", 0}}); break;
    case Type::texts:
    case Type::command: schema.update({{"type", "array"}, {"items", {{"type", "string"}}}}); break;
    default:
      if (param.value.starts_with("ID|")) schema["type"] = Json::array({"integer", "string"});
      if (!param.choices.empty()) schema["enum"] = param.choices;
  }
  const bool has_form = param.value.contains(',') || param.value.contains('=') || param.value == "GLOB";
  if (has_form) schema["description"] = std::format("{} ({})", param.help, param.value);
  if (param.type == Type::command) schema["description"] = "the program and its arguments";
  if (param.name == "limit") schema["default"] = default_limit;
  if (is_picture_path(param)) schema["description"] = std::format("{}; a PNG is returned without it too", param.help);
  return schema;
}

Json input_schema(const Tool& tool) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  if (tool.operation == nullptr) return schema;
  Json& properties = schema["properties"];
  const bool reads_current = has_parts(tool);
  if (reads_current)
    properties["captureId"] = {{"type", "string"}, {"description", "a loaded capture (default: the one loaded last)"}};
  for (const Param& param : reads_current ? tool.operation->params + cut_params() : tool.operation->params) {
    const auto renamed = std::ranges::find(tool.renames, param.name, &Tool::Rename::ours);
    const std::string_view name = renamed != tool.renames.end() ? renamed->theirs : param.name;
    properties[name] = schema_of(param);
    if (reads_current && param.name == "file") {
      properties[name]["description"] = "a capture's path, in place of captureId";
    } else if (param.required && !is_picture_path(param)) {
      schema["required"].push_back(name);
    }
  }
  add_other_spellings(tool, schema);
  return schema;
}

// A file is written only where the caller names one.
bool only_reads(const Operation& operation) {
  const auto is_other_path = [](const Param& param) { return param.type == Type::path && param.name != "file"; };
  return has_param(operation, "file") && std::ranges::none_of(operation.params, is_other_path);
}

Result<void> add_picture(const Path& path, ToolAnswer& answer) {
  SentPicture sent = TRY(picture_to_send(path));
  answer.data["picture"] = {{"width", sent.width}, {"height", sent.height}, {"scale", sent.scale}};
  answer.picture = std::move(sent.base64);
  return {};
}

Result<ToolAnswer> run(const Operation& operation, const Json& arguments, const Path& scratch,
                       const ops::Front& front) {
  ops::Answer given = TRY(ops::run(operation, arguments, front));
  ToolAnswer answer{std::move(given.data)};
  if (given.failed) answer.data["failed"] = true;
  if (!draws_picture(operation)) return answer;
  const Path output = arguments["output"].get<std::string>();
  const bool drawn = !answer.data.contains("file") || !answer.data["file"].is_null();
  if (drawn && lower_case(output.extension().string()) == ".png") TRY(add_picture(output, answer));
  if (!scratch.empty()) answer.data.erase("file");
  return answer;
}

// Gives where the page begins, if the answer is one.
Result<std::optional<int64_t>> limit_page(const Operation& operation, Json& arguments) {
  if (!has_param(operation, "limit")) return std::nullopt;
  const ops::Args args = TRY(ops::Args::check(operation.params, arguments));
  if (args.has("csv")) return std::nullopt;
  const char* limit = args.has("count") ? "count" : "limit";
  arguments[limit] = std::min(args.integer(limit).value_or(default_limit), largest_limit);
  return args.integer("offset").value_or(0);
}

}  // namespace

Json definition_of(const Tool& tool) {
  const Operation* operation = tool.operation;
  std::string description = "List the loaded captures. Returns `captures[]` with `captureId`, `path`, `current`.";
  if (tool.name == "load_capture_file") {
    description =
        "Load a capture, so that later calls that name none mean this one. Returns its `captureId` and summary.";
  } else if (tool.is_second_name) {
    description = std::format("{}. This is WebGPU Inspector's name for the tool `{}`, and returns the same.",
                              operation->summary, operation->name);
  } else if (operation != nullptr) {
    description = std::format("{}.{}{} Returns {}.", operation->summary, operation->details.empty() ? "" : " ",
                              operation->details, operation->returns);
    if (tool.name != operation->name) description += std::format(" Messages call this `gpuwhy {}`.", operation->name);
  }
  return {{"name", tool.name},
          {"description", description},
          {"inputSchema", input_schema(tool)},
          {"outputSchema", {{"type", "object"}}},
          {"annotations", {{"readOnlyHint", operation == nullptr || only_reads(*operation)}}}};
}

std::string Captures::load(const Path& path) {
  std::error_code ignored;
  const Path whole = std::filesystem::absolute(path, ignored).lexically_normal();
  current_ = std::ranges::find(paths_, whole) - paths_.begin();
  if (current_ == paths_.size()) paths_.push_back(whole);
  return std::format("cap-{}", current_ + 1);
}

Json Captures::list() const {
  Json all = Json::array();
  for (size_t index = 0; index < paths_.size(); ++index) {
    all.push_back({{"captureId", std::format("cap-{}", index + 1)},
                   {"path", paths_[index].string()},
                   {"current", index == current_}});
  }
  return all;
}

Result<Json> Captures::resolve(Json& arguments) const {
  const Json id = arguments.value("captureId", Json());
  arguments.erase("captureId");
  for (const Json& one : list()) {
    if (arguments.value("other", Json()) == one["captureId"]) arguments["other"] = one["path"];
  }
  if (!arguments.value("file", Json()).is_null()) {
    if (!id.is_null()) return fail("captureId and file contradict each other; give only one");
    return Json();
  }
  for (const Json& one : list()) {
    if (id.is_null() ? one["current"] != true : one["captureId"] != id) continue;
    arguments["file"] = one["path"];
    return one["captureId"];
  }
  if (id.is_null()) return fail("no capture is loaded; call load_capture_file first");
  return fail("there is no capture {}; list_captures gives those that are loaded", json_text(id));
}

bool needs_scratch(const Tool& tool, const Json& arguments) {
  return draws_picture(*tool.operation) && arguments.value("output", Json()).is_null();
}

Result<ToolAnswer> call_tool(const Tool& tool, Json arguments, const Path& scratch, const ops::Front& front) try {
  const auto move_member = [&](std::string_view name, Json& into, std::string_view new_name) {
    if (!arguments.contains(name)) return;
    Json value = std::move(arguments[name]);
    arguments.erase(name);
    into[new_name] = std::move(value);
  };
  for (const auto& [ours, theirs] : tool.renames) move_member(theirs, arguments, ours);
  take_other_spellings(tool, arguments);
  Json cut_arguments = Json::object();
  if (has_parts(tool)) {
    for (const Param& param : cut_params()) move_member(param.name, cut_arguments, param.name);
  }
  const ops::Args cut = TRY(ops::Args::check(cut_params(), cut_arguments));
  if (!scratch.empty()) arguments["output"] = (scratch / "picture.png").string();
  const std::optional<int64_t> offset = TRY(limit_page(*tool.operation, arguments));

  ToolAnswer answer = TRY(run(*tool.operation, arguments, scratch, front));
  if (cut.has("part") || cut.has("part_offset")) {
    answer.data =
        TRY(fit_part(std::move(answer.data), cut.text("part").value_or(""), cut.integer("part_offset").value_or(0)));
  } else {
    answer.data = fit_answer(std::move(answer.data), offset);
  }
  return answer;
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory for the answer; ask for less of it");
} catch (const Json::exception& error) {
  return fail("the file holds something unexpected ({}); copy it again from its source, or capture again",
              error.what());
}

}  // namespace gpuwhy::mcp
