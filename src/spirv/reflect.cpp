#include <algorithm>
#include <limits>

#include "spirv/module.h"
#include "spirv/sources.h"
#include "spirv/types.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;
using spv::StorageClass;
using WorkgroupSize = std::array<uint32_t, 3>;

struct Variable {
  Id id;
  StorageClass storage;
  Id type;  // of what it holds, not of the pointer
};

std::optional<Variable> as_variable(const Binary& binary, const Instruction& instruction) {
  if (instruction.op != Op::OpVariable && instruction.op != Op::OpUntypedVariableKHR) return std::nullopt;
  return Variable{.id = instruction[1],
                  .storage = instruction.as<StorageClass>(2),
                  .type = instruction.op == Op::OpVariable ? binary.definition(instruction[0])[2] : instruction[3]};
}

// A module cut between two instructions still parses, but it ends inside a function or lacks one that it names.
Result<void> check_complete(const Binary& binary) {
  bool has_entry_point = false;
  bool in_function = false;
  for (const Instruction& instruction : binary.instructions()) {
    if (instruction.op == Op::OpFunction) in_function = true;
    if (instruction.op == Op::OpFunctionEnd) in_function = false;
    if (instruction.op == Op::OpEntryPoint) has_entry_point = true;
    if (instruction.op == Op::OpEntryPoint || instruction.op == Op::OpFunctionCall) {
      const Id function = instruction[instruction.op == Op::OpEntryPoint ? 1 : 2];
      if (binary.definition(function).op != Op::OpFunction)
        return damaged(std::format("function %{} is missing", function));
    }
  }
  if (in_function) return damaged("it ends inside a function");
  if (!has_entry_point) return damaged("it has no entry point");
  return {};
}

std::string stage_name(spv::ExecutionModel model) {
  using enum spv::ExecutionModel;
  switch (model) {
    case Vertex: return "vertex";
    case TessellationControl: return "tess_control";
    case TessellationEvaluation: return "tess_evaluation";
    case Geometry: return "geometry";
    case Fragment: return "fragment";
    case GLCompute: return "compute";
    case Kernel: return "kernel";
    case TaskNV:
    case TaskEXT: return "task";
    case MeshNV:
    case MeshEXT: return "mesh";
    case RayGenerationKHR: return "raygen";
    case IntersectionKHR: return "intersection";
    case AnyHitKHR: return "any_hit";
    case ClosestHitKHR: return "closest_hit";
    case MissKHR: return "miss";
    case CallableKHR: return "callable";
    default: return "unknown";
  }
}

std::optional<WorkgroupSize> three_constants(const Binary& binary, const Instruction& instruction, size_t first) {
  WorkgroupSize size{};
  for (size_t axis = 0; axis < size.size(); ++axis) {
    const std::optional<uint32_t> value = binary.constant(instruction[first + axis]);
    if (!value) return std::nullopt;
    size[axis] = *value;
  }
  return size;
}

std::optional<WorkgroupSize> workgroup_size(const Binary& binary, const Annotations& annotations,
                                            const Instruction& entry) {
  constexpr std::array<std::string_view, 4> stages_with_groups{"compute", "kernel", "task", "mesh"};
  if (!std::ranges::contains(stages_with_groups, stage_name(entry.as<spv::ExecutionModel>(0)))) return std::nullopt;
  // The built-in overrides the execution mode, which then holds only a placeholder.
  if (const Id constant = annotations.workgroup_size()) return three_constants(binary, binary.definition(constant), 2);

  for (const Instruction& mode : binary.instructions()) {
    if ((mode.op != Op::OpExecutionMode && mode.op != Op::OpExecutionModeId) || mode[0] != entry[1]) continue;
    const auto kind = mode.as<spv::ExecutionMode>(1);
    if (kind == spv::ExecutionMode::LocalSize) return WorkgroupSize{mode[2], mode[3], mode[4]};
    if (kind == spv::ExecutionMode::LocalSizeId) return three_constants(binary, mode, 2);
  }
  return std::nullopt;
}

void add_varyings(const Binary& binary, const Annotations& annotations, const Variable& variable,
                  std::vector<Varying>& varyings) {
  const Annotation annotation = annotations.of(variable.id);
  const std::string name(annotation.name);
  if (annotation.location) {
    varyings.push_back(
        {.location = *annotation.location, .name = name, .type = type_name(binary, annotations, variable.type)});
    return;
  }
  // A block may give each member a location of its own.
  const Instruction block = binary.definition(unwrap_arrays(binary, variable.type).element);
  if (block.op != Op::OpTypeStruct) return;
  for (uint32_t index = 0; index < block.from(1).size(); ++index) {
    const Annotation member = annotations.of_member(block[0], index);
    if (!member.location) continue;
    varyings.push_back({.location = *member.location,
                        .name = name.empty() ? std::string(member.name) : std::format("{}.{}", name, member.name),
                        .type = type_name(binary, annotations, block[1 + index])});
  }
}

