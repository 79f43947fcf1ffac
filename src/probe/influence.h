#pragma once

// Ranks what an invocation read, by running it again with each input changed.
//
// An input's effect is how far the result moves when that input is black, plus a sixteenth of how far it moves when it
// is white. The second term finds the black texture behind a black pixel, and breaks the tie between two factors. A
// depth has no black, so its effect is that of there being nothing in the way. Where several inputs each saturate the
// result alone, none seems to matter, so those that seem not to are also tried with the rest of them black.

#include "probe/products.h"
#include "probe/shader_runner.h"
#include "probe/site.h"

namespace gpuwhy::probe {

struct Input {
  enum class Kind : uint8_t {
    image,
    buffer,
    target,   // what it held, for a fragment that blends
    unbound,  // a descriptor that gives no data
  };

  Kind kind = Kind::image;
  std::string name;
  interpreter::Place place;  // of the read
  Site site;                 // of the texel or the number that matters most
  std::vector<double> value;
  size_t count = 1;  // of the texels or numbers that were read
  double effect = 0;
  bool not_finite = false;
  std::string problem;
};

struct Influences {
  std::vector<Input> inputs;  // a NaN or an infinity first, then what is unbound, then by effect
  // All else that it depends on: varyings, push constants, and buffers that no shader has written.
  std::vector<interpreter::Read> givens;
  bool complete = true;  // else there were too many to try each
};

// An input matters only if its effect is this much of the result.
inline constexpr double least_share_of_result = 0.1;

// What comes of a run. Nothing if it no longer writes there.
using Measure = std::function<std::optional<image::Texel>(const interpreter::Outcome&)>;

// `outcome` must be that of the runner's last run, and `product` a part of it.
Result<Influences> rank_inputs(ShaderRunner& runner, const Subject& subject, const interpreter::Outcome& outcome,
                               const Product& product, const Measure& measure);

// By the formula above, from the three results.
double effect_of(const image::Texel& plain, const image::Texel& if_black, const image::Texel& if_white);
// The largest difference of red, green or blue.
double distance(const image::Texel& a, const image::Texel& b);
void sort_by_rank(std::vector<Input>& inputs);

}  // namespace gpuwhy::probe
