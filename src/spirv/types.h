#pragma once

#include "spirv/annotations.h"

namespace gpuwhy::spirv {

// A type with its array dimensions taken off.
struct Unwrapped {
  Id element = 0;
  std::vector<std::optional<uint32_t>> lengths;  // outermost first; nothing for one that is not a literal
};

Unwrapped unwrap_arrays(const Binary& binary, Id type);

// As GLSL spells it; "?" for a type that cannot be an input or output.
std::string type_name(const Binary& binary, const Annotations& annotations, Id type);

}  // namespace gpuwhy::spirv
