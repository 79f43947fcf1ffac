// The core arithmetic. Floats are computed as doubles and rounded at each step, which rounds the basic operations
// correctly, and overflows where a device would.

#include "interpreter/calculator.h"

namespace gpuwhy::interpreter {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

bool is_integer_dot(Op op) {
  return op >= Op::OpSDot && op <= Op::OpSUDotAccSat;
}

uint64_t reversed(uint64_t value, uint32_t bits) {
  uint64_t result = 0;
  for (uint32_t i = 0; i < bits; ++i) result = result << 1 | (value >> i & 1);
  return result;
}

}  // namespace

bool Calculator::run(const Code& code, uint32_t lane, const Cell* cells, std::span<Cell> result) {
  if (result.empty()) return false;
  code_ = &code;
  lane_ = lane;
  out_ = result;
  bits_ = code.type->members.empty() ? code.type->bits : code.type->members[0].type->bits;
  if (rearrange(cells)) return true;

  operands_ = std::min(code.arguments.size(), in_.size());
  if (is_integer_dot(code.op)) operands_ = code.op >= Op::OpSDotAccSat ? 3 : 2;  // a literal may follow
  for (size_t i = 0; i < in_.size(); ++i) in_[i] = module_.operand(i < operands_ ? code[i] : 0, cells);
  second_.clear();

  for (uint32_t i = 0; i < out_.size(); ++i) {
    unspecified_ = nullptr;
    std::optional<uint64_t> bits = code.op == Op::OpExtInst ? extended_component(i) : real_component(i);
    if (!bits) bits = integer_component(i);
    if (!bits) break;
    out_[i].bits = *bits & low_bits(bits_);
    finish(i, i);
    if (i + 1 == out_.size()) return true;
  }

  if (!(code.op == Op::OpExtInst ? extended_whole() : whole())) return false;
  for (uint32_t i = 0; i < out_.size(); ++i) finish(i, std::nullopt);
  for (Cell& cell : second_) cell.source = out_[0].source;
  return true;
}

void Calculator::finish(uint32_t i, std::optional<uint32_t> component) {
  Source source = unspecified_ != nullptr ? provenance_.doubt(*code_, undefined, unspecified_) : 0;
  for (size_t at = 0; at < operands_; ++at)
    source = provenance_.join(source, component ? in_[at].spread(i).source : provenance_.join(in_[at].all()));
  out_[i].source = source;
  out_[i].origin = 0;
  const auto& members = code_->type->members;
  const Type& type =
      members.empty() ? *code_->type : *members[i < members[0].type->cells ? 0 : members.size() - 1].type;
  if (type.is_real()) trace_origin(*code_, lane_, out_[i], bits_, std::span(in_).first(operands_), component);
}

void Calculator::trace_origin(const Code& code, uint32_t lane, Cell& result, uint32_t bits,
                              std::span<const Operand> operands, std::optional<uint32_t> component) {
  const double value = to_real(result.bits, bits);
  if (std::isfinite(value)) return;

  // A NaN among the operands explains a NaN better than an infinity does. Of equals, the older is taken.
  uint32_t best = 0;
  bool best_is_nan = false;
  for (const Operand& operand : operands) {
    for (uint32_t i = 0; i < (component ? 1 : operand.size); ++i) {
      const Cell cell = operand.spread(component.value_or(i));
      if (cell.origin == 0) continue;
      const bool nan = operand.type->is_real() && std::isnan(to_real(cell.bits, operand.type->bits));
      const bool older = provenance_.origin(cell.origin).first < provenance_.origin(best).first;
      if (best == 0 || (nan != best_is_nan ? nan == std::isnan(value) : older)) {
        best = cell.origin;
        best_is_nan = nan;
      }
    }
  }

  if (best == 0) {
    Origin origin{.code = &code, .lane = lane, .nan = std::isnan(value)};
    for (const Operand& operand : operands) origin.operands.push_back(Snapshot::of(*operand.type, operand.all()));
    best = provenance_.add_origin(std::move(origin));
  } else if (std::isnan(value) && !best_is_nan) {
    Origin continued = provenance_.origin(best);
    continued.became_nan = &code;
    best = provenance_.add_origin(std::move(continued));
  }
  result.origin = best;
}

