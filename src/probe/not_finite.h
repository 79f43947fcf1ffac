#pragma once

// Finds the first event that writes a NaN or an infinity.
//
// Two searches are joined. Fragment shaders are run again to report such outputs, which finds those that a later draw
// covers or that an 8-bit target turns into 0. And each image and buffer of floats is read after it is written, which
// finds stores, clears, copies and overflows. What a frame finds left from the one before counts only if it is written
// again.

#include "probe/writers.h"

namespace gpuwhy::probe {

struct Sought {
  bool nans = true;
  bool infinities = true;
  capture::EventId after{0};

  [[nodiscard]] bool fits(double number) const {
    return (nans && std::isnan(number)) || (infinities && std::isinf(number));
  }
};

struct NotFiniteWrite {
  Write write;
  std::vector<double> value;  // a fragment's output, or else what was stored
};

struct NotFiniteSearch {
  std::optional<NotFiniteWrite> first;
  std::vector<Site> left_over;     // one for each resource that held some which nothing was seen to write
  std::vector<std::string> notes;  // what could not be searched
};

// Leaves the replay anywhere.
Result<NotFiniteSearch> find_not_finite(replay::Replayer& replayer, const Sought& sought);

}  // namespace gpuwhy::probe
