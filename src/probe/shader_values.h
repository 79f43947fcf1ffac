#pragma once

// What a shader was given, or gave, on the device.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gpuwhy::probe {

// One scalar of an input or an output. It has either a location or a built-in.
struct ShaderScalar {
  enum class Number : uint8_t { boolean, sint, uint, real };

  std::string name;  // of its variable or block member; empty in a stripped shader
  std::optional<uint32_t> location;
  uint32_t component = 0;            // 0 to 3, in 32-bit slots: a 64-bit scalar is at 0 or 2
  uint32_t index = 0;                // 1 for the second source of blending
  std::optional<uint32_t> vertex;    // for a fragment input that is read per vertex
  std::optional<uint32_t> built_in;  // numbered as SPIR-V's BuiltIn
  uint32_t element = 0;              // among the scalars of that built-in
  Number number = Number::real;
  uint32_t bits = 32;
  uint64_t raw = 0;  // a 16-bit float is a half; a boolean is 0 or 1
  double value = 0;
};
using ShaderValues = std::vector<ShaderScalar>;

// Null if the shader has no such scalar.
const ShaderScalar* at_location(const ShaderValues& values, uint32_t location, uint32_t component, uint32_t index = 0);
const ShaderScalar* at_built_in(const ShaderValues& values, uint32_t built_in, uint32_t element = 0);

}  // namespace gpuwhy::probe
