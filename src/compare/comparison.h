#pragma once

// The answers of `diff`.

#include "compare/side.h"

namespace gpuwhy::compare {

struct Options {
  std::optional<Both<int64_t>> frames;  // by their numbers
  bool replays = true;
  std::optional<bool> times;  // by default, where that is quick
  bool even_if_unrelated = false;
  Path picture;
};

// Its `same` says whether no difference that counts was found.
Result<Json> compare_captures(Sides sides, const Options& options);
Result<Json> compare_events(Sides sides, Both<EventId> events, bool same_run, bool replays);

}  // namespace gpuwhy::compare
