#include "spirv/variables.h"

#include <limits>

#include "spirv/types.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;
using spv::StorageClass;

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

}  // namespace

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

std::optional<Variable> as_variable(const Binary& binary, const Instruction& instruction) {
  if (instruction.op != Op::OpVariable && instruction.op != Op::OpUntypedVariableKHR) return std::nullopt;
  return Variable{.id = instruction[1],
                  .storage = instruction.as<StorageClass>(2),
                  .type = instruction.op == Op::OpVariable ? binary.definition(instruction[0])[2] : instruction[3]};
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

}  // namespace gpuwhy::spirv
