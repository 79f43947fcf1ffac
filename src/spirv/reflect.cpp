#include <algorithm>

#include "spirv/module.h"
#include "spirv/sources.h"
#include "spirv/variables.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;
using spv::StorageClass;
using WorkgroupSize = std::array<uint32_t, 3>;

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
