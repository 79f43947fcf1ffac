#pragma once

// All that differs between the inputs of two events.

#include "compare/differences.h"

namespace gpuwhy::compare {

// As commands take it.
inline std::string pixel_text(const Json& pixel) {
  return json_text(pixel[0]) + "," + json_text(pixel[1]);
}

struct CauseQuestion {
  Both<EventId> events;  // the files' own
  bool same_run = false;
  bool replays = true;
  Json pixel;  // where their outputs differ; null if that is not known
};

struct Causes {
  std::vector<Json> list;
  uint64_t total = 0;
  std::vector<std::string> missing;  // what could not be compared
};

Result<Causes> find_causes(Sides sides, const CauseQuestion& question);

// With enough of each array to compare.
Result<Json> state_of(Side& side, EventId event, bool replays = true);

}  // namespace gpuwhy::compare
