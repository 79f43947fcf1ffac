#pragma once

// The events that one pixel depends on.
//
// The walk goes back from the pixel, with the texels and buffers that are still in demand. An event is kept if it
// writes any of those, and what it read to do so is then in demand too. A texel that it replaces no longer is.

#include "trim/selection.h"

namespace gpuwhy::trim {

enum class Precision : uint8_t {
  texels,     // a draw counts where its fragments pass, and needs the texels that they read
  resources,  // a draw counts wherever it covers, and needs all of each image that it reads
};

struct Dependencies {
  struct Reason {
    enum class Kind : uint8_t { draws, depth, stencil, clears, resolves, copies, writes };

    Kind kind{};
    ObjectId resource{};
    EventId reader{};  // 0 for the pixel itself
  };
  // All of an image is taken to be read, as the texels could not be told.
  struct Widening {
    EventId event{};
    ObjectId image{};
    std::string why;
  };

  std::map<EventId, Reason> events;
  std::vector<Widening> widenings;  // the first for each image
};

// Of the spot just after `last`, back to `first`. Leaves the replay anywhere. If that is still sound after an error,
// the error says what cannot be followed.
Result<Dependencies> dependencies_of(replay::Replayer& replayer, const replay::PictureRequest& spot, EventId first,
                                     EventId last, Precision precision);

}  // namespace gpuwhy::trim
