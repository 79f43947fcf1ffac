#include "spirv/interface.h"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <memory>

#include "spirv/types.h"
#include "spirv/variables.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;
using spv::StorageClass;

constexpr Access reading{.reads = true};
constexpr Access writing{.writes = true};
constexpr Access both{true, true};

// For each instruction, which of its first 64 operands are not ids that it takes, as only the grammar can tell. The
// list ends early at an instruction that the grammar lacks.
std::vector<uint64_t> other_operands(const Binary& binary) {
  const auto take = [](void* masks, const spv_parsed_instruction_t* instruction) {
    uint64_t mask = ~uint64_t{0};
    for (const spv_parsed_operand_t& operand : std::span(instruction->operands, instruction->num_operands)) {
      if (operand.type == SPV_OPERAND_TYPE_ID && operand.offset <= 64) mask &= ~(uint64_t{1} << (operand.offset - 1));
    }
    static_cast<std::vector<uint64_t>*>(masks)->push_back(mask);
    return SPV_SUCCESS;
  };
  std::vector<uint64_t> masks;
  const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(spvContextCreate(SPV_ENV_UNIVERSAL_1_6),
                                                                      spvContextDestroy);
  spvBinaryParse(context.get(), &masks, binary.words().data(), binary.words().size(), nullptr, take, nullptr);
  return masks;
}

// The places of the instructions in the functions that the entry point can call, in the module's order.
std::vector<size_t> reachable_code(const Shader& shader) {
  const std::span<const Instruction> all = shader.binary().instructions();
  std::unordered_map<Id, size_t> unvisited;
  for (size_t at = 0; at < all.size(); ++at) {
    if (all[at].op == Op::OpFunction) unvisited.emplace(all[at][1], at);
  }
  std::vector<size_t> code;
  for (std::vector pending{shader.function()}; !pending.empty();) {
    const auto function = unvisited.extract(pending.back());
    pending.pop_back();
    if (!function) continue;
    for (size_t at = function.mapped() + 1; at < all.size() && all[at].op != Op::OpFunction; ++at) {
      code.push_back(at);
      if (all[at].op == Op::OpFunctionCall) pending.push_back(all[at][2]);
    }
  }
  std::ranges::sort(code);
  return code;
}

bool is_atomic_update(Op op) {
  return (op >= Op::OpAtomicExchange && op <= Op::OpAtomicXor) || op == Op::OpAtomicFAddEXT ||
         op == Op::OpAtomicFMinEXT || op == Op::OpAtomicFMaxEXT;
}

// What an instruction does to the memory that an operand points to. Nothing if it is no access.
std::optional<Access> memory_access(Op op, size_t operand) {
  switch (op) {
    case Op::OpLoad:
    case Op::OpAtomicLoad:
    case Op::OpCooperativeMatrixLoadKHR: return operand == 2 ? std::optional(reading) : std::nullopt;
    case Op::OpStore:
    case Op::OpAtomicStore:
    case Op::OpCooperativeMatrixStoreKHR: return operand == 0 ? std::optional(writing) : std::nullopt;
    case Op::OpCopyMemory:
    case Op::OpCopyMemorySized: return operand == 0 ? writing : reading;
    default: return is_atomic_update(op) && operand == 2 ? std::optional(both) : std::nullopt;
  }
}

std::optional<Access> image_access(Op op) {
  if (op == Op::OpImageWrite) return writing;
  if (op == Op::OpImageRead || op == Op::OpImageSparseRead) return reading;
  // These ask only for a size.
  if ((op >= Op::OpImageQueryFormat && op <= Op::OpImageQuerySamples) || op == Op::OpArrayLength) return Access{};
  return std::nullopt;
}

// Follows each pointer and handle back to the variable that it came from.
class Tracer {
 public:
  explicit Tracer(const Shader& shader) : shader_(shader), binary_(shader.binary()) {}

  Interface trace() {
    const std::span<const Instruction> all = binary_.instructions();
    for (const Instruction& instruction : all) declare(instruction);
    const std::vector<size_t> code = reachable_code(shader_);
    // All origins first, since a phi may name what is defined after it.
    for (const size_t at : code) derive(all[at]);
    const std::vector<uint64_t> not_ids = other_operands(binary_);
    for (const size_t at : code) {
      if (is_debug_info(all[at])) continue;
      found_.traces_rays |= all[at].op == Op::OpTraceRayKHR || all[at].op == Op::OpRayQueryInitializeKHR;
      const uint64_t skipped = at < not_ids.size() ? not_ids[at] : 0;
      for (size_t operand = 0; operand < all[at].operands.size(); ++operand) {
        if (operand >= 64 || (skipped >> operand & 1) == 0) use(all[at], operand);
      }
    }
    for (const Traced& one : variables_) publish(one);
    std::ranges::stable_sort(found_.bindings, {},
                             [](const UsedBinding& one) { return std::pair(one.declared.set, one.declared.binding); });
    return std::move(found_);
  }

