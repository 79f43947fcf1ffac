#include "edit/fit.h"

namespace gpuwhy::edit {
namespace {

using namespace vulkan;
using analysis::Catalog;
using analysis::Program;
using analysis::Stage;

bool serves(VkDescriptorType type, std::string_view kind) {
  switch (type) {
    case VK_DESCRIPTOR_TYPE_SAMPLER: return kind == "sampler";
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER: return kind.contains("sample");
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE: return kind == "sampled image";
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE: return kind == "storage image";
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER: return kind == "uniform texel buffer";
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER: return kind == "storage texel buffer";
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
    case VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK: return kind == "uniform buffer";
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC: return kind == "storage buffer";
    case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT: return kind == "input attachment";
    case VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR: return kind == "acceleration structure";
    default: return true;
  }
}

// What the layout does wrong by this binding, or nothing.
std::string lack_of(Catalog& catalog, const Program& program, const Stage& stage, const spirv::UsedBinding& used) {
  const spirv::Binding& wanted = used.declared;
  Arena arena;
  const std::optional<CallRef> creation = wanted.set < program.layout.sets.size()
                                              ? catalog.objects.creation(program.layout.sets[wanted.set], arena)
                                              : std::nullopt;
  const auto* layout = creation ? creation->as<args::vkCreateDescriptorSetLayout>() : nullptr;
  if (layout == nullptr) return "has no such set";
  const auto bindings = items(layout->pCreateInfo->pBindings, layout->pCreateInfo->bindingCount);
  const auto given = std::ranges::find(bindings, wanted.binding, &VkDescriptorSetLayoutBinding::binding);
  if (given == bindings.end() || given->descriptorCount == 0) return "has no such binding";
  if ((given->stageFlags & stage.bit) == 0) return "does not give it to that stage";
  if (!serves(given->descriptorType, wanted.kind))
    return std::format("has a {} there", schema::enumerator_name("VkDescriptorType", given->descriptorType));
  if (!used.elements.empty() && *used.elements.rbegin() >= given->descriptorCount)
    return std::format("has only {} there", given->descriptorCount);
  return "";
}

bool has_push_constants(Catalog& catalog, const Stage& stage) {
  const auto covers = [&](const auto* info) {
    return std::ranges::any_of(items(info->pPushConstantRanges, info->pushConstantRangeCount),
                               [&](const VkPushConstantRange& range) { return (range.stageFlags & stage.bit) != 0; });
  };
  Arena arena;
  const std::optional<CallRef> creator = catalog.objects.creation(stage.creator, arena);
  if (!creator) return false;
  if (const auto* shader = creator->as<args::vkCreateShadersEXT>()) return covers(shader->pCreateInfos);
  bool found = false;
  analysis::each_handle(*creator, [&](std::string_view, VkObjectType type, ObjectId id) {
    if (type != VK_OBJECT_TYPE_PIPELINE_LAYOUT) return;
    const std::optional<CallRef> creation = catalog.objects.creation(id, arena);
    const auto* layout = creation ? creation->as<args::vkCreatePipelineLayout>() : nullptr;
    found = layout != nullptr && covers(layout->pCreateInfo);
  });
  return found;
}

struct Ends {
  std::vector<spirv::Varying> read;
  std::vector<spirv::Varying> written;
};

// Nothing if the code cannot be read.
std::optional<Ends> ends_of(ByteView code, const Stage& stage) {
  const Result<spirv::Shader> shader = spirv::Shader::load(code, stage.name, stage.entry_point, {});
  const Result<spirv::Reflection> module = spirv::reflect(code);
  if (!shader || !module) return std::nullopt;
  Ends ends{.read = spirv::interface_of(*shader).inputs};
  for (const spirv::EntryPoint& entry : module->entry_points) {
    if (entry.stage == stage.name && entry.name == stage.entry_point) ends.written = entry.outputs;
  }
  return ends;
}

class Links {
 public:
  Links(Catalog& catalog, std::span<const Replacement> in_place) : catalog_(catalog), in_place_(in_place) {}

  // By the stage that reads, and the location.
  using Mismatches = std::map<std::pair<std::string, uint32_t>, std::string>;

