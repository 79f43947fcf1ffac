#pragma once

// The instructions whose result follows from their operands alone.

#include "interpreter/provenance.h"

namespace gpuwhy::interpreter {

class Calculator {
 public:
  Calculator(const Module& module, Provenance& provenance, Variation variation)
      : module_(module), provenance_(provenance), variation_(variation) {}

  // False if it is not such an instruction. `cells` are the lane's, or null for a specialisation constant.
  bool run(const Code& code, uint32_t lane, const Cell* cells, std::span<Cell> result);
  // What Modf or Frexp is to store through its pointer.
  [[nodiscard]] std::span<const Cell> second_result() const { return second_; }

  // Notes where `result` began, if it is a NaN or an infinity that was computed from `operands`. With a component, only
  // that one of each operand went into it.
  void trace_origin(const Code& code, uint32_t lane, Cell& result, uint32_t bits, std::span<const Operand> operands,
                    std::optional<uint32_t> component);

 private:
  // composites.cpp
  bool rearrange(const Cell* cells);
  void bitcast(const Operand& from);

  // arithmetic.cpp
  std::optional<uint64_t> integer_component(uint32_t i);
  std::optional<uint64_t> real_component(uint32_t i);
  bool whole();
  void multiply(uint32_t rows, uint32_t inner, uint32_t columns);
  void integer_dot();
  uint64_t bit_field(uint32_t i);
  uint64_t real_to_integer(double value, bool is_signed);

  // extended.cpp
  std::optional<uint64_t> extended_component(uint32_t i);
  bool extended_whole();
  void split();
  void invert();
  void pack(uint32_t count, uint32_t bits, bool is_signed);
  void unpack(uint32_t bits, bool is_signed);

  // Rounds to the result's type. A device may err by `ulps` units in the last place, plus `absolute`.
  [[nodiscard]] double round(double exact, double ulps = 0, double absolute = 0) const;
  [[nodiscard]] uint64_t real(double exact, double ulps = 0, double absolute = 0) const {
    return from_real(round(exact, ulps, absolute), bits_);
  }
  [[nodiscard]] double dot(const Operand& a, const Operand& b) const;
  void set(uint32_t i, uint64_t bits) {
    if (i < out_.size()) out_[i].bits = bits;
  }
  // The value that devices commonly give, where Vulkan promises none.
  uint64_t unspecified(const char* text, uint64_t bits) {
    unspecified_ = text;
    return bits;
  }
  void finish(uint32_t i, std::optional<uint32_t> component);

  const Module& module_;
  Provenance& provenance_;
  Variation variation_;

  const Code* code_ = nullptr;
  uint32_t lane_ = 0;
  uint32_t bits_ = 32;
  std::array<Operand, 4> in_;
  size_t operands_ = 0;
  std::span<Cell> out_;
  std::vector<Cell> second_;
  const char* unspecified_ = nullptr;
};

}  // namespace gpuwhy::interpreter
