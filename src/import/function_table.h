#pragma once

#include <vector>

#include "base/file.h"

namespace gpuwhy::import {

// The functions that an ELF file's symbol tables name. A file that cannot be read names none.
class FunctionTable {
 public:
  explicit FunctionTable(const Path& path);

  // Demangled. Empty unless a function holds the address: in a stripped file, the nearest name is another function's.
  [[nodiscard]] std::string name_at(uint64_t address) const;

 private:
  struct Function {
    uint64_t begin;
    uint64_t size;
    std::string name;
  };

  std::vector<Function> functions_;  // sorted
};

}  // namespace gpuwhy::import
