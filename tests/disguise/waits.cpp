// The calls by which the host learns that work has finished, and so that it may touch what the work wrote.
#include "counters.h"
#include "device.h"
#include "losses.h"
#include "memory.h"
#include "table.h"

namespace disguise {
namespace {

VkResult noticing_writes(VkResult result) {
  if (result == VK_SUCCESS || result == VK_EVENT_SET) notice_device_writes();
  return is_lost() && result == VK_SUCCESS ? VK_ERROR_DEVICE_LOST : result;
}

template <auto Slot, class... Arguments>
VkResult forward(Arguments... arguments) {
  return noticing_writes((next.*Slot)(arguments...));
}

constexpr PFN_vkWaitForFences vkWaitForFences = forward<&Functions::vkWaitForFences>;
constexpr PFN_vkGetFenceStatus vkGetFenceStatus = forward<&Functions::vkGetFenceStatus>;
constexpr PFN_vkWaitSemaphores vkWaitSemaphores = forward<&Functions::vkWaitSemaphores>;
constexpr PFN_vkGetSemaphoreCounterValue vkGetSemaphoreCounterValue = forward<&Functions::vkGetSemaphoreCounterValue>;
constexpr PFN_vkGetEventStatus vkGetEventStatus = forward<&Functions::vkGetEventStatus>;

VkResult vkGetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                               void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  if (const std::optional<VkResult> result = read_counters(device, pool, first, count, data, stride, flags))
    return *result;
  return forward<&Functions::vkGetQueryPoolResults>(device, pool, first, count, size, data, stride, flags);
}

VkResult vkQueueWaitIdle(VkQueue handle) {
  const Queue& queue = Queue::of(handle);
  return noticing_writes(queue.device->scheduler.wait_idle(queue));
}

VkResult vkDeviceWaitIdle(VkDevice handle) {
  Device& device = all<Device>().at(handle);
  for (const Queue& queue : device.queues)
    if (const VkResult result = device.scheduler.wait_idle(queue); result != VK_SUCCESS) return result;
  return noticing_writes(VK_SUCCESS);
}

}  // namespace

Hooks wait_hooks() {
  return {HOOK(vkWaitForFences),  HOOK(vkGetFenceStatus),      HOOK(vkWaitSemaphores), HOOK(vkGetSemaphoreCounterValue),
          HOOK(vkGetEventStatus), HOOK(vkGetQueryPoolResults), HOOK(vkQueueWaitIdle),  HOOK(vkDeviceWaitIdle)};
}

}  // namespace disguise
