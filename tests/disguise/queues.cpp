// Hands submissions, presents and semaphore signals to the scheduler.
#include "device.h"
#include "losses.h"
#include "table.h"

namespace disguise {
namespace {

template <class T>
std::vector<T> copy_of(const T* first, uint32_t count) {
  const auto all_of_them = items(first, count);
  return {all_of_them.begin(), all_of_them.end()};
}

Batch make_batch(const VkSubmitInfo& info) {
  Batch batch{.waits = copy_of(info.pWaitSemaphores, info.waitSemaphoreCount),
              .commands = copy_of(info.pCommandBuffers, info.commandBufferCount),
              .signals = copy_of(info.pSignalSemaphores, info.signalSemaphoreCount)};
  if (const auto* values =
          find_in_chain<VkTimelineSemaphoreSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)) {
    batch.wait_values = copy_of(values->pWaitSemaphoreValues, values->waitSemaphoreValueCount);
    batch.signal_values = copy_of(values->pSignalSemaphoreValues, values->signalSemaphoreValueCount);
  }
  batch.wait_values.resize(batch.waits.size());
  batch.signal_values.resize(batch.signals.size());
  return batch;
}

Batch make_batch(const VkSubmitInfo2& info) {
  Batch batch;
  for (const auto& wait : items(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount)) {
    batch.waits.push_back(wait.semaphore);
    batch.wait_values.push_back(wait.value);
  }
  for (const auto& command : items(info.pCommandBufferInfos, info.commandBufferInfoCount))
    batch.commands.push_back(command.commandBuffer);
  for (const auto& signal : items(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount)) {
    batch.signals.push_back(signal.semaphore);
    batch.signal_values.push_back(signal.value);
  }
  return batch;
}

template <class Info>
VkResult submit(VkQueue handle, uint32_t count, const Info* infos, VkFence fence) {
  const Queue& queue = Queue::of(handle);
  std::vector<Batch> batches;
  for (const Info& info : items(infos, count)) batches.push_back(make_batch(info));
  if (batches.empty()) batches.emplace_back();
  batches.back().fence = fence;
  for (Batch& batch : batches) {
    batch.queue = &queue;
    if (run_until_loss(batch.commands)) continue;
    queue.device->scheduler.wait_idle(queue);
    return VK_ERROR_DEVICE_LOST;
  }
  return queue.device->scheduler.submit(std::move(batches));
}

constexpr auto vkQueueSubmit = submit<VkSubmitInfo>;
constexpr auto vkQueueSubmit2 = submit<VkSubmitInfo2>;

VkResult vkQueuePresentKHR(VkQueue queue, const VkPresentInfoKHR* info) {
  return Queue::of(queue).device->scheduler.present(*info);
}

VkResult vkQueueBindSparse(VkQueue, uint32_t, const VkBindSparseInfo*, VkFence) {
  return complain("no queue family binds sparse memory; check the family's flags");
}

VkResult vkCreateSemaphore(VkDevice device, const VkSemaphoreCreateInfo* info, const VkAllocationCallbacks* allocator,
                           VkSemaphore* handle) {
  const VkResult result = next.vkCreateSemaphore(device, info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  Semaphore& semaphore = all<Semaphore>().add(*handle);
  const auto* type =
      find_in_chain<VkSemaphoreTypeCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
  semaphore.timeline = type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
  semaphore.promised = semaphore.timeline ? type->initialValue : 0;
  return result;
}

void vkDestroySemaphore(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks* allocator) {
  all<Semaphore>().remove(semaphore);
  next.vkDestroySemaphore(device, semaphore, allocator);
}

VkResult vkSignalSemaphore(VkDevice device, const VkSemaphoreSignalInfo* info) {
  return all<Device>().at(device).scheduler.signal(*info);
}

}  // namespace

Hooks queue_hooks() {
  return {HOOK(vkQueueSubmit),     HOOK(vkQueueSubmit2),     HOOK(vkQueuePresentKHR), HOOK(vkQueueBindSparse),
          HOOK(vkCreateSemaphore), HOOK(vkDestroySemaphore), HOOK(vkSignalSemaphore)};
}

}  // namespace disguise
