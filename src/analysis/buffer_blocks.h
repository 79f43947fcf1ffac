#pragma once

// A buffer's contents by the types of the shaders that bind it.

#include <functional>

#include "base/range_set.h"
#include "capture/capture.h"

namespace gpuwhy::analysis {

struct BlockQuestion {
  capture::ObjectId buffer{};
  capture::EventId event{};
  // Of a block's last member, if that is an array with no fixed length.
  uint64_t first_element = 0;
  uint64_t elements = 0;
  std::function<Result<Bytes>(ByteRange range)> read;
};

// The types are those of the draw or dispatch at the event if it binds the buffer, else of the last before it that
// does, else of the first after it. Gives `typed_by` and `blocks`, which are null and empty if none does.
Result<Json> buffer_blocks(const capture::Capture& capture, const BlockQuestion& question);

}  // namespace gpuwhy::analysis
