#pragma once

#include <deque>
#include <set>

#include "capture/capture.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::validate {

// Where the program itself orders one batch after others: by a semaphore, or by waiting on the host.
//
// A wait for anything that the capture has signalled is taken to be for all that ran before it. That may hide a race
// with a later batch than the one waited for, but cannot invent one.
class Ordering {
 public:
  static Result<Ordering> of(const capture::Capture& capture);

  // The stages of the batch that begins with this event which wait for earlier work. Ask in the order of the events.
  VkPipelineStageFlags2 stages_waiting(const capture::Event& first, vulkan::ObjectId command_buffer);

 private:
  struct Wait {
    vulkan::ObjectId object{};
    uint64_t value = 0;
    VkPipelineStageFlags2 stages = 0;
  };
  struct Batch {
    capture::EventId submit{};
    std::vector<Wait> waits;
    std::vector<vulkan::ObjectId> command_buffers;
  };
  struct Signal {
    capture::EventId submit{};
    capture::EventId after{};  // the last event of that submit
    uint64_t value = 0;
  };

  Result<void> add(const capture::Event& submit, vulkan::CallRef call);
  void add(const capture::Event& submit, const VkSubmitInfo& info);
  void add(const capture::Event& submit, const VkSubmitInfo2& info);
  void signal(const capture::Event& submit, vulkan::ObjectId object, uint64_t value);
  [[nodiscard]] std::optional<capture::EventId> signalled(const Wait& wait, capture::EventId at) const;

  std::map<vulkan::ObjectId, std::vector<Signal>> signals_;  // of fences and semaphores
  std::set<vulkan::ObjectId> timelines_;
  std::map<capture::ObjectId, std::deque<Batch>> queues_;
  std::deque<std::pair<capture::EventId, Wait>> host_waits_;  // each after its event
  std::optional<capture::EventId> first_present_;
  // False for a capture that lacks the host's waits. Each submit is then taken to wait for those before it.
  bool knows_host_waits_ = false;
  capture::EventId ordered_before_{0};  // all earlier events are finished
};

}  // namespace gpuwhy::validate