 private:
  struct Traced {
    Variable variable;
    UsedBinding binding;
    size_t dimensions = 0;
    Access allowed;
    bool named = false;
  };
  struct Origin {
    size_t variable;
    bool whole_array;                 // no element has been chosen yet
    std::optional<uint32_t> element;  // nothing if it is computed
  };

  void declare(const Instruction& instruction) {
    const std::optional<Variable> variable = as_variable(binary_, instruction);
    if (!variable) return;
    const std::optional<Binding> binding = as_binding(binary_, shader_.annotations(), *variable);
    if (!binding && variable->storage != StorageClass::PushConstant && variable->storage != StorageClass::Input) return;
    const Unwrapped type = unwrap_arrays(binary_, variable->type);
    Traced traced{*variable, {binding.value_or(Binding{}), type.element}, type.lengths.size()};
    traced.allowed = {!shader_.annotations().of(variable->id).non_readable, traced.binding.declared.writable};
    if (traced.dimensions == 1) traced.binding.declared.count = shader_.integer(binary_.definition(variable->type)[2]);
    const bool array = traced.dimensions > 0;
    origins_.emplace(variable->id, Origin{variables_.size(), array, array ? std::nullopt : std::optional(0U)});
    variables_.push_back(std::move(traced));
  }

  // The operand from which an instruction makes another pointer or handle to the same resource, or 0.
  [[nodiscard]] size_t source_operand(const Instruction& instruction) const {
    switch (instruction.op) {
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
      case Op::OpCopyObject:
      case Op::OpImageTexelPointer:
      case Op::OpImage:
      case Op::OpSampledImage: return 2;
      case Op::OpLoad: {
        const auto origin = origins_.find(instruction[2]);
        const bool handle = origin != origins_.end() &&
                            variables_[origin->second.variable].variable.storage == StorageClass::UniformConstant;
        return handle ? 2 : 0;
      }
      default: return 0;
    }
  }

  void derive(const Instruction& instruction) {
    const size_t operand = source_operand(instruction);
    const auto source = operand != 0 ? origins_.find(instruction[operand]) : origins_.end();
    if (source == origins_.end()) return;
    Origin origin = source->second;
    const bool chain = instruction.op == Op::OpAccessChain || instruction.op == Op::OpInBoundsAccessChain;
    if (origin.whole_array && chain && instruction[3] != 0) {
      origin.whole_array = false;
      if (variables_[origin.variable].dimensions == 1) origin.element = shader_.integer(instruction[3]);
    }
    origins_.emplace(instruction[1], origin);
  }

  [[nodiscard]] bool is_debug_info(const Instruction& instruction) const {
    return instruction.op == Op::OpExtInst &&
           binary_.definition(instruction[2]).string_at(1).starts_with("NonSemantic.");
  }

  [[nodiscard]] bool is_address(Id pointer) const {
    const Instruction type = binary_.definition(binary_.definition(pointer)[0]);
    return (type.op == Op::OpTypePointer || type.op == Op::OpTypeUntypedPointerKHR) &&
           type.as<StorageClass>(1) == StorageClass::PhysicalStorageBuffer;
  }

  void use(const Instruction& instruction, size_t operand) {
    const std::optional<Access> in_memory = memory_access(instruction.op, operand);
    if (in_memory && is_address(instruction[operand])) found_.through_addresses.add(*in_memory);
    const auto origin = origins_.find(instruction[operand]);
    if (origin == origins_.end()) return;
    Traced& traced = variables_[origin->second.variable];
    traced.named = true;
    if (operand != 0 && operand == source_operand(instruction)) return;
    traced.binding.access.add(in_memory.value_or(image_access(instruction.op).value_or(traced.allowed)));
    if (const std::optional<uint32_t> element = origin->second.element) {
      traced.binding.elements.insert(*element);
    } else {
      traced.binding.computes_index = true;
    }
  }

  void publish(const Traced& traced) {
    if (!traced.named) return;
    const Variable& variable = traced.variable;
    if (variable.storage == StorageClass::Input) {
      add_varyings(binary_, shader_.annotations(), variable, found_.inputs);
    } else if (variable.storage == StorageClass::PushConstant) {
      found_.push_constants = {std::string(first_name(shader_.annotations(), variable.id, variable.type)),
                               variable.type};
    } else {
      found_.bindings.push_back(traced.binding);
    }
  }

  const Shader& shader_;
  const Binary& binary_;
  std::vector<Traced> variables_;
  std::unordered_map<Id, Origin> origins_;
  Interface found_;
};

}  // namespace

Interface interface_of(const Shader& shader) {
  return Tracer(shader).trace();
}

}  // namespace gpuwhy::spirv
