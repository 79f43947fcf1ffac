#pragma once

// Compares a replay with what the program produced: each frame's picture pixel by pixel, and all else that the frames
// wrote by its hashes.
//
// A mismatch alone proves nothing, so it is examined with two more runs. What differs between two equal runs is
// unstable. What changes when never-defined memory is filled with another pattern, or was discarded by the program, is
// undefined. Only the rest is different.

#include "replay/replayer.h"

namespace gpuwhy::replay {

struct Mismatch {
  capture::ObjectId resource{};
  std::optional<capture::Frame> frame;  // if it is that frame's picture, whose parts are pixels and not blocks of 4 KiB
  uint64_t different = 0;
  uint64_t unstable = 0;
  uint64_t undefined = 0;
  std::optional<std::array<uint32_t, 2>> first_pixel;
};

struct Verification {
  uint64_t compared = 0;  // pictures and resources
  uint64_t pixels = 0;
  std::vector<Mismatch> mismatches;

  [[nodiscard]] bool verified() const;
};

// Runs the capture from its start.
Result<Verification> verify(Replayer& replayer);

}  // namespace gpuwhy::replay
