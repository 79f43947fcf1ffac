#pragma once

// The shape of the event tree, small enough to keep in memory for millions of events.

#include "capture/capture.h"

namespace gpuwhy::capture {

struct Outline {
  struct Entry {
    EventId id{};
    EventId parent{-1};
    uint32_t name = 0;  // an index into `names`
    Kind kind = Kind::other;
  };

  std::vector<Entry> entries;  // by id
  std::vector<std::string> names;
};

Result<Outline> outline_of(const Capture& capture);

}  // namespace gpuwhy::capture
