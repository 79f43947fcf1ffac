#pragma once

// The events of a stretch of a capture that take the GPU's time, and the markers and passes that hold them.

#include "capture/exported.h"
#include "replay/replayer.h"

namespace gpuwhy::measure {

using capture::Activity;
using capture::EventId;

struct Item {
  EventId id{};
  EventId last{};                       // that it holds, or its own id
  int32_t parent = -1;                  // an index into the same list, and below this one's
  Activity activity = Activity::other;  // `group` for the start of a render pass
  bool in_pass = false;                 // play is inside a render pass just after it
  uint8_t views = 1;                    // the slots that a query takes there, at most
  std::optional<int64_t> program;

  [[nodiscard]] bool is_work() const { return activity == Activity::draw || activity == Activity::dispatch; }
};

struct Schedule {
  static Result<Schedule> read(replay::Replayer& replayer, EventId first, EventId last);

  // The items from `from` to `to`, both included, as a half-open range of places.
  [[nodiscard]] std::pair<size_t, size_t> places(EventId from, EventId to) const;
  [[nodiscard]] std::span<const Item> between(EventId from, EventId to) const;

  EventId first{};
  EventId last{};
  std::vector<Item> items;
  std::vector<capture::Pass> passes;
  std::vector<EventId> host_waits;
};

// Nothing for a step that is no command.
std::optional<vulkan::Call> call_of(const capture::Step& step);

}  // namespace gpuwhy::measure
