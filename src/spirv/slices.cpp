#include "spirv/slices.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;

constexpr int longest_chain = 64;

bool is_access_chain(Op op) {
  return op == Op::OpAccessChain || op == Op::OpInBoundsAccessChain || op == Op::OpPtrAccessChain ||
         op == Op::OpImageTexelPointer;
}

bool is_conditional(Op op) {
  return op == Op::OpBranchConditional || op == Op::OpSwitch;
}

// The operands that may be ids. A literal that is taken for one only makes a slice larger.
std::span<const uint32_t> values_in(const Instruction& instruction) {
  const std::span<const uint32_t> all = instruction.from(2);
  const auto first = [&](size_t count) { return all.first(std::min(count, all.size())); };
  switch (instruction.op) {
    case Op::OpExtInst: return instruction.from(4);
    case Op::OpVariable: return instruction.from(3);
    case Op::OpLoad:
    case Op::OpCompositeExtract: return first(1);
    case Op::OpCompositeInsert:
    case Op::OpVectorShuffle: return first(2);
    default: return all;
  }
}

}  // namespace

Slices::Slices(const Binary& binary) : binary_(binary) {
  const std::span<const Instruction> code = binary.instructions();
  Id function = 0;
  for (const Instruction& one : code) {
    if (one.op == Op::OpFunction) function = one[1];
    if (one.op == Op::OpFunctionParameter) parameters_[function].push_back(one[1]);
  }
  function = 0;
  for (size_t place = 0; place < code.size(); ++place) {
    if (code[place].op == Op::OpFunction) {
      function = code[place][1];
    } else if (function != 0) {
      follow(code[place], function);
    }
    if (code[place].op == Op::OpLoopMerge) guard_loop(place);
  }
  guard_checks();
}

// Any comparison of integers that steers a branch may be what keeps a thread from going out of bounds.
void Slices::guard_checks() {
  std::unordered_set<Id> seen;
  for (std::vector<Id> pending = conditions_; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (!holds_booleans(id) || !seen.insert(id).second) continue;
    const Op op = binary_.definition(id).op;
    if (op >= Op::OpIEqual && op <= Op::OpSLessThanEqual) guards_.push_back(id);
    if (const auto sources = sources_.find(id); sources != sources_.end())
      pending.insert(pending.end(), sources->second.begin(), sources->second.end());
  }
}

// Of a value, a variable or a function.
bool Slices::holds_booleans(Id id) const {
  Instruction type = binary_.definition(binary_.definition(id)[0]);
  if (type.op == Op::OpTypePointer) type = binary_.definition(type[2]);
  if (type.op == Op::OpTypeVector) type = binary_.definition(type[1]);
  return type.op == Op::OpTypeBool;
}

Id Slices::variable_of(Id pointer) const {
  for (int step = 0; step < longest_chain && is_access_chain(binary_.definition(pointer).op); ++step)
    pointer = binary_.definition(pointer)[2];
  return pointer;
}

void Slices::follow(const Instruction& instruction, Id function) {
  const auto is_pointer = [&](Id value) {
    return binary_.definition(binary_.definition(value)[0]).op == Op::OpTypePointer;
  };
  if (instruction.op == Op::OpStore || instruction.op == Op::OpCopyMemory)
    sources_[variable_of(instruction[0])].push_back(instruction[1]);
  if (instruction.op == Op::OpReturnValue) sources_[function].push_back(instruction[0]);
  if (is_conditional(instruction.op)) conditions_.push_back(instruction[0]);
  if (instruction.op == Op::OpImageWrite) guards_.push_back(instruction[1]);

  bool has_result = false;
  bool has_type = false;
  spv::HasResultAndType(instruction.op, &has_result, &has_type);
  if (!has_result || !has_type) return;
  const std::span<const uint32_t> values = values_in(instruction);
  std::vector<Id>& own = sources_[instruction[1]];
  own.insert(own.end(), values.begin(), values.end());
  if (instruction.op == Op::OpFunctionCall) {
    const std::vector<Id>& parameters = parameters_[instruction[2]];
    for (size_t index = 0; index < parameters.size(); ++index) {
      const Id argument = instruction[3 + index];
      sources_[parameters[index]].push_back(argument);
      if (is_pointer(argument)) sources_[variable_of(argument)].push_back(parameters[index]);
    }
  } else if (is_access_chain(instruction.op)) {
    guards_.insert(guards_.end(), instruction.from(3).begin(), instruction.from(3).end());
  } else if (instruction.op == Op::OpConvertUToPtr || (instruction.op == Op::OpBitcast && is_pointer(instruction[1]))) {
    guards_.push_back(instruction[2]);
  } else if (instruction.op >= Op::OpAtomicExchange && instruction.op <= Op::OpAtomicXor) {
    sources_[variable_of(instruction[2])].push_back(instruction[1]);
  }
}

// A loop that begins by comparing integers is taken to end by that. Any other may end by any of its branches.
void Slices::guard_loop(size_t merge) {
  const std::span<const Instruction> code = binary_.instructions();
  const Id after = code[merge][0];
  for (bool first = true; const Instruction& one : code.subspan(merge)) {
    if (one.op == Op::OpFunctionEnd || (one.op == Op::OpLabel && one[0] == after)) return;
    if (!is_conditional(one.op)) continue;
    guards_.push_back(one[0]);
    const Op test = binary_.definition(one[0]).op;
    const bool counts = test >= Op::OpUGreaterThan && test <= Op::OpSLessThanEqual;
    if (std::exchange(first, false) && counts && (one[1] == after || one[2] == after)) return;
  }
}

std::unordered_set<Id> Slices::behind(std::vector<Id> pending) const {
  std::unordered_set<Id> found;
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    const auto sources = sources_.find(id);
    if (found.insert(id).second && sources != sources_.end())
      pending.insert(pending.end(), sources->second.begin(), sources->second.end());
  }
  return found;
}

}  // namespace gpuwhy::spirv
