#pragma once

// Puts the events of a trimmed capture into its journal, and counts them as the import will.

#include "trim/draft.h"
#include "trim/selection.h"

namespace gpuwhy::trim {

// Events that follow each other in both captures.
struct EventRun {
  EventId original{};
  EventId trimmed{};
  int64_t count = 0;
};
// Nothing for an event that was left out. The runs are in the order of the original.
std::optional<EventId> trimmed_id(std::span<const EventRun> runs, EventId original);

class Timeline {
 public:
  explicit Timeline(Draft& draft) : draft_(draft) {}

  // Each of these that takes an `original` makes an event, which stands for that one unless it is 0.

  Result<void> host_event(ByteView record, EventId original);
  Result<void> submit(ByteView record, EventId original);
  // `event` is any of the batch's. A command buffer that the batch has run already is joined to the one before it.
  Result<void> enter(const capture::Event& event, ObjectId command_buffer);
  void command(ByteView call, EventId original);
  void command(vulkan::CallRef call) { command(edit::encoded(call), EventId{0}); }

  // These two wait for the queue's next command buffer if none is open.
  void begin_marker(capture::ObjectId queue, ByteView call, EventId original);
  void end_marker(capture::ObjectId queue, vulkan::CallRef call);

  // Writes the batch that is open, so that the host's records can follow.
  Result<void> end_batch();

  [[nodiscard]] std::optional<int64_t> batch() const { return batch_ ? batch_->batch : std::nullopt; }
  [[nodiscard]] ObjectId command_buffer() const { return command_buffers_.back(); }
  [[nodiscard]] std::vector<EventRun> runs() const;

 private:
  struct Waiting {
    Bytes call;
    std::optional<EventId> original;  // none for an end, which is no event
  };

  void count(EventId original);
  void add_marker(capture::ObjectId queue, Waiting marker);
  Result<void> end_recording();

  Draft& draft_;
  int64_t events_ = 0;
  std::vector<EventRun> runs_;
  std::map<EventId, uint64_t> submits_;
  std::optional<capture::Event> batch_;
  std::vector<ObjectId> command_buffers_;
  WireWriter calls_;
  std::map<capture::ObjectId, std::vector<Waiting>> waiting_;  // by queue
};

}  // namespace gpuwhy::trim
