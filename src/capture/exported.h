#pragma once

// What a capture that was imported from another tool's export holds besides the model: that tool's ids, times and
// counters. A large export has millions of such values, so they are packed and not stored a row each.

#include <limits>

#include "base/wire.h"
#include "capture/capture.h"

namespace gpuwhy::capture {

inline constexpr double not_measured = std::numeric_limits<double>::quiet_NaN();
inline constexpr int64_t no_global_id = -1;

// What an event's time is spent on. Stored by number.
enum class Activity : uint8_t {
  marker,
  group,  // a call whose time is that of the calls that it holds
  pass,   // of which nothing finer is known
  draw,
  dispatch,
  copy,
  clear,
  barrier,
  wait,
  other,
};

inline constexpr auto activity_names = std::to_array<std::string_view>(
    {"marker", "group", "pass", "draw", "dispatch", "copy", "clear", "barrier", "wait", "other"});

struct EventFacts {
  EventId event{};
  int64_t global_id = no_global_id;
  double gpu_ns = not_measured;
  int32_t parent = -1;  // an index into the same list, and below this one's
  uint32_t series = 0;  // from 1, where each frame measures the same things again
  Activity activity = Activity::other;
  bool derived = false;  // its time is the sum of its children's
};

struct PassFacts {
  double gpu_ns = not_measured;
  uint32_t occurrence = 0;  // from 1, among those of its name in its frame; 0 where a path tells them apart
  bool derived = false;
};

struct FrameFacts {
  double gpu_ns = not_measured;
  Json more = Json::object();  // further keys for `frames`
};

struct Counter {
  std::string name;
  std::string unit;
  bool adds_up = false;  // a marker's value is known to be the sum of its children's
  int64_t events = 0;    // that have a value
  double least = 0;
  double most = 0;
};

struct Reading {
  uint32_t counter;
  double value;
};

// The details of one event are its arguments as sized JSON text, which may be empty, and then its readings.
inline void write_reading(WireWriter& out, uint32_t counters_skipped, double value) {
  const bool whole = value >= 0 && value < 0x1p53 && static_cast<double>(static_cast<int64_t>(value)) == value;
  out.number(uint64_t{counters_skipped} << 1 | (whole ? 0 : 1));
  if (whole) return out.number(static_cast<int64_t>(value));
  out.raw(bytes_of(value));
}

class Details {
 public:
  explicit Details(ByteView bytes) : rest_(bytes), arguments_(as_text(rest_.sized())) {}

  [[nodiscard]] std::string_view arguments() const { return arguments_; }

  // In the order of the counters.
  std::optional<Reading> next() {
    if (rest_.at_end()) return std::nullopt;
    const uint64_t head = rest_.number();
    Reading reading{counter_ + static_cast<uint32_t>(head >> 1), 0};
    counter_ = reading.counter + 1;
    if ((head & 1) != 0) {
      rest_.raw(&reading.value, sizeof(double));
    } else {
      reading.value = static_cast<double>(rest_.number());
    }
    return reading;
  }

 private:
  WireReader rest_;
  std::string_view arguments_;
  uint32_t counter_ = 0;
};

class Exported {
 public:
  // Nothing for a capture that gpuwhy made itself.
  static Result<std::optional<Exported>> of(const Capture& capture);

  // Such as "pixtool CSV".
  [[nodiscard]] const std::string& format() const { return format_; }
  // In order. Only the events that have an id, a time or children are there.
  [[nodiscard]] const std::vector<EventFacts>& events() const { return events_; }
  // Both by id, from 1.
  [[nodiscard]] PassFacts pass(int64_t id) const;
  [[nodiscard]] Result<std::vector<FrameFacts>> frames() const;
  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }

  [[nodiscard]] EventFacts facts_of(EventId event) const;
  // The first event from this one on that has details. They last until the next call.
  Result<std::optional<std::pair<EventId, Details>>> details_from(EventId event);
  // Null if the file gives none.
  Result<Json> arguments_of(EventId event);
  Result<std::vector<Reading>> readings_of(EventId event);

 private:
  explicit Exported(Database database) : database_(std::move(database)) {}

  Result<void> read_part(std::string_view name, const std::function<void(WireReader&)>& read_item) const;

  Database database_;
  Path path_;
  std::string format_;
  std::vector<EventFacts> events_;
  std::vector<PassFacts> passes_;
  std::vector<Counter> counters_;
  // The block of details that was read last, and the first event for which it is the right one.
  Bytes block_;
  std::vector<std::pair<EventId, ByteView>> block_events_;
  EventId block_from_{};
};

}  // namespace gpuwhy::capture
