#include "layer/submit_order.h"

#include <algorithm>

namespace gpuwhy::layer {

void SubmitOrder::signal(TimelineValue signalled) {
  const auto found = reached_.find(signalled.semaphore);
  if (found != reached_.end()) found->second = std::max(found->second, signalled.value);
}

void SubmitOrder::set_event(vulkan::ObjectId event) {
  for (SubmittedBatch& batch : held_) std::erase(batch.host_events, event);
}

bool SubmitOrder::can_run(const SubmittedBatch& batch) const {
  return batch.host_events.empty() && std::ranges::all_of(batch.waits, [&](const TimelineValue& wait) {
           const auto found = reached_.find(wait.semaphore);
           return found == reached_.end() || found->second >= wait.value;
         });
}

std::vector<SubmittedBatch> SubmitOrder::take_runnable() {
  std::vector<SubmittedBatch> runnable;
  std::vector<const Queue*> stuck;
  for (auto next = held_.begin(); next != held_.end();) {
    if (std::ranges::contains(stuck, next->queue)) {
      ++next;
    } else if (!can_run(*next)) {
      stuck.push_back(next->queue);
    } else {
      for (const TimelineValue& signalled : next->signals) signal(signalled);
      for (const TimelineValue& wait : next->waits) {
        const auto shared = awaited_shared_.find(wait.semaphore);
        if (shared != awaited_shared_.end()) shared->second = std::max(shared->second, wait.value);
      }
      runnable.push_back(std::move(*next));
      held_.erase(next);
      // Its signals may free a batch that was passed over.
      next = held_.begin();
      stuck.clear();
    }
  }
  return runnable;
}

bool SubmitOrder::holds(const Queue& queue) const {
  return std::ranges::contains(held_, &queue, &SubmittedBatch::queue);
}

}  // namespace gpuwhy::layer
