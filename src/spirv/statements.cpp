#include "spirv/statements.h"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <algorithm>
#include <ranges>

#include "spirv/editing.h"
#include "spirv/slices.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;

// Each costs a compilation and several runs, so code with no lines is parted into about this many.
constexpr size_t runs_wanted = 32;
constexpr size_t bound_word = 3;

bool reads_image(Op op) {
  return op >= Op::OpImageSampleImplicitLod && op <= Op::OpImageRead;
}

}  // namespace

Statements::Statements(const Shader& shader) : binary_(shader.binary()) {
  const Slices slices(binary_);
  gather(slices.guarding(), slices.steering());
}

Statements::Shape Statements::shape_of(Id type) const {
  const Instruction kind = binary_.definition(type);
  if (kind.op == Op::OpTypeVector)
    return {shape_of(binary_.definition(kind[1]).op == kind.op ? 0 : kind[1]).scalar, kind[2]};
  return {kind.op == Op::OpTypeFloat || kind.op == Op::OpTypeInt ? type : 0};
}

// Those that are numbers and not constant, and that one conversion at most makes the result's kind.
std::vector<Id> Statements::live_operands(const Instruction& instruction) const {
  const std::vector<Id> all =
      reads_image(instruction.op)
          ? std::vector{instruction[3]}
          : std::ranges::to<std::vector>(instruction.from(instruction.op == Op::OpExtInst ? 4 : 2));
  std::vector<Id> live;
  for (const Id operand : all) {
    const Instruction value = binary_.definition(operand);
    const bool constant = value.op >= Op::OpConstantTrue && value.op <= Op::OpSpecConstantOp;
    if (!constant && shape_of(value[0]).scalar != 0 && !std::ranges::contains(live, operand)) live.push_back(operand);
  }
  return live;
}

bool Statements::is_calculation(const Instruction& instruction) const {
  const Op op = instruction.op;
  const bool calculates = (op >= Op::OpSNegate && op <= Op::OpDot) || reads_image(op) ||
                          (op >= Op::OpShiftRightLogical && op <= Op::OpBitCount) ||
                          (op >= Op::OpDPdx && op <= Op::OpFwidthCoarse) || is_of_set(binary_, instruction, "GLSL.std");
  if (!calculates || shape_of(instruction[0]).scalar == 0) return false;
  const auto is_pointer = [&](Id id) { return binary_.definition(binary_.definition(id)[0]).op == Op::OpTypePointer; };
  return (op != Op::OpExtInst || std::ranges::none_of(instruction.from(4), is_pointer)) &&
         !live_operands(instruction).empty();
}

void Statements::gather(const std::unordered_set<Id>& pinned, const std::unordered_set<Id>& steering) {
  const std::span<const Instruction> code = binary_.instructions();
  const auto calculations = std::ranges::count_if(code, [&](const Instruction& one) { return is_calculation(one); });
  const size_t run_length = calculations / runs_wanted + 1;

  struct Found {
    Statement statement;
    size_t first = 0;
  };
  std::map<std::pair<Id, uint32_t>, Found> found;  // by file and line; with no file, by the number of the run
  std::pair<Id, uint32_t> line;
  uint32_t run = 0;
  for (size_t place = 0; place < code.size(); ++place) {
    const Instruction& one = code[place];
    if (one.op == Op::OpLine) line = {one[0], one[1]};
    if (one.op == Op::OpNoLine || one.op == Op::OpFunctionEnd) line = {};
    if (one[3] == NonSemanticShaderDebugInfo100DebugLine && is_of_set(binary_, one, "NonSemantic.Shader.DebugInfo."))
      line = {one[4], binary_.constant(one[5]).value_or(0)};
    if (one.op == Op::OpLabel) ++run;
    if (!is_calculation(one)) continue;
    Statement& statement =
        found.try_emplace(line.second != 0 ? line : std::pair(0U, run), Found{.first = place}).first->second.statement;
    if (pinned.contains(one[1])) {
      statement.is_partial = true;
      continue;
    }
    statement.instructions.push_back(place);
    statement.steers |= steering.contains(one[1]);
    statement.samples |= reads_image(one.op);
    if (line.second == 0 && statement.instructions.size() >= run_length) ++run;
  }
  for (auto& [key, one] : found) {
    if (!one.statement.instructions.empty()) {
      all_.push_back(std::move(one.statement));
    } else if (key.first != 0) {
      fixed_.push_back(one.first);
    }
  }
  std::ranges::sort(all_, {}, [](const Statement& one) { return one.instructions[0]; });
  std::ranges::sort(fixed_);
}

void Statements::write_stand_in(const Instruction& instruction, std::vector<uint32_t>& out) const {
  const Id type = instruction[0];
  const Shape shape = shape_of(type);
  const Instruction kind = binary_.definition(shape.scalar);
  const bool real = kind.op == Op::OpTypeFloat;
  const auto add = [&](Op op, Id result_type, std::vector<uint32_t> operands) {
    const Id result = out[bound_word]++;
    operands.insert(operands.begin(), {result_type, result});
    append(out, op, operands);
    return result;
  };
  const auto converted = [&](Id value, Id scalar) {
    const Instruction from = binary_.definition(scalar);
    if (scalar == shape.scalar) return value;
    const Op op = from.op == Op::OpTypeFloat ? (real ? Op::OpFConvert : Op::OpConvertFToS)
                  : real                     ? Op::OpConvertSToF
                  : from[1] == kind[1]       ? Op::OpBitcast
                                             : Op::OpSConvert;
    return add(op, shape.scalar, {value});
  };
  const Op plus = real ? Op::OpFAdd : Op::OpIAdd;
  Id sum = 0;
  for (Id operand : live_operands(instruction)) {
    const Id own_type = binary_.definition(operand)[0];
    if (own_type != type) {
      // Every component is used, or the compiler would drop the work that made the others.
      const Shape own = shape_of(own_type);
      std::vector<Id> parts;
      for (uint32_t index = 0; index < std::min(own.count, 4U); ++index) {
        const Id part =
            converted(own.count == 1 ? operand : add(Op::OpCompositeExtract, own.scalar, {operand, index}), own.scalar);
        if (index < shape.count) {
          parts.push_back(part);
        } else {
          parts[0] = add(plus, shape.scalar, {parts[0], part});
        }
      }
      parts.resize(std::min(shape.count, 4U), Id{parts[0]});
      operand = shape.count == 1 ? parts[0] : add(Op::OpCompositeConstruct, type, parts);
    }
    sum = sum == 0 ? operand : add(plus, type, {sum, operand});
  }
  append(out, Op::OpCopyObject, std::vector{type, instruction[1], sum});
}

std::vector<uint32_t> Statements::without(size_t statement) const {
  const std::vector<size_t>& taken = all_.at(statement).instructions;
  std::vector<uint32_t> out(binary_.words().begin(), binary_.words().begin() + header_words);
  for (size_t place = 0; const Instruction& one : binary_.instructions()) {
    if (std::ranges::binary_search(taken, place++)) {
      write_stand_in(one, out);
    } else {
      append(out, one.op, one.operands);
    }
  }
  return out;
}

}  // namespace gpuwhy::spirv
