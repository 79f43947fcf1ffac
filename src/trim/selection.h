#pragma once

#include <set>

#include "replay/read.h"

namespace gpuwhy::trim {

using capture::EventId;
using vulkan::ObjectId;

// What a trimmed capture is to hold.
struct Selection {
  [[nodiscard]] bool spans(EventId event) const { return first <= event && event <= last; }
  [[nodiscard]] bool keeps(EventId event) const { return spans(event) && (!chosen || chosen->contains(event)); }
  // Whether it keeps any event from `from` to `to`.
  [[nodiscard]] bool meets(EventId from, EventId to) const {
    if (!chosen) return from <= last && first <= to;
    const auto next = chosen->lower_bound(from);
    return next != chosen->end() && *next <= to;
  }

  EventId first{};
  EventId last{};
  // Only this work of the range. The program's barriers then give way to ones of our own.
  std::optional<std::set<EventId>> chosen;
  // What is looked at in the end, where that is not the last target.
  std::optional<replay::PictureRequest> spot;
  // Each resource that is named keeps all that it held, whether or not that seems to be read.
  bool whole_contents = false;
};

}  // namespace gpuwhy::trim
