#pragma once

#include "import/webgpu/document.h"

namespace gpuwhy::import::wgpuc {

struct EventTotals {
  Json counts;
  std::optional<double> gpu_ms;  // the sum of the passes' times, where any has one
  int64_t cut_payloads = 0;
};

// Writes the events with their markers, passes and frames. Each run of a bundle gives events of its own.
Result<EventTotals> write_events(Document& document, capture::Writer& writer);

// How many payloads in a value were cut short or left out.
int64_t cuts_in(const Json& value);

}  // namespace gpuwhy::import::wgpuc
