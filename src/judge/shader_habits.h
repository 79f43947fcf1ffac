#pragma once

// Costly habits of a fragment shader, read from its code. A driver's compiler may undo either, so both are guesses.

#include "spirv/shader.h"

namespace gpuwhy::judge {

struct SourcePlace {
  std::string file;
  uint32_t line = 0;  // 0 if the module has no lines
};

struct ShaderHabits {
  // The costliest read of an image in a loop.
  struct Sampling {
    SourcePlace place;
    std::optional<double> times;  // for each fragment; nothing if the code does not fix it
  };
  // Arithmetic on nothing but uniforms, push constants and constants.
  struct UniformWork {
    SourcePlace place;      // of its costliest step
    double operations = 0;  // scalar ones, for each fragment
  };

  std::optional<Sampling> sampling;
  UniformWork uniform_work;
};

ShaderHabits habits_of(const spirv::Shader& shader);

}  // namespace gpuwhy::judge
