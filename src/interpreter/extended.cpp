// GLSL.std.450. The errors allowed are those of Vulkan's table of precisions.

#include <spirv/unified1/GLSL.std.450.h>

#include <numbers>

#include "interpreter/calculator.h"

namespace gpuwhy::interpreter {
namespace {

constexpr double sine_error = 0x1p-11;
constexpr double logarithm_error = 0x1p-21;
constexpr double arc_ulps = 4096;

using Matrix = std::array<double, 16>;  // with a stride of 4

Matrix without(const Matrix& matrix, uint32_t size, uint32_t column, uint32_t row) {
  Matrix rest{};
  for (uint32_t c = 0; c + 1 < size; ++c)
    for (uint32_t r = 0; r + 1 < size; ++r) rest[c * 4 + r] = matrix[(c + (c >= column)) * 4 + r + (r >= row)];
  return rest;
}

double determinant(const Matrix& matrix, uint32_t size) {
  if (size == 0) return 1;
  double sum = 0;
  for (uint32_t c = 0; c < size; ++c)
    sum += (c % 2 == 0 ? 1 : -1) * matrix[c * 4] * determinant(without(matrix, size, c, 0), size - 1);
  return sum;
}

uint64_t highest_bit(uint64_t value) {
  return static_cast<uint64_t>(std::bit_width(value)) - 1;
}

}  // namespace

std::optional<uint64_t> Calculator::extended_component(uint32_t i) {
  const double x = in_[0].real(i);
  const double y = in_[1].real(i);
  const double z = in_[2].real(i);
  const auto ordered = [&](double value) {
    const bool nan = std::isnan(x) || std::isnan(y) || std::isnan(z);
    return nan ? unspecified("min, max or clamp is given a NaN", real(value)) : real(value);
  };
  switch (code_->extended) {
    case GLSLstd450Round:
      if (std::fabs(x - std::trunc(x)) == 0.5 && variation_.error(0) > 0) return real(std::round(x));
      [[fallthrough]];
    case GLSLstd450RoundEven: return real(std::nearbyint(x));
    case GLSLstd450Trunc: return real(std::trunc(x));
    case GLSLstd450FAbs: return real(std::fabs(x));
    case GLSLstd450FSign: return real(x > 0 ? 1 : x < 0 ? -1 : 0);
    case GLSLstd450Floor: return real(std::floor(x));
    case GLSLstd450Ceil: return real(std::ceil(x));
    case GLSLstd450Fract: return real(x - std::floor(x));
    case GLSLstd450Radians: return real(x * (std::numbers::pi / 180), 2);
    case GLSLstd450Degrees: return real(x * (180 / std::numbers::pi), 2);
    case GLSLstd450Sin: return real(std::sin(x), 0, sine_error);
    case GLSLstd450Cos: return real(std::cos(x), 0, sine_error);
    case GLSLstd450Tan: return real(round(std::sin(x), 0, sine_error) / round(std::cos(x), 0, sine_error), 2.5);
    case GLSLstd450Asin: return real(std::asin(x), arc_ulps);
    case GLSLstd450Acos: return real(std::acos(x), arc_ulps);
    case GLSLstd450Atan: return real(std::atan(x), arc_ulps);
    case GLSLstd450Atan2:
      if (x == 0 && y == 0) return unspecified("atan is given two zeros", 0);
      return real(std::atan2(x, y), arc_ulps);
    case GLSLstd450Sinh: return real(std::sinh(x), 3 + 2 * std::fabs(x), logarithm_error);
    case GLSLstd450Cosh: return real(std::cosh(x), 3 + 2 * std::fabs(x));
    case GLSLstd450Tanh: return real(std::tanh(x), 8, logarithm_error);
    case GLSLstd450Asinh: return real(std::asinh(x), 8, logarithm_error);
    case GLSLstd450Acosh: return real(std::acosh(x), 8, logarithm_error);
    case GLSLstd450Atanh: return real(std::atanh(x), 8, logarithm_error);
    case GLSLstd450Pow:
      // Devices compute exp2(y * log2(x)), unless their compiler has made a product of it.
      if (x < 0) {
        const bool product = module_[(*code_)[1]].constant && y >= 1 && y <= 4 && y == std::floor(y);
        return unspecified("pow is given a negative base", real(product ? std::pow(x, y) : std::nan("")));
      }
      if (x == 0 && y <= 0)
        return unspecified("pow is given a base of zero and no positive exponent", real(std::exp2(y * -HUGE_VAL)));
      return real(std::pow(x, y), x == 0 ? 0 : std::fmin(3 + std::fabs(y) * (3 + 4 * std::fabs(std::log2(x))), 1e5));
    case GLSLstd450Exp: return real(std::exp(x), std::fmin(3 + 2 * std::fabs(x), 1e3));
    case GLSLstd450Exp2: return real(std::exp2(x), std::fmin(3 + 2 * std::fabs(x), 1e3));
    case GLSLstd450Log: return real(std::log(x), 3, logarithm_error);
    case GLSLstd450Log2: return real(std::log2(x), 3, logarithm_error);
    case GLSLstd450Sqrt: return real(std::sqrt(x), 3);
    case GLSLstd450InverseSqrt: return real(1 / std::sqrt(x), 2);
    case GLSLstd450FMin: return ordered(std::fmin(x, y));
    case GLSLstd450FMax: return ordered(std::fmax(x, y));
    case GLSLstd450FClamp: return ordered(clamped(x, y, z));
    case GLSLstd450NMin: return real(std::fmin(x, y));
    case GLSLstd450NMax: return real(std::fmax(x, y));
    case GLSLstd450NClamp: return real(clamped(x, y, z));
    case GLSLstd450FMix: return real(round(x * round(1 - z)) + round(y * z));
    case GLSLstd450Step: return real(y < x ? 0 : 1);
    case GLSLstd450SmoothStep: {
      const double t = clamped(round(round(z - x) / round(y - x), 2.5), 0, 1);
      const uint64_t result = real(round(t * t) * round(3 - 2 * t));
      return x == y ? unspecified("smoothstep is given equal edges", result) : result;
    }
    case GLSLstd450Fma: return real((variation_ ? round(x * y) + z : std::fma(x, y, z)));
    case GLSLstd450Ldexp:
      return real(std::ldexp(x, static_cast<int>(std::clamp<int64_t>(in_[1].sint(i), -4096, 4096))));
    default: break;
  }

  const uint64_t a = in_[0].uint(i);
  const int64_t sa = in_[0].sint(i);
  switch (code_->extended) {
    case GLSLstd450SAbs: return sa < 0 ? 0 - a : a;
    case GLSLstd450SSign: return sa > 0 ? 1 : sa < 0 ? -1 : 0;
    case GLSLstd450UMin: return std::min(a, in_[1].uint(i));
    case GLSLstd450UMax: return std::max(a, in_[1].uint(i));
    case GLSLstd450UClamp: return std::min(std::max(a, in_[1].uint(i)), in_[2].uint(i));
    case GLSLstd450SMin: return std::min(sa, in_[1].sint(i));
    case GLSLstd450SMax: return std::max(sa, in_[1].sint(i));
    case GLSLstd450SClamp: return std::min(std::max(sa, in_[1].sint(i)), in_[2].sint(i));
    case GLSLstd450FindILsb: return a == 0 ? -1 : std::countr_zero(a);
    case GLSLstd450FindUMsb: return highest_bit(a);
    case GLSLstd450FindSMsb: return highest_bit(sa < 0 ? ~sa : sa);
    default: return std::nullopt;
  }
}

void Calculator::split() {
  const uint32_t number = code_->extended;
  const uint32_t count = in_[0].size;
  const bool to_pointer = number == GLSLstd450Modf || number == GLSLstd450Frexp;
  const Type& second = to_pointer                        ? module_.pointee((*code_)[1])
                       : code_->type->members.size() > 1 ? *code_->type->members[1].type
                                                         : module_.no_type;
  for (uint32_t i = 0; i < count; ++i) {
    const double x = in_[0].real(i);
    uint64_t rest = 0;
    if (number == GLSLstd450Modf || number == GLSLstd450ModfStruct) {
      double integral = 0;
      set(i, real(std::modf(x, &integral)));
      rest = real(integral);
    } else {
      int exponent = 0;
      set(i, real(std::frexp(x, &exponent)));
      rest = static_cast<uint64_t>(exponent) & low_bits(second.bits);
    }
    if (to_pointer) {
      second_.push_back({.bits = rest});
    } else {
      set(count + i, rest);
    }
  }
}

void Calculator::invert() {
  const uint32_t size = std::min(in_[0].type->count, 4U);
  Matrix matrix{};
  for (uint32_t c = 0; c < size; ++c)
    for (uint32_t r = 0; r < size; ++r) matrix[c * 4 + r] = in_[0].real(c * size + r);
  const double whole_determinant = round(determinant(matrix, size), 8);
  if (code_->extended == GLSLstd450Determinant) return set(0, from_real(whole_determinant, bits_));
  for (uint32_t c = 0; c < size; ++c) {
    for (uint32_t r = 0; r < size; ++r) {
      const double cofactor = ((c + r) % 2 == 0 ? 1 : -1) * determinant(without(matrix, size, r, c), size - 1);
      set(c * size + r, real(cofactor / whole_determinant, 8));
    }
  }
}

void Calculator::pack(uint32_t count, uint32_t bits, bool is_signed) {
  const auto scale = static_cast<double>(low_bits(is_signed ? bits - 1 : bits));
  uint64_t packed = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const double scaled = rounded(clamped(in_[0].real(i), is_signed ? -1 : 0, 1) * scale, 32);
    packed |= (static_cast<uint64_t>(to_integer(std::nearbyint(scaled))) & low_bits(bits)) << (i * bits);
  }
  set(0, packed);
}

