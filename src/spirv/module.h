#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// Both functions take any bytes, at any alignment. Names and texts are the module's own bytes: they are empty where it
// was stripped, and need not be valid UTF-8.
namespace gpuwhy::spirv {

// An input or output with a location, so never a built-in.
struct Varying {
  uint32_t location = 0;
  std::string name;
  std::string type;  // as GLSL spells it, such as "vec3" or "mat4[2]"

  bool operator==(const Varying&) const = default;
};

struct EntryPoint {
  std::string name;
  // vertex, tess_control, tess_evaluation, geometry, fragment, compute, task, mesh, raygen, intersection, any_hit,
  // closest_hit, miss, callable, kernel or unknown
  std::string stage;
  std::optional<std::array<uint32_t, 3>> workgroup_size;  // nothing if specialisation can change it
  std::vector<Varying> inputs;                            // by location
  std::vector<Varying> outputs;
};

struct Source {
  std::string file;
  std::string text;  // empty if the module only names the file

  bool operator==(const Source&) const = default;
};

struct Binding {
  uint32_t set = 0;
  uint32_t binding = 0;
  std::string name;  // of the variable, or else of its block
  // uniform buffer, storage buffer, sampler, sampled image, combined image sampler, storage image, uniform texel
  // buffer, storage texel buffer, input attachment, acceleration structure or unknown
  std::string kind;
  std::optional<uint32_t> count = 1;  // nothing for an array that is unsized, or sized by specialisation
  bool writable = false;              // as declared, whether or not the code writes to it

  bool operator==(const Binding&) const = default;
};

struct Reflection {
  std::vector<EntryPoint> entry_points;
  std::string language;  // such as "GLSL"; empty if the module does not say
  std::vector<Source> sources;
  std::vector<Binding> bindings;              // all that are declared, by set and binding
  std::optional<std::string> push_constants;  // the block's name
};

// Indented, with ids named after what they stand for.
Result<std::string> disassemble(ByteView spirv);

// Fails for a module that is cut short or has no entry point. It does not validate, and skips unknown instructions.
Result<Reflection> reflect(ByteView spirv);

}  // namespace gpuwhy::spirv