double Calculator::round(double exact, double ulps, double absolute) const {
  double value = rounded(exact, bits_);
  if (variation_ && std::isfinite(value)) {
    // Fusing or reordering skips a rounding, which matters only where there was one.
    const double allowed = std::max(ulps, value != exact ? 1.0 : 0.0);
    const double ulp = std::fabs(exact) * unit_of(bits_);
    value = rounded(exact + variation_.error(std::bit_cast<uint64_t>(exact)) * (allowed * ulp + absolute), bits_);
    if (code_->relaxed && variation_.chooses(Variation::relaxes_precision) && std::fabs(value) <= 65504)
      value = rounded(value, 16);
  }
  const bool flushes =
      (module_.flushed_widths & bits_) != 0 || (bits_ == 32 && variation_.chooses(Variation::flushes_denormals));
  return flushes && std::fabs(value) < least_normal(bits_) ? std::copysign(0.0, value) : value;
}

uint64_t Calculator::real_to_integer(double value, bool is_signed) {
  constexpr const char* text = "a float is converted to an integer that cannot hold it";
  const double limit = std::ldexp(1.0, static_cast<int>(is_signed ? bits_ - 1 : bits_));
  value = std::trunc(value);
  if (std::isnan(value)) return unspecified(text, 0);
  if (value >= limit) return unspecified(text, low_bits(is_signed ? bits_ - 1 : bits_));
  if (value < (is_signed ? -limit : 0)) return unspecified(text, is_signed ? ~low_bits(bits_ - 1) : 0);
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

std::optional<uint64_t> Calculator::real_component(uint32_t i) {
  if (!in_[0].type->is_real()) return std::nullopt;
  const double x = in_[0].real(i);
  const double y = in_[1].real(i);
  const bool unordered = std::isunordered(x, y);
  switch (code_->op) {
    case Op::OpFNegate: return from_real(-x, bits_);
    case Op::OpFAdd: return real(x + y);
    case Op::OpFSub: return real(x - y);
    case Op::OpFMul:
    case Op::OpVectorTimesScalar:
    case Op::OpMatrixTimesScalar: return real(x * y);
    case Op::OpFmaKHR: return real(std::fma(x, y, in_[2].real(i)));
    case Op::OpFDiv: return real(x / y, 2.5);
    // Vulkan defines these two by their formulas, and not as exact remainders.
    case Op::OpFRem: return real(x - round(y * std::trunc(round(x / y, 2.5))));
    case Op::OpFMod: return real(x - round(y * std::floor(round(x / y, 2.5))));
    case Op::OpFConvert: return real(x);
    case Op::OpQuantizeToF16: {
      const double half = rounded(x, 16);
      return from_real(std::fabs(half) < least_normal(16) ? std::copysign(0.0, half) : half, bits_);
    }
    case Op::OpConvertFToS: return real_to_integer(x, true);
    case Op::OpConvertFToU: return real_to_integer(x, false);
    case Op::OpIsNan: return std::isnan(x);
    case Op::OpIsInf: return std::isinf(x);
    case Op::OpFOrdEqual: return x == y;
    case Op::OpFOrdNotEqual: return !unordered && x != y;
    case Op::OpFOrdLessThan: return x < y;
    case Op::OpFOrdGreaterThan: return x > y;
    case Op::OpFOrdLessThanEqual: return x <= y;
    case Op::OpFOrdGreaterThanEqual: return x >= y;
    case Op::OpFUnordEqual: return unordered || x == y;
    case Op::OpFUnordNotEqual: return x != y;
    case Op::OpFUnordLessThan: return unordered || x < y;
    case Op::OpFUnordGreaterThan: return unordered || x > y;
    case Op::OpFUnordLessThanEqual: return unordered || x <= y;
    case Op::OpFUnordGreaterThanEqual: return unordered || x >= y;
    default: return std::nullopt;
  }
}

std::optional<uint64_t> Calculator::integer_component(uint32_t i) {
  constexpr const char* by_zero = "an integer is divided by zero";
  const uint64_t a = in_[0].uint(i);
  const uint64_t b = in_[1].uint(i);
  const int64_t sa = in_[0].sint(i);
  const int64_t sb = in_[1].sint(i);
  const auto shift = [&] {
    return b < bits_ ? b : unspecified("an integer is shifted by its width or more", b % bits_);
  };
  switch (code_->op) {
    case Op::OpSNegate: return 0 - a;
    case Op::OpIAdd: return a + b;
    case Op::OpISub: return a - b;
    case Op::OpIMul: return a * b;
    case Op::OpUDiv: return b == 0 ? unspecified(by_zero, ~uint64_t{0}) : a / b;
    case Op::OpUMod: return b == 0 ? unspecified(by_zero, ~uint64_t{0}) : a % b;
    case Op::OpSDiv: return sb == 0 ? unspecified(by_zero, 0) : static_cast<uint64_t>(Wide{sa} / sb);
    case Op::OpSRem:
    case Op::OpSMod: {
      if (sb == 0) return unspecified(by_zero, ~uint64_t{0});
      const auto rest = static_cast<int64_t>(Wide{sa} % sb);
      return code_->op == Op::OpSMod && rest != 0 && (rest < 0) != (sb < 0) ? rest + sb : rest;
    }
    case Op::OpShiftLeftLogical: return a << shift();
    case Op::OpShiftRightLogical: return a >> shift();
    case Op::OpShiftRightArithmetic: return sa >> shift();
    case Op::OpBitwiseOr:
    case Op::OpLogicalOr: return a | b;
    case Op::OpBitwiseAnd:
    case Op::OpLogicalAnd: return a & b;
    case Op::OpBitwiseXor: return a ^ b;
    case Op::OpNot: return ~a;
    case Op::OpLogicalNot: return a == 0;
    case Op::OpBitCount: return std::popcount(a);
    case Op::OpBitReverse: return reversed(a, bits_);
    case Op::OpBitFieldInsert:
    case Op::OpBitFieldSExtract:
    case Op::OpBitFieldUExtract: return bit_field(i);
    case Op::OpIEqual:
    case Op::OpLogicalEqual: return a == b;
    case Op::OpINotEqual:
    case Op::OpLogicalNotEqual: return a != b;
    case Op::OpULessThan: return a < b;
    case Op::OpULessThanEqual: return a <= b;
    case Op::OpUGreaterThan: return a > b;
    case Op::OpUGreaterThanEqual: return a >= b;
    case Op::OpSLessThan: return sa < sb;
    case Op::OpSLessThanEqual: return sa <= sb;
    case Op::OpSGreaterThan: return sa > sb;
    case Op::OpSGreaterThanEqual: return sa >= sb;
    case Op::OpUConvert:
    case Op::OpConvertPtrToU:
    case Op::OpConvertUToPtr: return a;
    case Op::OpSConvert: return sa;
    case Op::OpConvertSToF: return real(static_cast<double>(sa));
    case Op::OpConvertUToF: return real(static_cast<double>(a));
    default: return std::nullopt;
  }
}

uint64_t Calculator::bit_field(uint32_t i) {
  const bool inserts = code_->op == Op::OpBitFieldInsert;
  const uint64_t base = in_[0].uint(i);
  uint64_t offset = in_[inserts ? 2 : 1].uint();
  uint64_t count = in_[inserts ? 3 : 2].uint();
  if (offset > bits_ || count > bits_ - offset) {
    offset = unspecified("a bit field runs past its integer", offset % bits_);
    count = std::min(count, bits_ - offset);
  }
  if (count == 0) return inserts ? base : 0;
  const uint64_t mask = low_bits(count);
  if (inserts) return (base & ~(mask << offset)) | (in_[1].uint(i) & mask) << offset;
  const uint64_t field = base >> offset & mask;
  return code_->op == Op::OpBitFieldSExtract ? static_cast<uint64_t>(sign_extended(field, count)) : field;
}

double Calculator::dot(const Operand& a, const Operand& b) const {
  double sum = 0;
  for (uint32_t i = 0; i < a.size; ++i) sum = round(sum + round(a.real(i) * b.real(i)));
  return sum;
}

void Calculator::multiply(uint32_t rows, uint32_t inner, uint32_t columns) {
  constexpr uint32_t most = 16;
  for (uint32_t column = 0; column < std::min(columns, most); ++column) {
    for (uint32_t row = 0; row < std::min(rows, most); ++row) {
      double sum = 0;
      for (uint32_t k = 0; k < std::min(inner, most); ++k)
        sum = round(sum + round(in_[0].real(k * rows + row) * in_[1].real(column * inner + k)));
      set(column * rows + row, from_real(sum, bits_));
    }
  }
}

void Calculator::integer_dot() {
  const Op op = code_->op;
  const bool first_signed = op != Op::OpUDot && op != Op::OpUDotAccSat;
  const bool second_signed = op == Op::OpSDot || op == Op::OpSDotAccSat;
  const bool packed = in_[0].size == 1;
  const auto part = [&](const Operand& from, uint32_t i, bool is_signed) {
    const uint64_t raw = packed ? from.uint() >> (8 * i) & 0xff : from.uint(i);
    return is_signed ? static_cast<UnsignedWide>(sign_extended(raw, packed ? 8 : from.type->bits)) : UnsignedWide{raw};
  };
  UnsignedWide sum = 0;
  for (uint32_t i = 0; i < (packed ? 4 : in_[0].size); ++i)
    sum += part(in_[0], i, first_signed) * part(in_[1], i, second_signed);
  if (op >= Op::OpSDotAccSat) {
    sum += first_signed ? static_cast<UnsignedWide>(in_[2].sint()) : UnsignedWide{in_[2].uint()};
    const Wide high = low_bits(first_signed ? bits_ - 1 : bits_);
    sum = std::clamp(static_cast<Wide>(sum), first_signed ? -high - 1 : 0, high);
  }
  set(0, static_cast<uint64_t>(sum) & low_bits(bits_));
}

bool Calculator::whole() {
  const Op op = code_->op;
  const Operand& a = in_[0];
  const Operand& b = in_[1];
  const auto is_set = [](const Cell& cell) { return cell.bits != 0; };
  switch (op) {
    case Op::OpAny: set(0, std::ranges::any_of(a.all(), is_set)); return true;
    case Op::OpAll: set(0, std::ranges::all_of(a.all(), is_set)); return true;
    case Op::OpDot: set(0, from_real(dot(a, b), bits_)); return true;
    case Op::OpMatrixTimesVector: multiply(out_.size(), b.size, 1); return true;
    case Op::OpVectorTimesMatrix: multiply(1, a.size, out_.size()); return true;
    case Op::OpMatrixTimesMatrix:
      multiply(a.size / std::max(a.type->count, 1U), a.type->count, b.type->count);
      return true;
    case Op::OpOuterProduct: multiply(a.size, 1, b.size); return true;
    case Op::OpPtrEqual:
    case Op::OpPtrNotEqual:
      set(0, (a[0].bits == b[0].bits && a[1].bits == b[1].bits) == (op == Op::OpPtrEqual));
      return true;
    case Op::OpIAddCarry:
    case Op::OpISubBorrow:
    case Op::OpUMulExtended:
    case Op::OpSMulExtended:
      for (uint32_t i = 0; i < a.size; ++i) {
        const UnsignedWide x = a.uint(i);
        const UnsignedWide full = op == Op::OpIAddCarry      ? x + b.uint(i)
                                  : op == Op::OpISubBorrow   ? x - b.uint(i)
                                  : op == Op::OpUMulExtended ? x * b.uint(i)
                                                             : static_cast<UnsignedWide>(Wide{a.sint(i)} * b.sint(i));
        set(i, static_cast<uint64_t>(full) & low_bits(bits_));
        set(a.size + i, static_cast<uint64_t>(full >> bits_) & low_bits(op == Op::OpISubBorrow ? 1 : bits_));
      }
      return true;
    default:
      if (is_integer_dot(op)) integer_dot();
      return is_integer_dot(op);
  }
}

}  // namespace gpuwhy::interpreter