  Result<Mismatches> mismatches_in(const Program& program) {
    Mismatches found;
    for (size_t index = 0; index < program.stages.size(); ++index) {
      const Stage& stage = program.stages[index];
      const bool fetches = stage.bit == VK_SHADER_STAGE_VERTEX_BIT;
      const std::optional<Ends> own = TRY(ends(stage));
      const std::optional<Ends> before = index > 0 ? TRY(ends(program.stages[index - 1])) : std::nullopt;
      if (!own || (fetches ? !program.vertex_input : !before)) continue;
      for (const auto& [location, name, type] : own->read) {
        const std::string reads =
            std::format("the {} shader reads {} {} at location {}", stage.name, type, name, location);
        if (fetches) {
          if (!std::ranges::contains(program.vertex_input->attributes, location,
                                     &VkVertexInputAttributeDescription::location)) {
            found[{stage.name, location}] = reads + ", which the vertex layout lacks";
          }
          continue;
        }
        const std::string& writer = program.stages[index - 1].name;
        const auto given = std::ranges::find(before->written, location, &spirv::Varying::location);
        if (given == before->written.end()) {
          found[{stage.name, location}] = std::format("{}, which the {} shader does not write", reads, writer);
        } else if (given->type.substr(0, given->type.find('[')) != type.substr(0, type.find('['))) {
          found[{stage.name, location}] = std::format("{}, where the {} shader writes {}", reads, writer, given->type);
        }
      }
    }
    return found;
  }

 private:
  Result<std::optional<Ends>> ends(const Stage& stage) {
    const auto replaced = std::ranges::find_if(in_place_, [&](const Replacement& one) { return one.old.has(stage); });
    const bool is_new = replaced != in_place_.end();
    const auto [entry, added] =
        known_.try_emplace({is_new ? &*replaced : nullptr, stage.object, stage.name + " " + stage.entry_point});
    if (added) entry->second = ends_of(is_new ? replaced->code : TRY(code_of(catalog_, stage)), stage);
    return entry->second;
  }

  Catalog& catalog_;
  std::span<const Replacement> in_place_;
  std::map<std::tuple<const Replacement*, ObjectId, std::string>, std::optional<Ends>> known_;
};

}  // namespace

Result<void> check_layouts(Catalog& catalog, const Replacement& replacement) {
  const Stage& first = replacement.old.stages.front();
  const spirv::Interface interface = spirv::interface_of(
      TRY(spirv::Shader::load(replacement.code, first.name, first.entry_point, first.specialization)));
  for (const Stage& stage : replacement.old.stages) {
    const Program& program = *TRY(program_of(catalog, stage.creator, false));
    for (const spirv::UsedBinding& used : interface.bindings) {
      const std::string lack = lack_of(catalog, program, stage, used);
      if (lack.empty()) continue;
      return fail(
          "{} uses the {} `{}` at set {}, binding {}, but the layout of object {} {}; use only what `gpuwhy "
          "state` shows",
          replacement.source.string(), used.declared.kind, used.declared.name, used.declared.set, used.declared.binding,
          std::to_underlying(stage.creator), lack);
    }
    if (interface.push_constants && !has_push_constants(catalog, stage)) {
      return fail("{} uses push constants, but the layout of object {} gives the {} stage none; leave them out",
                  replacement.source.string(), std::to_underlying(stage.creator), stage.name);
    }
  }
  return {};
}

Result<std::set<std::string>> new_mismatches(Catalog& catalog, const Replacement& replacement,
                                             const Replacements& all) {
  Links captured(catalog, {});
  Links replaced(catalog, all);
  std::set<std::string> problems;
  for (const ObjectId id : replacement.old.programs) {
    const Program& program = *TRY(program_of(catalog, id, true));
    // A library may lack the stages between those that it has.
    if (!program.has_stage(VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_MESH_BIT_EXT)) continue;
    const Links::Mismatches before = TRY(captured.mismatches_in(program));
    for (const auto& [place, text] : TRY(replaced.mismatches_in(program))) {
      if (!before.contains(place)) problems.insert(text);
    }
  }
  return problems;
}

}  // namespace gpuwhy::edit
