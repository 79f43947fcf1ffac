#include "spirv/shader.h"

#include "spirv/variables.h"

namespace gpuwhy::spirv {

using spv::Op;

Result<Shader> Shader::load(ByteView code, std::string_view stage, std::string_view entry_point,
                            Specialization specialization) {
  Binary binary = TRY(Binary::parse(code));
  const auto entry = std::ranges::find_if(binary.instructions(), [&](const Instruction& one) {
    return one.op == Op::OpEntryPoint && one.string_at(2) == entry_point &&
           stage_name(one.as<spv::ExecutionModel>(0)) == stage;
  });
  if (entry == binary.instructions().end() || binary.definition((*entry)[1]).op != Op::OpFunction)
    return damaged(std::format("it has no {} entry point `{}`", stage, entry_point));
  const Id function = (*entry)[1];
  return Shader(std::move(binary), function, std::move(specialization));
}

Shader::Shader(Binary binary, Id function, Specialization specialization)
    : binary_(std::move(binary)),
      annotations_(binary_),
      function_(function),
      specialization_(std::move(specialization)) {
  // A constant follows those that it is computed from.
  for (const Instruction& instruction : binary_.instructions()) {
    if (instruction.op == Op::OpFunction) break;
    if (const auto value = evaluate(instruction)) integers_.emplace(instruction[1], *value);
  }
}

std::optional<uint32_t> Shader::integer(Id id) const {
  const auto found = integers_.find(id);
  return found != integers_.end() ? std::optional(found->second) : std::nullopt;
}

uint64_t Shader::bits_of(const Instruction& constant) const {
  const std::optional<uint32_t> number = annotations_.of(constant[1]).spec_id;
  const auto given = number ? specialization_.find(*number) : specialization_.end();
  if (given == specialization_.end())
    return constant.op == Op::OpSpecConstantTrue ? 1 : uint64_t{constant[3]} << 32 | constant[2];
  std::array<uint8_t, sizeof(uint64_t)> bytes{};
  std::copy_n(given->second.begin(), std::min(given->second.size(), bytes.size()), bytes.begin());
  return gpuwhy::load<uint64_t>(bytes.data());
}

std::optional<uint32_t> Shader::evaluate(const Instruction& constant) const {
  const Instruction type = binary_.definition(constant[0]);
  if (type.op != Op::OpTypeInt) return std::nullopt;
  if (constant.op == Op::OpConstantNull) return 0;
  if (constant.op == Op::OpConstant) return binary_.constant(constant[1]);
  if (constant.op == Op::OpSpecConstant && bits_of(constant) <= UINT32_MAX) return bits_of(constant);
  if (constant.op != Op::OpSpecConstantOp || type[1] != 32) return std::nullopt;

  const std::optional<uint32_t> left = integer(constant[3]);
  const std::optional<uint32_t> right = integer(constant[4]);
  if (!left || !right) return std::nullopt;
  const bool divides = *right != 0 && *left <= INT32_MAX && *right <= INT32_MAX;
  switch (constant.as<Op>(2)) {
    case Op::OpIAdd: return *left + *right;
    case Op::OpISub: return *left - *right;
    case Op::OpIMul: return *left * *right;
    case Op::OpUDiv:
    case Op::OpSDiv: return divides ? std::optional(*left / *right) : std::nullopt;
    case Op::OpShiftLeftLogical: return *right < 32 ? std::optional(*left << *right) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace gpuwhy::spirv
