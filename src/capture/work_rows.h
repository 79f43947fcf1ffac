#pragma once

// A quick reading of all the events that do something, for code that looks at each of half a million.

#include "capture/capture.h"

namespace gpuwhy::capture {

// Its views last only for the visit.
struct WorkRow {
  EventId id;
  Kind kind;
  std::string_view name;
  std::string_view path;
  std::optional<EventId> parent;
  std::optional<int64_t> program;
  ByteView short_payload;  // empty where it is long
};

// In order, and without state, barriers and submits.
Result<void> each_work_row(const Capture& capture, const std::function<void(const WorkRow&)>& visit);

}  // namespace gpuwhy::capture
