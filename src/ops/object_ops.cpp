// The objects of a capture, and the shaders in them.

#include "base/text.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/webgpu/dispatch.h"
#include "ops/workspace.h"
#include "spirv/module.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

// "VkImageView", "image-view" and "image_views" all mean image_view.
Result<std::string> find_type(const Capture& capture, const std::string& typed) {
  const auto plain = [](std::string_view text) {
    std::string letters = lower_case(text);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return letters.starts_with("vk") ? letters.substr(2) : letters.starts_with("gpu") ? letters.substr(3) : letters;
  };
  const std::vector<std::string> types = TRY(capture.object_types());
  for (const std::string& type : types) {
    if (plain(typed) == plain(type) || plain(typed) == plain(type) + "s") return type;
  }
  return fail("the capture has no object of type `{}`; give one of: {}", typed, joined(types, ", "));
}

Result<Answer> objects(const Request& request) {
  const Capture& capture = request.workspace->capture();
  std::optional<std::string> type = request.args.text("type");
  if (type) type = TRY(find_type(capture, *type));
  const Listing<Object> found = TRY(capture.objects(type, request.args.text("name"), page_in(request.args)));
  Json list = Json::array();
  for (const Object& object : found.items) list.push_back(json_of(object));
  return Answer{{{"objects", std::move(list)}, {"total", found.total}}};
}

Json references_to(const std::vector<Object>& objects) {
  Json list = Json::array();
  for (const Object& object : objects) list.push_back(reference_to(object));
  return list;
}

Result<Answer> object(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Object found = TRY(web::find_object(capture, request.args.text("id").value_or("")));
  Json answer = json_of(found);
  answer["description"] = TRY(arguments_in(capture, TRY(capture.payload(found.id))));
  answer["uses"] = references_to(TRY(capture.used_by(found.id)));
  answer["used_by"] = references_to(TRY(capture.users_of(found.id)));
  return Answer{answer};
}

Json as_json(const std::vector<spirv::Varying>& varyings) {
  Json list = Json::array();
  for (const auto& [location, name, type] : varyings)
    list.push_back({{"location", location}, {"name", name}, {"type", type}});
  return list;
}

Result<Json> describe_shader(const Capture& capture, const Shader& shader, ByteView code,
                             const spirv::Reflection& module, const spirv::EntryPoint& entry) {
  Json sources = Json::array();
  for (const spirv::Source& source : module.sources) {
    if (!source.text.empty()) sources.push_back({{"name", source.file}, {"text", source.text}});
  }
  Json bindings = Json::array();
  for (const spirv::Binding& one : module.bindings) {
    bindings.push_back({{"set", one.set},
                        {"binding", one.binding},
                        {"name", one.name},
                        {"kind", one.kind},
                        {"count", or_null(one.count)},
                        {"writable", one.writable}});
  }
  const Json holder = TRY(reference_to(capture, shader.object));
  const std::string disassembly = TRY(spirv::disassemble(code));
  return Json{{"stage", entry.stage},
              {"entry_point", entry.name},
              {"object", holder},
              {"language", module.language},
              {"workgroup_size", or_null(entry.workgroup_size)},
              {"inputs", as_json(entry.inputs)},
              {"outputs", as_json(entry.outputs)},
              {"bindings", bindings},
              {"push_constants", or_null(module.push_constants)},
              {"sources", sources},
              {"disassembly", disassembly}};
}

Result<Answer> shader(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Args& args = request.args;
  Json answer{{"event", nullptr}, {"shaders", Json::array()}};
  int64_t program = 0;
  std::string owner;
  if (const auto name = args.text("id")) {
    if (args.has("event") || args.has("marker")) return fail("both an object and an event were given; give only one");
    const Object found = TRY(find_object(capture, *name, {"shader_module", "pipeline", "shader"}));
    program = std::to_underlying(found.id);
    owner = label_of(found);
  } else {
    const Event work = TRY(find_work(capture, args));
    answer["event"] = work.id;
    program = work.program.value_or(0);
    owner = std::format("event {}", std::to_underlying(work.id));
  }

  std::vector<std::string> stages;
  for (const Shader& one : TRY(capture.shaders(program))) {
    const Bytes code = TRY(capture.chunk(one.code));
    const spirv::Reflection module = TRY(spirv::reflect(code));
    for (const spirv::EntryPoint& entry : module.entry_points) {
      if (!one.stage.empty() && (entry.stage != one.stage || entry.name != one.entry_point)) continue;
      stages.push_back(entry.stage);
      if (args.text("stage").value_or(entry.stage) != entry.stage) continue;
      answer["shaders"].push_back(TRY(describe_shader(capture, one, code, module, entry)));
      if (args.has("disassembly")) answer["shaders"].back()["sources"].clear();
    }
  }
  if (stages.empty()) return fail("{} has no shaders; check the program with the validation layer", owner);
  if (answer["shaders"].empty())
    return fail("{} has no such stage; give --stage one of: {}", owner, joined(stages, ", "));
  return Answer{answer};
}

}  // namespace

Operations object_operations() {
  return {
      {.name = "objects",
       .summary = "List the objects",
       .returns = "`objects[]` with `id`, `type`, `name`, `created` and `destroyed` (events; null if outside the "
                  "capture, and `destroyed` 0 if before it), `properties`; `total`",
       .needs = Needs::capture,
       .params = Params{{"type", Type::text, "TYPE", "only this type, such as image, buffer or pipeline"},
                        {"name", Type::text, "GLOB", "only those of this name"}} +
                 page_params(),
       .handler = objects},
      {.name = "object",
       .summary = "Show how one object was created, and its links to others",
       .returns = "an object's keys, `description` (the arguments that created it), `uses[]`, `used_by[]`",
       .needs = Needs::capture,
       .params = {{"id", Type::text, "ID|NAME", "an object's id or name", true, true}},
       .handler = object},
      {.name = "shader",
       .summary = "Show the source or disassembly of a draw's, a dispatch's or an object's shaders",
       .details = "The source is there if the program's compiler kept it, as `glslang -g` and `dxc -Zi` do. With no "
                  "object or event, the last draw or dispatch is shown.",
       .returns =
           "`event`; `shaders[]` with `stage`, `entry_point`, `object`, `language`, `workgroup_size`, `inputs[]`, "
           "`outputs[]`, `bindings[]`, `push_constants`, `sources[]` (`name`, `text`), `disassembly`",
       .needs = Needs::capture,
       .params = Params{{"id", Type::text, "ID|NAME", "a shader module, pipeline or shader object", true}} +
                 where_params() +
                 Params{{"stage", Type::text, "STAGE", "only this stage, such as vertex, fragment or compute"},
                        {"disassembly", Type::flag, "", "leave out the source, to see the disassembly"}},
       .handler = shader},
  };
}

}  // namespace gpuwhy::ops
