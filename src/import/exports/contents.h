#pragma once

// What the readers of all exports do alike.

#include "capture/export_writer.h"

namespace gpuwhy::import {

inline constexpr size_t most_export_rows = 20'000'000;
// Sums of such times stay finite.
inline constexpr double longest_time_ns = 1e18;

// Stores each name once.
class Names {
 public:
  explicit Names(capture::ExportContents& contents) : strings_(contents.strings) {}

  uint32_t index_of(std::string_view name);

 private:
  std::deque<std::string>& strings_;
  std::unordered_map<std::string_view, uint32_t> indices_;
};

// Writes the details of one event after another.
class DetailsWriter {
 public:
  DetailsWriter(capture::ExportContents& contents, std::string_view arguments);

  // In the order of the counters.
  void add(uint32_t index, double value) {
    begin();
    capture::write_reading(contents_.details, index - std::exchange(next_counter_, index + 1), value);
    capture::Counter& counter = contents_.counters[index];
    const bool first = counter.events++ == 0;
    counter.least = first ? value : std::min(counter.least, value);
    counter.most = first ? value : std::max(counter.most, value);
  }
  void finish(capture::ExportedEvent& event) const;

 private:
  void begin() {
    if (contents_.details.size() == start_) contents_.details.number(0);
  }

  capture::ExportContents& contents_;
  size_t start_;
  uint32_t next_counter_ = 0;
};

// Of two times, either of which may not have been measured.
inline double sum_of(double first, double second) {
  return std::isnan(first) ? second : std::isnan(second) ? first : first + second;
}

inline Json milliseconds(double nanoseconds) {
  return std::isnan(nanoseconds) ? Json() : Json(nanoseconds / 1e6);
}

// Gives each event its path and the last event that it holds, once parents and kinds are known.
Result<void> link_events(capture::ExportContents& contents, std::string_view shown);
// The path of a marker with its own name.
std::string full_path(const capture::ExportContents& contents, const capture::ExportedEvent& event);

// How `profile` makes one frame's time of several.
enum class FrameRule : uint8_t {
  mean,     // each is a whole frame with its own events
  repeats,  // each measures the same passes again
  parts,    // together they hold one frame's work
};

struct Description {
  Json api;
  Json program;
  Json device;
  std::string timed_by;  // empty if nothing was timed
  std::string untimed;   // then the cause and the next step
  FrameRule frame_rule = FrameRule::mean;
  std::vector<std::string> lacks;
  std::vector<std::string> notes;  // on how to read the times
};

// Fills in the summary.
void describe(capture::ExportContents& contents, const Description& description);

}  // namespace gpuwhy::import