void Calculator::unpack(uint32_t bits, bool is_signed) {
  const auto scale = static_cast<double>(low_bits(is_signed ? bits - 1 : bits));
  for (uint32_t i = 0; i < 32 / bits; ++i) {
    const uint64_t field = in_[0].uint() >> (i * bits) & low_bits(bits);
    const double value = is_signed ? static_cast<double>(sign_extended(field, bits)) : static_cast<double>(field);
    set(i, real(std::fmax(value / scale, -1)));
  }
}

bool Calculator::extended_whole() {
  const Operand& a = in_[0];
  const Operand& b = in_[1];
  switch (code_->extended) {
    case GLSLstd450Length: set(0, real(a.size == 1 ? std::fabs(a.real()) : std::sqrt(dot(a, a)), 3)); break;
    case GLSLstd450Distance: {
      double sum = 0;
      for (uint32_t i = 0; i < a.size; ++i) sum = round(sum + round(std::pow(round(a.real(i) - b.real(i)), 2)));
      set(0, real(std::sqrt(sum), 3));
      break;
    }
    case GLSLstd450Normalize: {
      const double length = std::sqrt(dot(a, a));
      for (uint32_t i = 0; i < a.size; ++i) set(i, real(a.real(i) / length, 3));
      break;
    }
    case GLSLstd450Cross:
      for (uint32_t i = 0; i < 3; ++i) {
        const uint32_t j = (i + 1) % 3;
        const uint32_t k = (i + 2) % 3;
        set(i, real(round(a.real(j) * b.real(k)) - round(a.real(k) * b.real(j))));
      }
      break;
    case GLSLstd450FaceForward: {
      const double sign = dot(in_[2], b) < 0 ? 1 : -1;
      for (uint32_t i = 0; i < a.size; ++i) set(i, real(sign * a.real(i)));
      break;
    }
    case GLSLstd450Reflect: {
      const double twice = 2 * dot(b, a);
      for (uint32_t i = 0; i < a.size; ++i) set(i, real(a.real(i) - round(twice * b.real(i))));
      break;
    }
    case GLSLstd450Refract: {
      const double eta = in_[2].real();
      const double cosine = dot(b, a);
      const double k = round(1 - round(eta * eta * round(1 - cosine * cosine)));
      const double along = round(eta * cosine + std::sqrt(k), 3);
      for (uint32_t i = 0; i < a.size; ++i) set(i, real(k < 0 ? 0 : round(eta * a.real(i)) - round(along * b.real(i))));
      break;
    }
    case GLSLstd450Determinant:
    case GLSLstd450MatrixInverse: invert(); break;
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct:
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct: split(); break;
    case GLSLstd450PackSnorm4x8: pack(4, 8, true); break;
    case GLSLstd450PackUnorm4x8: pack(4, 8, false); break;
    case GLSLstd450PackSnorm2x16: pack(2, 16, true); break;
    case GLSLstd450PackUnorm2x16: pack(2, 16, false); break;
    case GLSLstd450PackHalf2x16: set(0, from_real(a.real(0), 16) | from_real(a.real(1), 16) << 16); break;
    case GLSLstd450PackDouble2x32: set(0, a.uint(0) | a.uint(1) << 32); break;
    case GLSLstd450UnpackSnorm4x8: unpack(8, true); break;
    case GLSLstd450UnpackUnorm4x8: unpack(8, false); break;
    case GLSLstd450UnpackSnorm2x16: unpack(16, true); break;
    case GLSLstd450UnpackUnorm2x16: unpack(16, false); break;
    case GLSLstd450UnpackHalf2x16:
      for (uint32_t i = 0; i < 2; ++i) set(i, from_real(to_real(a.uint() >> (16 * i), 16), bits_));
      break;
    case GLSLstd450UnpackDouble2x32:
      for (uint32_t i = 0; i < 2; ++i) set(i, a.uint() >> (32 * i) & low_bits(32));
      break;
    default: return false;
  }
  return true;
}

}  // namespace gpuwhy::interpreter
