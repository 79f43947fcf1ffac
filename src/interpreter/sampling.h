#pragma once

// Vulkan's chapter on image operations: which texels a sample takes, and what it makes of them.

#include "interpreter/interpreter.h"
#include "interpreter/numbers.h"

namespace gpuwhy::interpreter {

using Vector = std::array<double, 3>;
using Offset = std::array<int64_t, 3>;

struct Sampling {
  uint32_t dimensions = 2;  // of the coordinate, so 3 for a cube
  bool cube = false;
  Vector coordinate{};
  double layer = 0;
  std::optional<double> lod;  // or else it follows from the derivatives
  Vector dx{};
  Vector dy{};
  double bias = 0;
  std::optional<double> min_lod;
  std::optional<double> reference;
  Offset offset{};
  std::optional<uint32_t> gather;  // the component
  std::optional<std::array<Offset, 4>> gather_offsets;
};

struct Footprint {
  struct Part {
    Tap tap;
    uint32_t slot = 0;  // which of a gather's results it is for
  };
  std::vector<Part> parts;
  double raw_lod = 0;  // with the bias, and not yet clamped
  double lod = 0;
  double level = 0;  // as textureQueryLod gives it
};

// Whether the level of detail can change the result.
bool lod_matters(const ImageView& view, const Sampler& sampler);
std::array<uint32_t, 3> extent_at(const ImageView& view, uint64_t level);
Texel swizzled(const ImageView& view, const Texel& texel);

// The caller fills in the value of each tap that is not the border's.
Footprint find_footprint(const ImageView& view, const Sampler& sampler, const Sampling& sampling, Variation variation);
Texel filter(const ImageView& view, const Sampler& sampler, const Sampling& sampling, const Footprint& footprint,
             Variation variation);

}  // namespace gpuwhy::interpreter
