#pragma once

// The event tree in memory, from which the page gets only the rows and spans that it shows.

#include <set>

#include "capture/outline.h"

namespace gpuwhy::web {

struct EventTime {
  capture::EventId event{};
  double gpu_ms = 0;
};

// Which events are rows, and in what order.
struct RowChoice {
  std::string search;  // words, each of which is an event's id or is in its name or in that of a group around it
  bool flat = false;
  bool slowest_first = false;  // only when flat
  bool every_call = false;     // also those that only set state, synchronise or end a pass
  bool open = false;           // how groups stand unless they are toggled
  std::set<int64_t> toggled;

  bool operator==(const RowChoice&) const = default;
};

class EventIndex {
 public:
  explicit EventIndex(capture::Outline outline);

  void set_times(std::span<const EventTime> times);

  // `rows[]` and `total`.
  Json rows(const RowChoice& choice, size_t offset, size_t limit);
  // The event's `parents[]`, its `row` once those are open, its `last_work`, and the `previous` and `next` row and
  // work.
  Json locate(RowChoice choice, int64_t event);
  // Events end to end by their times. What is narrower than one of `slices` is joined with its neighbours.
  [[nodiscard]] Json timeline(double from_ms, double to_ms, size_t slices) const;

 private:
  static constexpr uint32_t none = UINT32_MAX;

  // Each node comes before all that it holds, which ends just before `end`.
  struct Node {
    int64_t id = 0;
    uint32_t parent = none;
    uint32_t end = 0;
    uint32_t name = 0;
    uint32_t work = 0;  // draws and dispatches, itself included
    uint16_t depth = 0;
    capture::Kind kind = capture::Kind::other;
  };
  struct Span {
    double start_ms = 0;
    double length_ms = 0;
  };

  [[nodiscard]] uint32_t place_of(int64_t event) const;
  [[nodiscard]] bool is_group(uint32_t place) const { return nodes_[place].end > place + 1; }
  [[nodiscard]] bool is_open(const RowChoice& choice, uint32_t place) const;
  [[nodiscard]] bool is_worth_a_row(uint32_t place) const;
  void match(const RowChoice& choice);
  void list(const RowChoice& choice);
  [[nodiscard]] Json row_of(const RowChoice& choice, uint32_t place) const;

  std::vector<std::string> names_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> by_id_;
  std::vector<double> times_;  // by place, NaN where not measured; empty until there are any
  std::vector<Span> spans_;    // likewise

  // What was last asked for. Scrolling and stepping ask for the same again.
  std::optional<RowChoice> matched_for_;
  std::vector<uint32_t> matches_;  // the rows if every group were open
  std::optional<RowChoice> listed_for_;
  std::vector<uint32_t> listed_;
};

}  // namespace gpuwhy::web
