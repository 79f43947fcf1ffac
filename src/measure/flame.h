#pragma once

// A frame's time as a tree: pass, pipeline, stage, statement.

#include "measure/schedule.h"

namespace gpuwhy::measure {

struct Flame {
  std::string name;
  std::string_view level;        // frame, pass, pipeline, stage, statement or other
  double ms = 0;                 // with its children's
  std::optional<EventId> event;  // the slowest draw or dispatch in it
  std::vector<Flame> children;
};

// Statements are measured for the `shaders` costliest stages, each on its slowest draw.
Result<Flame> measure_flame(replay::Replayer& replayer, const Schedule& schedule, uint32_t repeats, size_t shaders);

// One line for each stack, with its own time in microseconds.
std::string folded_stacks(const Flame& root);
std::string flame_svg(const Flame& root, std::string_view title);

}  // namespace gpuwhy::measure
