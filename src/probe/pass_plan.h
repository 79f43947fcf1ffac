#pragma once

// What one pass does to its attachments, from one reading of its events. It needs no device.

#include "probe/draw_setup.h"

namespace gpuwhy::probe {

struct PlannedDraw {
  capture::EventId event{};
  std::shared_ptr<const DrawSetup> setup;  // never null
  uint32_t run = 0;                        // the same for draws with no shader bound or state set between them
};

// A write to an attachment that is no draw.
struct PassWrite {
  enum class Kind : uint8_t { clear, dont_care, resolve };

  capture::EventId event{};
  Kind kind{};
  DrawTarget target;
  PassShape shape;  // as far as it is written
  std::optional<DrawTarget> source;
  bool conditional = false;
};

// Both lists are in the order of the events.
struct PassPlan {
  // `first` and `last` begin and end the pass. Draws with no shader bound are left out.
  static Result<PassPlan> read(analysis::Catalog& catalog, capture::EventId first, capture::EventId last);

  std::vector<PlannedDraw> draws;
  std::vector<PassWrite> writes;
};

}  // namespace gpuwhy::probe
