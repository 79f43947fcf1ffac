#include "scheduler.h"

#include <algorithm>

#include "device.h"
#include "table.h"

namespace disguise {
namespace {

void promise(VkSemaphore handle, uint64_t value) {
  Semaphore& semaphore = all<Semaphore>().at(handle);
  if (semaphore.timeline) semaphore.promised = std::max(semaphore.promised, value);
}

}  // namespace

Scheduler::Scheduler(VkDevice device) : device_(device), ownership_(device) {
  next.vkGetDeviceQueue(device, 0, 0, &real_);
}

VkResult Scheduler::submit(std::vector<Batch> batches) {
  const std::scoped_lock lock(mutex_);
  for (Batch& batch : batches) held_.push_back(std::move(batch));
  return run_all_that_can();
}

VkResult Scheduler::signal(const VkSemaphoreSignalInfo& info) {
  const std::scoped_lock lock(mutex_);
  promise(info.semaphore, info.value);
  const VkResult result = next.vkSignalSemaphore(device_, &info);
  return result == VK_SUCCESS ? run_all_that_can() : result;
}

VkResult Scheduler::present(const VkPresentInfoKHR& info) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] {
    return std::ranges::none_of(items(info.pWaitSemaphores, info.waitSemaphoreCount),
                                [&](VkSemaphore semaphore) { return signal_is_held(semaphore, held_.end()); });
  });
  return next.vkQueuePresentKHR(real_, &info);
}

// By a fence, since lavapipe's own wait would need the lock, and other queues must go on meanwhile.
VkResult Scheduler::wait_idle(const Queue& queue) {
  const VkFenceCreateInfo info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkFence fence{};
  VkResult result = next.vkCreateFence(device_, &info, nullptr, &fence);
  if (result != VK_SUCCESS) return result;
  {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [&] { return !std::ranges::contains(held_, &queue, &Batch::queue); });
    result = next.vkQueueSubmit(real_, 0, nullptr, fence);
  }
  if (result == VK_SUCCESS) result = next.vkWaitForFences(device_, 1, &fence, VK_TRUE, UINT64_MAX);
  next.vkDestroyFence(device_, fence, nullptr);
  return result;
}

bool Scheduler::signal_is_held(VkSemaphore semaphore, Held::const_iterator before) const {
  return std::any_of(held_.begin(), before,
                     [&](const Batch& batch) { return std::ranges::contains(batch.signals, semaphore); });
}

bool Scheduler::can_run(Held::const_iterator batch) const {
  if (std::ranges::contains(held_.begin(), batch, batch->queue, &Batch::queue)) return false;
  for (size_t i = 0; i < batch->waits.size(); ++i) {
    const Semaphore& semaphore = all<Semaphore>().at(batch->waits[i]);
    if (semaphore.timeline ? semaphore.promised < batch->wait_values[i] : signal_is_held(batch->waits[i], batch))
      return false;
  }
  return true;
}

VkResult Scheduler::run(Batch& batch) {
  // First, because the program may destroy a semaphore as soon as the batch has run.
  for (size_t i = 0; i < batch.signals.size(); ++i) promise(batch.signals[i], batch.signal_values[i]);
  const std::vector<VkCommandBuffer> commands = ownership_.enforce(batch.queue->family, batch.commands);
  const std::vector<VkPipelineStageFlags> stages(batch.waits.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  const VkTimelineSemaphoreSubmitInfo values{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .waitSemaphoreValueCount = static_cast<uint32_t>(batch.waits.size()),
                                             .pWaitSemaphoreValues = batch.wait_values.data(),
                                             .signalSemaphoreValueCount = static_cast<uint32_t>(batch.signals.size()),
                                             .pSignalSemaphoreValues = batch.signal_values.data()};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &values,
                          .waitSemaphoreCount = values.waitSemaphoreValueCount,
                          .pWaitSemaphores = batch.waits.data(),
                          .pWaitDstStageMask = stages.data(),
                          .commandBufferCount = static_cast<uint32_t>(commands.size()),
                          .pCommandBuffers = commands.data(),
                          .signalSemaphoreCount = values.signalSemaphoreValueCount,
                          .pSignalSemaphores = batch.signals.data()};
  return next.vkQueueSubmit(real_, 1, &info, batch.fence);
}

VkResult Scheduler::run_all_that_can() {
  VkResult result = VK_SUCCESS;
  for (auto batch = held_.begin(); batch != held_.end() && result == VK_SUCCESS;) {
    if (!can_run(batch)) {
      ++batch;
      continue;
    }
    result = run(*batch);
    held_.erase(batch);
    batch = held_.begin();  // Its signals may have freed an earlier batch.
  }
  released_.notify_all();
  return result;
}

}  // namespace disguise
