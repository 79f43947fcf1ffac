// Many queues on lavapipe's one. That queue runs in order, so a batch that waited there for a later one would never
// end. A batch is therefore held back, with all that follow it on its queue, until every signal that it waits for has
// happened or has gone to lavapipe ahead of it.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "driver.h"
#include "ownership.h"

namespace disguise {

struct Queue;

struct Semaphore {
  using Handle = VkSemaphore;
  bool timeline = false;
  uint64_t promised = 0;  // the highest value that it has, or will get from work that lavapipe has
};

struct Batch {
  const Queue* queue = nullptr;
  std::vector<VkSemaphore> waits;
  std::vector<uint64_t> wait_values;  // one for each wait, and likewise for signals
  std::vector<VkCommandBuffer> commands;
  std::vector<VkSemaphore> signals;
  std::vector<uint64_t> signal_values;
  VkFence fence{};
};

class Scheduler {
 public:
  explicit Scheduler(VkDevice device);

  VkResult submit(std::vector<Batch> batches);
  VkResult signal(const VkSemaphoreSignalInfo& info);
  VkResult present(const VkPresentInfoKHR& info);
  VkResult wait_idle(const Queue& queue);

 private:
  using Held = std::list<Batch>;

  [[nodiscard]] bool signal_is_held(VkSemaphore semaphore, Held::const_iterator before) const;
  [[nodiscard]] bool can_run(Held::const_iterator batch) const;
  VkResult run(Batch& batch);
  VkResult run_all_that_can();

  VkDevice device_;
  VkQueue real_{};
  Ownership ownership_;
  std::mutex mutex_;
  std::condition_variable released_;
  Held held_;  // in the order of submission
};

}  // namespace disguise
