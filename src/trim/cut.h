#pragma once

// Which commands a trimmed capture keeps, and what they need. It takes one reading of the events and no device.
//
// Kept events stay in their order. Besides those that were selected, they are the earlier ones that these stand on: the
// submit, the beginning of the pass, and the commands whose state a kept draw or dispatch relies on.

#include "trim/needs.h"

namespace gpuwhy::trim {

struct Cut {
  static Result<Cut> of(const Source& source, const Selection& selection, const std::function<void()>& moved_on);

  [[nodiscard]] bool keeps(EventId event) const { return kept[std::to_underlying(event)]; }

  Needs needs;
  // By event, for commands and the calls of queues. Other calls of the host are kept as far as their objects are.
  std::vector<bool> kept;
  std::set<std::pair<int64_t, ObjectId>> recordings;  // batches, with their primary command buffers that remain
  // The passes that are cut short, by their first events, with the subpass in which one is taken up.
  std::map<EventId, std::optional<uint32_t>> pieces;
  std::set<ObjectId> bound_in_range;                       // to their memory
  std::map<EventId, vulkan::record::FrameEnd> frame_ends;  // by the event that each follows
};

}  // namespace gpuwhy::trim
