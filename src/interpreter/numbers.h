#pragma once

// Scalars of any width, each kept in the low bits of 64.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace gpuwhy::interpreter {

constexpr uint64_t low_bits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr int64_t sign_extended(uint64_t raw, uint64_t bits) {
  return bits == 0 || bits >= 64 ? static_cast<int64_t>(raw) : static_cast<int64_t>(raw << (64 - bits)) >> (64 - bits);
}

inline double to_real(uint64_t raw, uint32_t bits) {
  if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(raw));
  if (bits == 64) return std::bit_cast<double>(raw);
  return static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(raw)));
}

inline uint64_t from_real(double value, uint32_t bits) {
  if (bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (bits == 64) return std::bit_cast<uint64_t>(value);
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

inline double rounded(double value, uint32_t bits) {
  return to_real(from_real(value, bits), bits);
}

// The last place of 1.
inline double unit_of(uint32_t bits) {
  return bits == 16 ? 0x1p-10 : bits == 32 ? 0x1p-23 : 0x1p-52;
}

inline double least_normal(uint32_t bits) {
  return bits == 16 ? 0x1p-14 : bits == 32 ? 0x1p-126 : 0x1p-1022;
}

// Unlike std::clamp, this takes a NaN, which gives `low`, and bounds in the wrong order.
inline double clamped(double value, double low, double high) {
  return std::fmin(std::fmax(value, low), high);
}

// Towards zero, and within a range that leaves room for adding to it.
inline int64_t to_integer(double value) {
  return std::isnan(value) ? 0 : static_cast<int64_t>(clamped(value, -0x1p60, 0x1p60));
}

// The errors of one imagined device. Equal keys give equal errors, as equal operands do on a real one.
class Variation {
 public:
  explicit Variation(uint32_t seed) : seed_(seed) {}

  explicit operator bool() const { return seed_ != 0; }
  // Whether this device makes one of the choices that Vulkan leaves open.
  [[nodiscard]] bool chooses(uint32_t choice) const { return (seed_ >> choice & 1) != 0; }

  // From -1 to 1.
  [[nodiscard]] double error(uint64_t key) const {
    if (seed_ == 0) return 0;
    uint64_t mixed = key + seed_ * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return static_cast<double>(mixed >> 11) * 0x1p-52 - 1;
  }

  static constexpr uint32_t flushes_denormals = 0;
  static constexpr uint32_t other_derivatives = 0;
  static constexpr uint32_t relaxes_precision = 1;
  static constexpr uint32_t more_anisotropic_taps = 2;

 private:
  uint64_t seed_;
};

}  // namespace gpuwhy::interpreter