EntryPoint entry_point(const Binary& binary, const Annotations& annotations, const Instruction& instruction) {
  EntryPoint entry{.name = std::string(instruction.string_at(2)),
                   .stage = stage_name(instruction.as<spv::ExecutionModel>(0)),
                   .workgroup_size = workgroup_size(binary, annotations, instruction)};
  const size_t name_words = entry.name.size() / 4 + 1;
  for (const Id id : instruction.from(2 + name_words)) {
    const std::optional<Variable> variable = as_variable(binary, binary.definition(id));
    if (!variable) continue;
    if (variable->storage == StorageClass::Input) add_varyings(binary, annotations, *variable, entry.inputs);
    if (variable->storage == StorageClass::Output) add_varyings(binary, annotations, *variable, entry.outputs);
  }
  std::ranges::stable_sort(entry.inputs, {}, &Varying::location);
  std::ranges::stable_sort(entry.outputs, {}, &Varying::location);
  return entry;
}

std::string image_kind(const Instruction& image, std::string_view if_sampled) {
  const auto dimensions = image.as<spv::Dim>(2);
  const bool storage = image[6] == 2;
  if (dimensions == spv::Dim::SubpassData) return "input attachment";
  if (dimensions == spv::Dim::Buffer) return storage ? "storage texel buffer" : "uniform texel buffer";
  return std::string(storage ? "storage image" : if_sampled);
}

std::string binding_kind(const Binary& binary, const Annotations& annotations, StorageClass storage, Id element) {
  if (storage == StorageClass::StorageBuffer) return "storage buffer";
  // Before SPIR-V 1.3, only this decoration tells the two kinds of buffer apart.
  if (storage == StorageClass::Uniform)
    return annotations.of(element).buffer_block ? "storage buffer" : "uniform buffer";
  const Instruction type = binary.definition(element);
  switch (type.op) {
    case Op::OpTypeSampler: return "sampler";
    case Op::OpTypeImage: return image_kind(type, "sampled image");
    case Op::OpTypeSampledImage: return image_kind(binary.definition(type[1]), "combined image sampler");
    case Op::OpTypeAccelerationStructureKHR: return "acceleration structure";
    default: return "unknown";
  }
}

bool no_member_is_writable(const Annotations& annotations, const Instruction& type) {
  if (type.op != Op::OpTypeStruct) return false;
  for (uint32_t index = 0; index < type.from(1).size(); ++index)
    if (!annotations.of_member(type[0], index).non_writable) return false;
  return true;
}

std::optional<uint32_t> element_count(const Unwrapped& type) {
  uint64_t count = 1;
  for (const auto& length : type.lengths) {
    if (!length) return std::nullopt;
    count = std::min<uint64_t>(count * *length, std::numeric_limits<uint32_t>::max());
  }
  return static_cast<uint32_t>(count);
}

std::string_view first_name(const Annotations& annotations, Id preferred, Id otherwise) {
  const std::string_view name = annotations.of(preferred).name;
  return name.empty() ? annotations.of(otherwise).name : name;
}

std::optional<Binding> as_binding(const Binary& binary, const Annotations& annotations, const Variable& variable) {
  const Annotation annotation = annotations.of(variable.id);
  if (!annotation.binding) return std::nullopt;
  const Unwrapped type = unwrap_arrays(binary, variable.type);
  Binding binding{.set = annotation.set.value_or(0),
                  .binding = *annotation.binding,
                  .name = std::string(first_name(annotations, variable.id, type.element)),
                  .kind = binding_kind(binary, annotations, variable.storage, type.element),
                  .count = element_count(type)};
  binding.writable = binding.kind.starts_with("storage") && !annotation.non_writable &&
                     !no_member_is_writable(annotations, binary.definition(type.element));
  return binding;
}

}  // namespace

Result<Reflection> reflect(ByteView spirv) {
  const Binary binary = TRY(Binary::parse(spirv));
  TRY(check_complete(binary));
  const Annotations annotations(binary);

  Reflection reflection{.language = source_language(binary), .sources = embedded_sources(binary)};
  for (const Instruction& instruction : binary.instructions()) {
    if (instruction.op == Op::OpEntryPoint)
      reflection.entry_points.push_back(entry_point(binary, annotations, instruction));
    const std::optional<Variable> variable = as_variable(binary, instruction);
    if (!variable) continue;
    if (variable->storage == StorageClass::PushConstant && !reflection.push_constants)
      reflection.push_constants = first_name(annotations, variable->type, variable->id);
    if (auto binding = as_binding(binary, annotations, *variable)) reflection.bindings.push_back(*std::move(binding));
  }
  std::ranges::stable_sort(reflection.bindings, {}, [](const Binding& b) { return std::pair(b.set, b.binding); });
  return reflection;
}

}  // namespace gpuwhy::spirv
