#pragma once

// What each statement of one draw's or dispatch's shader costs, measured by taking it out.

#include "measure/stopwatch.h"

namespace gpuwhy::measure {

struct StatementCost {
  std::string file;
  uint32_t line = 0;  // 0 in code with no lines
  std::string function;
  std::string text;                // the source line, or the instructions' numbers
  std::optional<double> saved_ms;  // nothing if it cannot be taken out
  bool is_partial = false;
  bool steers = false;
  bool samples = false;
};

struct ShaderCost {
  std::string stage;
  vulkan::ObjectId shader{};
  Spread time;          // of the work as it is; for a stage before rasterisation, when drawn into one pixel
  double noise_ms = 0;  // a saving below this means nothing
  std::vector<StatementCost> statements;  // in the order of the code
  size_t left_out = 0;
};

// With no stage, it is the compute or fragment shader, or the vertex shader of a draw that has no other.
Result<ShaderCost> shader_cost(replay::Replayer& replayer, const Schedule& schedule, EventId event,
                               const std::optional<std::string>& stage, uint32_t repeats);

}  // namespace gpuwhy::measure
