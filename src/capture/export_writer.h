#pragma once

// Writes a capture of what a reader has made of another tool's export.

#include <deque>

#include "capture/exported.h"

namespace gpuwhy::capture {

struct ExportedEvent : EventFacts {
  Kind kind = Kind::other;
  uint32_t name = 0;  // both are indices of strings
  uint32_t path = 0;
  int32_t last = -1;  // the index of the last event that it holds
  uint32_t details_size = 0;
  uint64_t details_begin = 0;
};

struct ExportContents {
  std::string format;
  Json summary = Json::object();
  std::deque<std::string> strings{""};
  std::vector<ExportedEvent> events;  // in the order of their ids
  WireWriter details;
  std::vector<Counter> counters;
  std::vector<std::pair<Pass, PassFacts>> passes;
  std::vector<std::pair<Frame, FrameFacts>> frames;

  [[nodiscard]] ByteView details_of(const ExportedEvent& event) const {
    return details.bytes().subspan(event.details_begin, event.details_size);
  }
};

// `shown` is the name for errors. Passes and frames are numbered here.
Result<void> write_export(const Path& path, const Path& shown, const ExportContents& contents);

}  // namespace gpuwhy::capture
