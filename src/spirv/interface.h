#pragma once

// What one entry point uses. A variable counts if any function that the entry point can call names it, whether or not
// that code runs, which is how Vulkan defines static use.

#include <set>

#include "spirv/module.h"
#include "spirv/shader.h"

namespace gpuwhy::spirv {

struct Access {
  bool reads = false;
  bool writes = false;

  void add(Access other) {
    reads |= other.reads;
    writes |= other.writes;
  }
  [[nodiscard]] bool any() const { return reads || writes; }
  bool operator==(const Access&) const = default;
};

struct UsedBinding {
  Binding declared;  // with a count that specialisation gave
  Id block = 0;      // the type of one element
  Access access;     // as declared, where the code hands the variable on
  // The elements that constants choose. If the index is ever computed, any may be used.
  std::set<uint32_t> elements;
  bool computes_index = false;
};

struct PushBlock {
  std::string name;
  Id block = 0;
};

struct Interface {
  std::vector<UsedBinding> bindings;  // by set and binding; several may share those
  std::optional<PushBlock> push_constants;
  std::vector<Varying> inputs;
  Access through_addresses;
  bool traces_rays = false;
};

Interface interface_of(const Shader& shader);

}  // namespace gpuwhy::spirv
