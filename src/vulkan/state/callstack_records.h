#pragma once

// What the layer tells the importer of where commands were recorded. Captures store none of it in this form.

#include "vulkan/state/records.h"

namespace gpuwhy::vulkan::record {

// The program's executable and libraries, including those that it has unloaded. A later list only adds to an earlier.
struct Modules {
  static constexpr Type type = Type::modules;
  struct Module {
    std::string path;
    uint64_t modified = 0;  // the file's time when we first saw it; 0 if it was gone
    GPUWHY_FIELDS(path, modified)
  };
  std::vector<Module> modules;
  GPUWHY_FIELDS(modules)
};

// Callstacks::stacks is a run of these: the offset of a command in its Recording, then its stack as sized bytes. A
// stack is a run of StackFrame, innermost first.
struct StackFrame {
  uint64_t module = 0;   // its place in Modules, from 1; 0 for code that is in no file
  uint64_t address = 0;  // inside the calling instruction, as the module's own symbols count
  GPUWHY_FIELDS(module, address)
  auto operator<=>(const StackFrame&) const = default;
};

}  // namespace gpuwhy::vulkan::record
