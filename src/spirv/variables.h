#pragma once

// What a module's global variables stand for.

#include "spirv/annotations.h"
#include "spirv/module.h"

namespace gpuwhy::spirv {

struct Variable {
  Id id;
  spv::StorageClass storage;
  Id type;  // of what it holds, not of the pointer
};

std::string stage_name(spv::ExecutionModel model);
std::optional<Variable> as_variable(const Binary& binary, const Instruction& instruction);
std::optional<Binding> as_binding(const Binary& binary, const Annotations& annotations, const Variable& variable);
void add_varyings(const Binary& binary, const Annotations& annotations, const Variable& variable,
                  std::vector<Varying>& varyings);
std::string_view first_name(const Annotations& annotations, Id preferred, Id otherwise);

}  // namespace gpuwhy::spirv
