#pragma once

// Times stretches of a replay with the GPU's own clock.

#include "measure/schedule.h"

namespace gpuwhy::measure {

// Several measurements of one thing, in milliseconds.
struct Spread {
  static Spread of(std::vector<double> samples);

  double median = 0;
  double least = 0;
  double most = 0;
  uint32_t samples = 0;
};

// What one run took.
class Lap {
 public:
  // Of the items in a half-open range of places in the schedule.
  [[nodiscard]] double ms(std::pair<size_t, size_t> places) const;

 private:
  friend class Stopwatch;

  size_t first_place_ = 0;
  std::vector<double> elapsed_;  // before each item, and after the last
};

class Stopwatch {
 public:
  enum class Grain : uint8_t {
    passes,  // nothing is written inside a render pass, whose time counts for its last item
    items,
  };

  Stopwatch(replay::Replayer& replayer, const Schedule& schedule) : replayer_(replayer), schedule_(schedule) {}

  // One run to warm up, which is dropped, and then that many. `change` may record something else for a command.
  Result<std::vector<Lap>> laps(EventId first, EventId last, Grain grain, uint32_t repeats,
                                const replay::Replayer::CommandHook& change = nullptr);
  // The same, for their whole time.
  Result<Spread> time(EventId first, EventId last, uint32_t repeats,
                      const replay::Replayer::CommandHook& change = nullptr);

 private:
  replay::Replayer& replayer_;
  const Schedule& schedule_;
};

Spread spread_of(std::span<const Lap> laps, std::pair<size_t, size_t> places);

}  // namespace gpuwhy::measure
