#include "interpreter/debug_info.h"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

namespace gpuwhy::interpreter {
namespace {

using spirv::Instruction;

// In a damaged module a scope can be its own parent.
constexpr uint32_t most_scopes = 64;

// As registered for a module's header.
constexpr uint32_t glslang = 8;
constexpr uint32_t shaderc = 13;
constexpr uint32_t naga = 28;  // which it writes where the version belongs

}  // namespace

DebugInfo::DebugInfo(const spirv::Shader& shader) : shader_(shader) {
  for (const Instruction& instruction : shader.binary().instructions()) {
    if (const auto global = as(instruction, NonSemanticShaderDebugInfo100DebugGlobalVariable)) {
      names_.emplace((*global)[7], text((*global)[0]));
    } else if (const auto declared = as(instruction, NonSemanticShaderDebugInfo100DebugDeclare)) {
      if (const auto local = find((*declared)[0], NonSemanticShaderDebugInfo100DebugLocalVariable))
        names_.emplace((*declared)[1], text((*local)[0]));
    }
  }
}

std::optional<Instruction> DebugInfo::as(const Instruction& instruction, uint32_t number) const {
  if ((instruction.op != Op::OpExtInst && instruction.op != Op::OpExtInstWithForwardRefsKHR) ||
      instruction[3] != number ||
      !shader_.binary().definition(instruction[2]).string_at(1).starts_with("NonSemantic.Shader.DebugInfo."))
    return std::nullopt;
  return Instruction{.op = instruction.op, .operands = instruction.from(4)};
}

std::optional<Instruction> DebugInfo::find(Id id, uint32_t number) const {
  return as(shader_.binary().definition(id), number);
}

std::string_view DebugInfo::text(Id id) const {
  const Instruction instruction = shader_.binary().definition(id);
  return instruction.op == Op::OpString ? instruction.string_at(1) : std::string_view();
}

std::string_view DebugInfo::name(Id id) const {
  const auto found = names_.find(id);
  return found != names_.end() && !found->second.empty() ? found->second : shader_.annotations().of(id).name;
}

void DebugInfo::advance(const Instruction& instruction) {
  // A line holds to the end of its block, but older versions of glslang do not repeat it in the next.
  const uint32_t generator = shader_.binary().words()[2] >> 16;
  const bool carries = instruction.op == Op::OpLabel && (generator == glslang || generator == shaderc);
  if (std::exchange(block_ended_, false) && !carries) position_.line = 0;
  switch (instruction.op) {
    case Op::OpLine:
      // That is where naga puts what has no place of its own.
      if (shader_.binary().words()[2] == naga && instruction[1] == 1 && instruction[2] == 1) return;
      position_.file = text(instruction[0]);
      position_.line = instruction[1];
      return;
    case Op::OpNoLine: position_.line = 0; return;
    case Op::OpFunction:
      function_ = name(instruction[1]);
      function_ = function_.substr(0, function_.find('('));  // glslang appends the parameters' types
      enter_scope(0, 0);
      return;
    case Op::OpBranch:
    case Op::OpBranchConditional:
    case Op::OpSwitch:
    case Op::OpReturn:
    case Op::OpReturnValue:
    case Op::OpKill:
    case Op::OpTerminateInvocation:
    case Op::OpUnreachable: block_ended_ = true; return;
    default: break;
  }
  if (const auto line = as(instruction, NonSemanticShaderDebugInfo100DebugLine)) {
    const auto source = find((*line)[0], NonSemanticShaderDebugInfo100DebugSource);
    position_.file = source ? text((*source)[0]) : std::string_view();
    position_.line = shader_.binary().constant((*line)[1]).value_or(0);
  } else if (as(instruction, NonSemanticShaderDebugInfo100DebugNoLine)) {
    position_.line = 0;
  } else if (const auto scope = as(instruction, NonSemanticShaderDebugInfo100DebugScope)) {
    enter_scope((*scope)[0], (*scope)[1]);
  }
}

void DebugInfo::enter_scope(Id scope, Id inlined_at) {
  for (uint32_t i = 0; i < most_scopes; ++i) {
    const auto block = find(scope, NonSemanticShaderDebugInfo100DebugLexicalBlock);
    if (!block) break;
    scope = (*block)[3];
  }
  const auto function = find(scope, NonSemanticShaderDebugInfo100DebugFunction);
  position_.function = function ? text((*function)[0]) : function_;
  for (position_.inlined = 0; position_.inlined < most_scopes; ++position_.inlined) {
    const auto call = find(inlined_at, NonSemanticShaderDebugInfo100DebugInlinedAt);
    if (!call) break;
    inlined_at = (*call)[2];
  }
}

std::optional<DebugInfo::Assignment> DebugInfo::assignment(const Instruction& instruction) const {
  const auto value = as(instruction, NonSemanticShaderDebugInfo100DebugValue);
  const auto local = value ? find((*value)[0], NonSemanticShaderDebugInfo100DebugLocalVariable) : std::nullopt;
  if (!local) return std::nullopt;

  Assignment assigned{.name = std::string(text((*local)[0])), .value = (*value)[1]};
  Id type = (*local)[1];
  for (const Id index_id : value->from(3)) {
    const std::optional<uint32_t> index = shader_.binary().constant(index_id);
    const auto composite = find(type, NonSemanticShaderDebugInfo100DebugTypeComposite);
    const auto member = composite && index
                            ? find((*composite)[size_t{9} + *index], NonSemanticShaderDebugInfo100DebugTypeMember)
                            : std::nullopt;
    if (member) {
      assigned.name += std::format(".{}", text((*member)[0]));
      type = (*member)[1];
    } else {
      assigned.name += index ? std::format("[{}]", *index) : "[]";
      const auto array = find(type, NonSemanticShaderDebugInfo100DebugTypeArray);
      type = array ? (*array)[0] : 0;
    }
  }
  return assigned;
}

}  // namespace gpuwhy::interpreter
