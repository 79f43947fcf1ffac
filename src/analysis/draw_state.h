#pragma once

// All that decides what one draw or dispatch does.

#include "base/range_set.h"
#include "capture/capture.h"

namespace gpuwhy::analysis {

struct StateQuestion {
  capture::EventId event{};
  std::optional<std::pair<uint32_t, uint32_t>> binding;  // only this set and binding
  uint32_t first_slot = 0;                               // of each array of descriptors
  uint32_t slots = 0;
  uint64_t elements = 0;  // of each array in a block
  // Gives bytes of a buffer as they are just before the event. Empty if no values are wanted.
  std::function<Result<Bytes>(capture::ObjectId buffer, ByteRange range)> read_buffer;
};

// It reads the commands since the last state mark, and the updates of the sets that are bound, so it takes no longer
// late in a frame than early. If a buffer cannot be read, the answer's `missing` says why.
Result<Json> draw_state(const capture::Capture& capture, const StateQuestion& question);

}  // namespace gpuwhy::analysis
