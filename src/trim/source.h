#pragma once

#include "replay/setup.h"
#include "trim/selection.h"
#include "vulkan/state/execution.h"

namespace gpuwhy::trim {

// The capture that is being trimmed, with objects of its own that follow its events. They are on no device.
struct Source {
  static Result<Source> load(const capture::Capture& capture);

  [[nodiscard]] vulkan::Graph& graph() const { return setup->graph; }
  // 0 for one from before the capture.
  [[nodiscard]] EventId created(ObjectId id) const;
  [[nodiscard]] EventId destroyed(ObjectId id) const;
  [[nodiscard]] bool exists_at(ObjectId id, EventId event) const {
    return created(id) <= event && event < destroyed(id);
  }

  // Brings descriptors, layouts, queries and structures to just after this step. Steps must come in order.
  Result<void> follow(const capture::Step& step);

  const capture::Capture& capture;
  std::unique_ptr<replay::Setup> setup;
  std::unique_ptr<vulkan::Execution> execution;
  std::map<ObjectId, capture::Object> rows;
  std::vector<capture::Frame> frames;
};

// The encoded call of an event. Empty if it is none.
Result<ByteView> call_bytes(ByteView payload);

// Says which primary command buffer runs each event, which must be asked about in order.
class Edges {
 public:
  explicit Edges(std::vector<capture::StateMark> marks) : marks_(std::move(marks)) {}

  // Calls `crossed` for each edge of a command buffer since the last event.
  void move_to(EventId event, const auto& crossed) {
    for (; next_ < marks_.size() && marks_[next_].after < event; ++next_) {
      const capture::StateMark& mark = marks_[next_];
      if (mark.reason == capture::StateMark::Reason::primary) primary_ = replay::vulkan_id(mark.command_buffer);
      crossed(mark.reason);
    }
  }
  [[nodiscard]] ObjectId primary() const { return primary_; }

 private:
  std::vector<capture::StateMark> marks_;
  size_t next_ = 0;
  ObjectId primary_{};
};

}  // namespace gpuwhy::trim
