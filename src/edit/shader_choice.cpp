#include "edit/shader_choice.h"

#include <ranges>

#include "base/text.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::edit {
namespace {

using analysis::Catalog;
using analysis::Stage;
using analysis::stored_id;
using analysis::vulkan_id;
using vulkan::ObjectId;

constexpr size_t most_names_suggested = 8;

bool is_same(const Stage& a, const Stage& b) {
  return a.creator == b.creator && a.index == b.index;
}

Result<std::vector<capture::Object>> objects_named(const capture::Capture& capture, const std::string& name) {
  std::vector<capture::Object> found;
  if (const auto id = parse_number<int64_t>(name)) {
    if (auto object = TRY(capture.object(capture::ObjectId{*id}))) found.push_back(*std::move(object));
  }
  if (found.empty() && !name.empty()) found = TRY(capture.objects(std::nullopt, name, {})).items;
  const auto is_shader = [](const capture::Object& one) { return one.type == "shader_module" || one.type == "shader"; };
  std::erase_if(found, [&](const capture::Object& one) { return !is_shader(one) && one.type != "pipeline"; });
  if (std::ranges::any_of(found, is_shader)) std::erase_if(found, std::not_fn(is_shader));
  return found;
}

// Of a module, those that it serves.
Result<std::vector<Stage>> stages_of(Catalog& catalog, const capture::Object& object) {
  if (object.type != "shader_module") return TRY(program_of(catalog, vulkan_id(object.id), false))->stages;
  std::vector<Stage> stages;
  for (const capture::Object& user : TRY(catalog.objects.capture().users_of(object.id))) {
    std::ranges::copy_if(
        catalog.programs.pipeline(vulkan_id(user.id)).stages, std::back_inserter(stages),
        [&](const Stage& one) { return one.object == vulkan_id(object.id) && one.creator == vulkan_id(user.id); });
  }
  return stages;
}

// What would choose each of these stages alone, for messages.
std::string suggestions(std::span<const Stage> stages) {
  std::set<std::string> names;
  for (const Stage& one : stages) {
    const bool has_twin = std::ranges::any_of(stages, [&](const Stage& other) {
      return other.object == one.object && other.name == one.name && other.entry_point != one.entry_point;
    });
    names.insert(std::format("{}:{}", std::to_underlying(one.object), has_twin ? one.entry_point : one.name));
    if (names.size() == most_names_suggested) break;
  }
  return joined(names, ", ");
}

Result<std::vector<Stage>> stages_named(Catalog& catalog, const std::string& name) {
  const capture::Capture& capture = catalog.objects.capture();
  std::vector<capture::Object> objects = TRY(objects_named(capture, name));
  std::string part;
  if (const size_t colon = name.rfind(':'); objects.empty() && colon != std::string::npos) {
    objects = TRY(objects_named(capture, name.substr(0, colon)));
    part = name.substr(colon + 1);
  }
  if (objects.empty()) {
    return fail("no shader or pipeline has the id or name `{}`; `gpuwhy shader FILE --event ID` gives a draw's", name);
  }
  std::map<std::pair<ObjectId, size_t>, Stage> distinct;
  for (const capture::Object& object : objects) {
    for (const Stage& stage : TRY(stages_of(catalog, object)))
      distinct.try_emplace({stage.creator, stage.index}, stage);
  }
  std::vector<Stage> all;
  for (auto& [place, stage] : distinct) all.emplace_back(std::move(stage)).interface = nullptr;
  if (all.empty())
    return fail("no pipeline runs a shader of `{}`; `gpuwhy shader FILE --event ID` gives a draw's", name);
  std::vector<Stage> stages;
  std::ranges::copy_if(all, std::back_inserter(stages),
                       [&](const Stage& one) { return part.empty() || one.name == part || one.entry_point == part; });
  if (stages.empty()) return fail("`{}` names no stage or entry point; give one of: {}", name, suggestions(all));
  return stages;
}

// A pipeline runs the stages of the libraries that it is linked from.
Result<void> find_programs(Catalog& catalog, ShaderChoice& choice) {
  std::vector<ObjectId> pending;
  for (const Stage& stage : choice.stages) pending.push_back(stage.creator);
  while (!pending.empty()) {
    const ObjectId id = pending.back();
    pending.pop_back();
    if (!choice.programs.insert(id).second) continue;
    for (const capture::Object& user : TRY(catalog.objects.capture().users_of(stored_id(id)))) {
      if (user.type == "pipeline" && std::ranges::contains(catalog.programs.pipeline(vulkan_id(user.id)).libraries, id))
        pending.push_back(vulkan_id(user.id));
    }
  }
  return {};
}

}  // namespace

bool ShaderChoice::has(const Stage& stage) const {
  return std::ranges::any_of(stages, [&](const Stage& own) { return is_same(own, stage); });
}

Result<const analysis::Program*> program_of(Catalog& catalog, ObjectId id, bool reflected) {
  const std::optional<capture::Object> object = TRY(catalog.objects.capture().object(stored_id(id)));
  // Its own creation says which stage it is.
  if (object && object->type == "shader") return &catalog.programs.reflected({{VK_SHADER_STAGE_ALL, id}});
  return reflected ? &catalog.programs.reflected(id) : &catalog.programs.pipeline(id);
}

Result<Bytes> code_of(Catalog& catalog, const Stage& stage) {
  Arena arena;
  const Bytes payload = TRY(catalog.objects.capture().payload(stored_id(stage.object)));
  const std::vector<vulkan::ShaderUse> uses = shaders_in(TRY(analysis::call_in(payload, arena)));
  const size_t index = stage.object == stage.creator ? stage.index : 0;
  if (index >= uses.size() || uses[index].code.empty())
    return fail("the capture lacks the code of shader {}; capture again", std::to_underlying(stage.object));
  return Bytes(uses[index].code.begin(), uses[index].code.end());
}

Result<ShaderChoice> choose_shader(Catalog& catalog, const std::string& name, std::string_view likely_stage) {
  ShaderChoice choice{.stages = TRY(stages_named(catalog, name))};
  if (std::ranges::contains(choice.stages, likely_stage, &Stage::name))
    std::erase_if(choice.stages, [&](const Stage& one) { return one.name != likely_stage; });

  const Stage& first = choice.stages.front();
  choice.code = TRY(code_of(catalog, first));
  std::set<ObjectId> modules;
  for (const Stage& stage : choice.stages) {
    const bool is_new = stage.object == stage.creator || modules.insert(stage.object).second;
    if (stage.name != first.name || stage.entry_point != first.entry_point ||
        (is_new && TRY(code_of(catalog, stage)) != choice.code)) {
      return fail("`{}` names several different shaders; give one of: {}", name, suggestions(choice.stages));
    }
  }
  for (const ObjectId module : modules) {
    const std::vector<Stage> served = TRY(stages_of(catalog, {.id = stored_id(module), .type = "shader_module"}));
    if (std::ranges::all_of(served, [&](const Stage& one) { return choice.has(one); }))
      choice.whole_modules.insert(module);
  }
  TRY(find_programs(catalog, choice));
  TRY(catalog.objects.check());
  return choice;
}

}  // namespace gpuwhy::edit
