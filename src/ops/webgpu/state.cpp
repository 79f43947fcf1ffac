// A draw's state and shaders, with the keys that a Vulkan capture's have. A bind group is a set there.

#include "base/text.h"
#include "ops/forms.h"
#include "ops/spot.h"
#include "ops/webgpu/bytes.h"
#include "ops/webgpu/places.h"

namespace gpuwhy::ops::web {
namespace {

constexpr int64_t default_array_elements = 16;

// `usual` has each key with its default.
Json with_defaults(const Json& given, Json usual) {
  for (const auto& [key, value] : usual.items()) {
    if (const Json& own = at(given, key); !own.is_null()) value = value.is_object() ? with_defaults(own, value) : own;
  }
  return usual;
}

void add_targets(const Json& targets, Json& settings) {
  const Json component{{"operation", "add"}, {"srcFactor", "one"}, {"dstFactor", "zero"}};
  for (size_t number = 0; const Json& target : items(targets)) {
    const std::string name = std::format("targets[{}].", number++);
    if (!target.is_object()) continue;
    settings[name + "format"] = at(target, "format");
    settings[name + "writeMask"] = whole_in(at(target, "writeMask"), 15);
    if (at(target, "blend").is_object())
      settings[name + "blend"] = with_defaults(target["blend"], {{"color", component}, {"alpha", component}});
  }
}

void add_settings(const Json& pipeline, const OpenPass& pass, const capture::Pass& about, Json& answer) {
  Json settings = with_defaults(
      at(pipeline, "primitive"),
      {{"topology", "triangle-list"}, {"frontFace", "ccw"}, {"cullMode", "none"}, {"unclippedDepth", false}});
  settings["multisample"] = with_defaults(at(pipeline, "multisample"),
                                          {{"count", 1}, {"mask", UINT32_MAX}, {"alphaToCoverageEnabled", false}});
  if (const Json& tests = at(pipeline, "depthStencil"); tests.is_object()) {
    settings.update(with_defaults(tests, {{"depthCompare", "always"},
                                          {"depthWriteEnabled", false},
                                          {"depthBias", 0},
                                          {"depthBiasSlopeScale", 0},
                                          {"depthBiasClamp", 0}}));
    const Json face{{"compare", "always"}, {"failOp", "keep"}, {"depthFailOp", "keep"}, {"passOp", "keep"}};
    if (const Testing stencil = testing_of(pipeline, VK_IMAGE_ASPECT_STENCIL_BIT); stencil.tests || stencil.writes) {
      settings.update(with_defaults(tests, {{"stencilFront", face},
                                            {"stencilBack", face},
                                            {"stencilReadMask", UINT32_MAX},
                                            {"stencilWriteMask", UINT32_MAX}}));
      settings["stencilReference"] = 0;
    }
  }
  add_targets(at(at(pipeline, "fragment"), "targets"), settings);
  settings["scissorRect"] = {{"x", 0}, {"y", 0}, {"width", about.width}, {"height", about.height}};
  settings["viewport"] = {{"x", 0},        {"y", 0},       {"width", about.width}, {"height", about.height},
                          {"minDepth", 0}, {"maxDepth", 1}};
  for (const auto& [method, setting] : pass.settings) {
    const std::string name = lower_case(method.substr(3, 1)) + method.substr(4);
    settings[name] = setting.value.size() == 1 ? setting.value.front() : setting.value;
    answer["dynamic"][name] = setting.event;
  }
  answer["settings"] = std::move(settings);
}

Json bound_bytes(Objects& objects, ObjectId id, ByteRange bytes) {
  return {{"resource", objects[id].reference()}, {"offset", bytes.begin}, {"size", bytes.size()}};
}

void add_geometry(Objects& objects, const Bindings& bound, const Event& work, Json& answer) {
  const Program& program = objects.program(bound.pipeline);
  if (program.stages.empty()) return;
  const Stage& stage = program.stages[0];
  for (uint32_t slot = 0; const Json& layout : items(at(*stage.state, "buffers"))) {
    const auto found = bound.vertices.find(slot++);
    if (items(at(layout, "attributes")).empty()) continue;
    const BoundBuffer buffer = found != bound.vertices.end() ? found->second : BoundBuffer{};
    if (buffer.id == no_object)
      answer["problems"].push_back(std::format("the pipeline reads vertex buffer {}, but none is set", slot - 1));
    Json one{{"binding", slot - 1}};
    one.update(bound_bytes(objects, buffer.id, buffer.bytes));
    one.update({{"stride", whole_in(at(layout, "arrayStride"))},
                {"rate", text_in(at(layout, "stepMode"), "vertex")},
                {"divisor", 1}});
    for (const Json& attribute : items(at(layout, "attributes"))) {
      const uint64_t location = whole_in(at(attribute, "shaderLocation"));
      const wgsl::Member* input = stage.input_at(location);
      one["attributes"].push_back({{"location", location},
                                   {"name", input != nullptr ? input->name : ""},
                                   {"format", at(attribute, "format")},
                                   {"offset", whole_in(at(attribute, "offset"))}});
    }
    answer["vertex_buffers"].push_back(std::move(one));
  }
  if (!work.name.contains("Indexed")) return;
  if (!bound.indices) return answer["problems"].push_back("the draw is indexed, but no index buffer is set");
  answer["index_buffer"] = bound_bytes(objects, bound.indices->id, bound.indices->bytes);
  answer["index_buffer"]["type"] = bound.indices->index_format;
}

Json slot_of(Question& question, BufferReader& reader, const Entry& entry, const wgsl::Binding* binding) {
  Objects& objects = question.recording.objects;
  Json slot{{"index", 0}, {"certainty", binding != nullptr ? Json("bound") : Json()}};
  if (objects[entry.object].type == "sampler") {
    slot["sampler"] = objects[entry.object].reference();
  } else if (entry.view.texture != no_object) {
    slot.update({{"resource", objects[entry.view.texture].reference()},
                 {"mip", entry.view.mip},
                 {"layer", entry.view.layer},
                 {"format", entry.view.format}});
    if (entry.view.id != no_object) slot["view"] = objects[entry.view.id].reference();
  } else {
    slot.update(bound_bytes(objects, entry.object, entry.bytes));
  }
  if (binding == nullptr || !binding->is_buffer()) return slot;
  wgsl::Values found = read_values(binding->name, *binding->type, reader.memory(entry.object, entry.bytes),
                                   question.args.integer("elements").value_or(default_array_elements));
  slot["values"] = std::move(found.values);
  if (!found.shortened.empty()) slot["shortened"] = std::move(found.shortened);
  return slot;
}

Result<void> add_groups(Question& question, BufferReader& reader, const Bindings& bound, Json& answer) {
  Objects& objects = question.recording.objects;
  const Program& program = objects.program(bound.pipeline);
  const std::optional<std::string> typed = question.args.text("binding");
  const auto only = parse_numbers<uint32_t, 2>(typed.value_or(""));
  if (typed && !only) return fail("--binding cannot be `{}`; give a group and a binding, such as 0,2", *typed);

  std::map<std::array<uint32_t, 2>, std::pair<const Entry*, const wgsl::Binding*>> all;
  for (const auto& [index, group] : bound.groups) {
    for (const Entry& entry : group.entries) all[{index, entry.binding}].first = &entry;
  }
  for (const wgsl::BindingUse& use : program.uses) all[{use.binding.group, use.binding.number}].second = &use.binding;
  for (const auto& [place, both] : all) {
    const auto [entry, binding] = both;
    if (only && place != *only) continue;
    if (answer["sets"].empty() || answer["sets"].back()["set"] != place[0]) {
      const auto group = bound.groups.find(place[0]);
      const bool is_set = group != bound.groups.end() && group->second.id != no_object;
      answer["sets"].push_back({{"set", place[0]}, {"status", is_set ? "bound" : "unbound"}});
      if (is_set)
        answer["sets"].back().update({{"object", objects[group->second.id].reference()},
                                      {"event", group->second.event},
                                      {"dynamic_offsets", group->second.offsets}});
    }
    Json stages = Json::array();
    for (const Stage& stage : program.stages) {
      const auto is_it = [&](const wgsl::BindingUse& use) {
        return std::array{use.binding.group, use.binding.number} == place;
      };
      if (stage.entry != nullptr && std::ranges::any_of(stage.entry->uses, is_it)) stages.push_back(stage.name);
    }
    if (entry == nullptr)
      answer["problems"].push_back(
          std::format("the shaders use `{}` at group {}, binding {}, but nothing is bound there", binding->name,
                      place[0], place[1]));
    answer["descriptors"].push_back(
        {{"set", place[0]},
         {"binding", place[1]},
         {"name", binding != nullptr ? binding->name : ""},
         {"type", binding != nullptr ? name_of(binding->kind) : objects[entry->object].type},
         {"used", binding != nullptr},
         {"stages", stages},
         {"count", 1},
         {"total", entry != nullptr ? 1 : 0},
         {"slots", entry != nullptr ? Json::array({slot_of(question, reader, *entry, binding)}) : Json::array()}});
  }
  if (only && answer["descriptors"].empty())
    return fail("there is no binding {} in group {}; leave out --binding to see those that there are", (*only)[1],
                (*only)[0]);
  return {};
}

Json varyings_of(const std::vector<wgsl::Member>& members) {
  Json list = Json::array();
  for (const wgsl::Member& one : members)
    list.push_back({{"location", *one.location}, {"name", one.name}, {"type", one.type->text}});
  return list;
}

Json shader_of(const Object& module, std::string_view stage, const wgsl::EntryPoint* entry) {
  const wgsl::EntryPoint none;
  const wgsl::EntryPoint& point = entry != nullptr ? *entry : none;
  Json bindings = Json::array();
  for (const wgsl::BindingUse& use : point.uses) {
    bindings.push_back({{"set", use.binding.group},
                        {"binding", use.binding.number},
                        {"name", use.binding.name},
                        {"kind", name_of(use.binding.kind)},
                        {"count", 1},
                        {"writable", use.binding.writable}});
  }
  const Json source{{"name", module.name.empty() ? module.label() : module.name},
                    {"text", text_in(at(module.descriptor(), "code"))}};
  return {{"stage", stage},
          {"entry_point", point.name},
          {"object", module.reference()},
          {"language", "WGSL"},
          {"workgroup_size", or_null(point.workgroup_size)},
          {"inputs", varyings_of(point.inputs)},
          {"outputs", varyings_of(point.outputs)},
          {"bindings", std::move(bindings)},
          {"push_constants", nullptr},
          {"sources", Json::array({source})},
          {"disassembly", nullptr}};
}

}  // namespace

Result<Answer> state(Question& question) {
  Recording& recording = question.recording;
  Objects& objects = recording.objects;
  const Event& work = *TRY(find_work(recording, question.args));
  const OpenPass pass = TRY(pass_at(recording, *work.batch));
  const Object& pipeline = objects[pass.bound.pipeline];
  Json answer{{"event", work.id}, {"kind", name_of(work.kind)}, {"name", work.name}, {"path", work.path}};
  answer["arguments"] = TRY(arguments_in(recording.capture, TRY(recording.capture.payload(work.id))));
  answer["targets"] = TRY(json_of(recording.capture, TRY(recording.capture.targets_of(work))));
  answer.update({{"pipeline", pipeline.reference()},
                 {"index_buffer", nullptr},
                 {"settings", Json::object()},
                 {"dynamic", Json::object()}});
  for (const char* list : {"shaders", "vertex_buffers", "sets", "descriptors", "push_constants", "problems"})
    answer[list] = Json::array();
  if (pipeline.id == no_object) answer["problems"].push_back("no pipeline is set");
  for (const Stage& stage : objects.program(pipeline.id).stages) {
    const Json& constants = at(*stage.state, "constants");
    answer["shaders"].push_back(
        {{"stage", stage.name},
         {"entry_point", stage.entry != nullptr ? Json(stage.entry->name) : at(*stage.state, "entryPoint")},
         {"object", objects[stage.module].reference()},
         {"constants", constants.is_object() ? constants : Json::object()}});
  }
  for (const capture::Pass& about : TRY(recording.capture.passes({})).items) {
    if (pass.begin == nullptr || about.first_event != pass.begin->id) continue;
    answer["pass"] = {{"event", about.first_event}, {"name", about.name}};
    if (work.kind == capture::Kind::draw) add_settings(pipeline.descriptor(), pass, about, answer);
  }
  add_geometry(objects, pass.bound, work, answer);
  BufferReader reader(question, *work.batch - 1);
  TRY(add_groups(question, reader, pass.bound, answer));
  TRY(reader.finish(answer));
  return Answer{std::move(answer)};
}

Result<Answer> shader(Question& question) {
  Recording& recording = question.recording;
  const Args& args = question.args;
  if (args.has("disassembly"))
    return fail(
        "a WebGPU capture holds only WGSL; leave out --disassembly, or see the SPIR-V run with `gpuwhy debug "
        "--instructions`");
  Json answer{{"event", nullptr}, {"shaders", Json::array()}};
  ObjectId id{};
  if (const auto name = args.text("id")) {
    if (args.has("event") || args.has("marker")) return fail("both an object and an event were given; give only one");
    id = TRY(web::find_object(recording.capture, *name, {"shader_module", "render_pipeline", "compute_pipeline"})).id;
  } else {
    const Event& work = *TRY(find_work(recording, args));
    answer["event"] = work.id;
    id = ObjectId{work.program.value_or(0)};
  }
  std::vector<Stage> stages = recording.objects.program(id).stages;
  if (recording.objects[id].type == "shader_module") {
    for (const wgsl::EntryPoint& entry : recording.objects.module(id).entry_points)
      stages.push_back({entry.stage, id, nullptr, &entry});
    if (stages.empty()) stages.push_back({"", id});
  }
  std::vector<std::string_view> names;
  for (const Stage& stage : stages) {
    names.push_back(stage.name);
    if (args.text("stage").value_or(std::string(stage.name)) == stage.name)
      answer["shaders"].push_back(shader_of(recording.objects[stage.module], stage.name, stage.entry));
  }
  if (stages.empty()) return fail("no pipeline is set there; see the page's errors with `gpuwhy validate`");
  if (answer["shaders"].empty())
    return fail("{} has no such stage; give --stage one of: {}", recording.objects[id].label(), joined(names, ", "));
  return Answer{std::move(answer)};
}

}  // namespace gpuwhy::ops::web
