// The calls by which the host learns that work is finished. Replay needs none of them, but only they tell submits that
// the program has ordered from those that race.

#include "layer/capturer.h"
#include "layer/hooks.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

template <class Handle>
void waited(Device& device, VkObjectType type, Handle handle, uint64_t value = 0) {
  const std::scoped_lock lock(device.mutex);
  if (device.capturer) device.capturer->host_waited({device.id_of(type, handle), value});
}

// A wait for any of several counts as one for all, which may hide a race but cannot invent one.
void wait_for_fences(Device& device, args::vkWaitForFences& call) {
  device.forward(call);
  if (call.result != VK_SUCCESS) return;
  for (VkFence fence : items(call.pFences, call.fenceCount)) waited(device, VK_OBJECT_TYPE_FENCE, fence);
}

void get_fence_status(Device& device, args::vkGetFenceStatus& call) {
  device.forward(call);
  if (call.result == VK_SUCCESS) waited(device, VK_OBJECT_TYPE_FENCE, call.fence);
}

void wait_for_semaphores(Device& device, args::vkWaitSemaphores& call) {
  device.forward(call);
  const VkSemaphoreWaitInfo& info = *call.pWaitInfo;
  for (uint32_t index = 0; call.result == VK_SUCCESS && index < info.semaphoreCount; ++index)
    waited(device, VK_OBJECT_TYPE_SEMAPHORE, info.pSemaphores[index], info.pValues[index]);
}

void get_counter(Device& device, args::vkGetSemaphoreCounterValue& call) {
  device.forward(call);
  if (call.result == VK_SUCCESS) waited(device, VK_OBJECT_TYPE_SEMAPHORE, call.semaphore, *call.pValue);
}

void get_event_status(Device& device, args::vkGetEventStatus& call) {
  device.forward(call);
  if (call.result == VK_EVENT_SET) waited_for_all(device);
}

}  // namespace

void waited_for_all(Device& device) {
  const std::scoped_lock lock(device.mutex);
  if (device.capturer) device.capturer->host_waited({});
}

void add_wait_hooks(Hooks& hooks) {
  hooks.add<args::vkWaitForFences, wait_for_fences>();
  hooks.add<args::vkGetFenceStatus, get_fence_status>();
  hooks.add<args::vkWaitSemaphores, wait_for_semaphores>();
  hooks.add<args::vkGetSemaphoreCounterValue, get_counter>();
  hooks.add<args::vkGetEventStatus, get_event_status>();
}

}  // namespace gpuwhy::layer
