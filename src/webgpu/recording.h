#pragma once

// An open WebGPU capture. An event's id is its command's index, in the order of the page's calls; the commands of
// bundles are numbered after all those. The GPU runs them in another order, in which each has a position.

#include "capture/blobs.h"
#include "webgpu/objects.h"

namespace gpuwhy::webgpu {

using Position = int64_t;
inline constexpr Position before_all = -1;

inline bool is_work(const Event& event) {
  return event.kind == capture::Kind::draw || event.kind == capture::Kind::dispatch;
}

class Recording {
 public:
  static Result<Recording> open(const capture::Capture& capture);

  // By id.
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] const Event* find(EventId id) const;
  [[nodiscard]] const Event& at_position(Position position) const { return events_[order_.at(position)]; }
  [[nodiscard]] Position last() const { return std::ssize(order_) - 1; }
  // Fails for a command that was never submitted.
  [[nodiscard]] Result<Position> position_of(EventId id) const;
  [[nodiscard]] Result<Json> arguments_of(EventId id) const;

  const capture::Capture& capture;
  Objects objects;
  capture::Blobs blobs;
  // By gpuwhy's own recorder, and not by WebGPU Inspector.
  bool has_initial_state;

 private:
  Recording(const capture::Capture& source, capture::Blobs bytes, bool own)
      : capture(source), objects(source), blobs(std::move(bytes)), has_initial_state(own) {}

  std::vector<Event> events_;
  std::vector<size_t> order_;
};

}  // namespace gpuwhy::webgpu
