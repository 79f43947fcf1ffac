#pragma once

// What limits a pass, found by playing it with one kind of work taken away at a time.

#include "measure/counters.h"
#include "measure/overdraw.h"
#include "measure/stopwatch.h"

namespace gpuwhy::measure {

struct Trial {
  std::string_view name;
  Spread time;
};

// They add up to the pass's time. Other work on the machine only ever adds time, so each trial counts at its best.
struct Parts {
  double targets = 0;   // clears, loads, stores and resolves
  double geometry = 0;  // all that is done for primitives that reach no pixel
  double fill = 0;      // rasterising, testing, blending and writing
  double shading = 0;   // what the fragment shaders add to trivial ones
};

struct Bottleneck {
  std::string_view verdict;
  bool confirmed = false;
  std::string why;
  std::string fix;
  Spread time;
  std::vector<Trial> trials;
  std::optional<Parts> parts;
  std::optional<Overdraw> overdraw;  // without its maps
  double primitives = capture::not_measured;
  double target_bytes = 0;
};

class BottleneckFinder {
 public:
  BottleneckFinder(replay::Replayer& replayer, const Schedule& schedule, uint32_t repeats)
      : replayer_(replayer), schedule_(schedule), repeats_(repeats), experiment_(replayer), overdraw_(replayer) {}

  Result<Bottleneck> examine(const capture::Pass& pass);

 private:
  Result<void> run_trials(const capture::Pass& pass, Bottleneck& found);
  Result<void> count(const capture::Pass& pass, Bottleneck& found);

  replay::Replayer& replayer_;
  const Schedule& schedule_;
  uint32_t repeats_;
  Experiment experiment_;
  OverdrawMeter overdraw_;
  std::optional<Counters> counters_;
};

}  // namespace gpuwhy::measure
