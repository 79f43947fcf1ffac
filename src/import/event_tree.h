#pragma once

#include <map>

#include "capture/writer.h"

namespace gpuwhy::import {

// Numbers the events of any API, and builds their markers, passes and frames.
//
// Scopes belong to a queue, and need not nest: a marker may begin inside a pass and end after it, and a queue's own
// markers end apart from those of its commands. So an end closes the innermost scope of its own sort.
class EventTree {
 public:
  enum class Scope : uint8_t { queue_marker, command_marker, pass };

  // Markers nested deeper than this are kept, but hold nothing.
  static constexpr size_t deepest_marker = 256;

  explicit EventTree(capture::Writer& writer) : writer_(writer) {}

  // Fills in the id, parent and path.
  Result<capture::EventId> add(capture::Event event, ByteView payload);
  Result<void> begin_marker(Scope scope, const capture::Event& event, ByteView payload);
  Result<void> end_marker(Scope scope, capture::ObjectId queue);
  // Gives the pass's id, which its targets need before its event can be added.
  [[nodiscard]] int64_t next_pass() const;
  Result<void> begin_pass(const capture::Event& event, ByteView payload, uint32_t width, uint32_t height);
  // After its last event has been added.
  void end_pass(capture::ObjectId queue);
  // Gives the frame's id.
  Result<int64_t> end_frame(capture::Frame frame);

  // Closes what is still open, and writes the passes. `unmarked_name` names one that no marker does.
  Result<void> finish(const std::function<std::string(const capture::Pass&)>& unmarked_name);

  [[nodiscard]] capture::EventId last() const { return capture::EventId{events_}; }
  [[nodiscard]] Json counts() const;

 private:
  struct Marker {
    std::string name;
    std::string path;  // with its own name
    int64_t passes = 0;
  };
  struct Open {
    Scope scope;
    capture::EventId event;
    std::shared_ptr<Marker> marker;  // none for a pass
  };
  struct QueueState {
    std::vector<Open> open;
    std::string path;
    std::map<Scope, size_t> too_deep;
    std::optional<size_t> pass;
    capture::EventId last{};
  };
  struct Draft {
    capture::Pass pass;
    std::shared_ptr<Marker> around;  // the innermost marker that holds the pass
    std::shared_ptr<Marker> inside;  // the outermost marker in the pass that holds all its draws
    std::optional<capture::EventId> parent;
  };

  Draft& add_pass(const QueueState& queue, std::string type, const capture::Event& first);
  void count_work(QueueState& queue, const capture::Event& event);

  capture::Writer& writer_;
  int64_t events_ = 0;
  std::array<int64_t, capture::kind_names.size()> by_kind_{};
  std::map<capture::ObjectId, QueueState> queues_;
  std::vector<Draft> passes_;
  bool compute_run_ = false;  // the last pass is a run of dispatches that may go on
  capture::Frame frame_{.id = 1, .first_event = capture::EventId{1}};
};

}  // namespace gpuwhy::import
