#pragma once

// Which values may decide others, judged without regard to the order in which code runs. It errs towards too many.

#include <unordered_set>

#include "spirv/binary.h"

namespace gpuwhy::spirv {

class Slices {
 public:
  explicit Slices(const Binary& binary);

  // All that an index, an address, a check of bounds or the end of a loop may depend on.
  [[nodiscard]] std::unordered_set<Id> guarding() const { return behind(guards_); }
  // All that any branch may depend on.
  [[nodiscard]] std::unordered_set<Id> steering() const { return behind(conditions_); }

 private:
  void follow(const Instruction& instruction, Id function);
  void guard_loop(size_t merge);
  void guard_checks();
  [[nodiscard]] bool holds_booleans(Id id) const;
  [[nodiscard]] Id variable_of(Id pointer) const;
  [[nodiscard]] std::unordered_set<Id> behind(std::vector<Id> pending) const;

  const Binary& binary_;
  std::unordered_map<Id, std::vector<Id>> sources_;
  std::unordered_map<Id, std::vector<Id>> parameters_;  // by function
  std::vector<Id> guards_;
  std::vector<Id> conditions_;
};

}  // namespace gpuwhy::spirv
