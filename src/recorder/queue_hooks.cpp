// Submitting, presenting and waiting.

#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/device.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;

// A binary semaphore's value is ignored, and may be anything. The reader knows which are timelines.
Submitted contents_of(const VkSubmitInfo& info) {
  Submitted batch{.commands = {info.pCommandBuffers, info.pCommandBuffers + info.commandBufferCount}};
  const auto* values =
      find_in_chain<VkTimelineSemaphoreSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  if (values == nullptr) return batch;
  const auto pair_up = [](std::span<const VkSemaphore> semaphores, std::span<const uint64_t> numbers, auto& into) {
    for (size_t index = 0; index < std::min(semaphores.size(), numbers.size()); ++index)
      into.push_back({handle_value(semaphores[index]), numbers[index]});
  };
  pair_up(items(info.pWaitSemaphores, info.waitSemaphoreCount),
          items(values->pWaitSemaphoreValues, values->waitSemaphoreValueCount), batch.waits);
  pair_up(items(info.pSignalSemaphores, info.signalSemaphoreCount),
          items(values->pSignalSemaphoreValues, values->signalSemaphoreValueCount), batch.signals);
  return batch;
}

Submitted contents_of(const VkSubmitInfo2& info) {
  Submitted batch;
  for (const auto& one : items(info.pCommandBufferInfos, info.commandBufferInfoCount))
    batch.commands.push_back(one.commandBuffer);
  for (const auto& wait : items(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount))
    batch.waits.push_back({handle_value(wait.semaphore), wait.value});
  for (const auto& signal : items(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount))
    batch.signals.push_back({handle_value(signal.semaphore), signal.value});
  return batch;
}

// Protected work may not write our buffer, and a device group has a mask for each command buffer.
bool takes_tail(const VkSubmitInfo& info) {
  const auto* guarded = find_in_chain<VkProtectedSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
  return (guarded == nullptr || guarded->protectedSubmit == VK_FALSE) &&
         find_in_chain<void>(info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) == nullptr;
}

bool takes_tail(const VkSubmitInfo2& info) {
  return (info.flags & VK_SUBMIT_PROTECTED_BIT) == 0;
}

void add_tail(VkSubmitInfo& info, VkCommandBuffer tail, Arena& arena) {
  const std::span longer = arena.array<VkCommandBuffer>(info.commandBufferCount + 1);
  *std::ranges::copy(items(info.pCommandBuffers, info.commandBufferCount++), longer.begin()).out = tail;
  info.pCommandBuffers = longer.data();
}

void add_tail(VkSubmitInfo2& info, VkCommandBuffer tail, Arena& arena) {
  const std::span longer = arena.array<VkCommandBufferSubmitInfo>(info.commandBufferInfoCount + 1);
  *std::ranges::copy(items(info.pCommandBufferInfos, info.commandBufferInfoCount++), longer.begin()).out = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = tail};
  info.pCommandBufferInfos = longer.data();
}

void count(uint64_t& counter) {
  std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
}

template <class Args>
void submit(Device& device, Args& call) {
  SignalWitness::stay_in_front();
  count(device.record->facts().submits);
  Arena arena;
  std::vector infos(call.pSubmits, call.pSubmits + call.submitCount);
  size_t watched = 0;
  for (auto& info : infos) {
    Submitted batch = contents_of(info);
    const auto has_value = [](const TimelinePoint& point) { return point.value != 0; };
    if (batch.commands.empty() && std::ranges::none_of(batch.waits, has_value) &&
        std::ranges::none_of(batch.signals, has_value))
      continue;
    if (VkCommandBuffer tail = device.queues.watch(takes_tail(info) ? call.queue : VK_NULL_HANDLE, std::move(batch))) {
      add_tail(info, tail, arena);
      ++watched;
    }
  }
  Args changed = call;
  changed.pSubmits = infos.data();
  forward(device, changed);
  call.result = changed.result;
  if (call.result != VK_SUCCESS && call.result != VK_ERROR_DEVICE_LOST) device.queues.take_back(call.queue, watched);
}

void present(Device& device, args::vkQueuePresentKHR& call) {
  forward(device, call);
  count(device.record->facts().frames);
}

// Other threads may well wait for ever, for work that the program will give them. A wait with a limit ends by itself.
void wait_on_host(Device& device, CallRef call, flight::HostWait wait, uint64_t timeout) {
  constexpr std::chrono::nanoseconds as_good_as_endless = std::chrono::minutes(10);
  thread_local const bool is_main = ::syscall(SYS_gettid) == ::getpid();
  if (!is_main || std::cmp_less(timeout, as_good_as_endless.count())) return forward(device, call);
  flight::HostWait& noted = device.record->facts().main_wait;
  noted = wait;
  flight::publish(noted.since, flight::now());
  forward(device, call);
  flight::publish(noted.since, 0);
}

void wait_for_fences(Device& device, args::vkWaitForFences& call) {
  const uint64_t only = call.fenceCount == 1 ? handle_value(*call.pFences) : 0;
  wait_on_host(device, call, {.type = VK_OBJECT_TYPE_FENCE, .handle = only}, call.timeout);
}

void wait_for_semaphores(Device& device, args::vkWaitSemaphores& call) {
  const VkSemaphoreWaitInfo& info = *call.pWaitInfo;
  flight::HostWait wait{.type = VK_OBJECT_TYPE_SEMAPHORE};
  if (info.semaphoreCount == 1) wait = {0, wait.type, handle_value(*info.pSemaphores), *info.pValues};
  wait_on_host(device, call, wait, call.timeout);
  if (call.result == VK_SUCCESS) device.queues.reached({wait.handle, wait.value});
}

void signal_semaphore(Device& device, args::vkSignalSemaphore& call) {
  device.queues.reached({handle_value(call.pSignalInfo->semaphore), call.pSignalInfo->value});
  count(device.record->facts().host_signals);
  forward(device, call);
}

void label_queue(Device& device, CallRef call) {
  device.queues.label(load<VkQueue>(call.arguments()), call);
  forward(device, call);
}

}  // namespace

void add_queue_hooks(Hooks& hooks) {
  hooks.add<args::vkQueueSubmit, submit<args::vkQueueSubmit>>();
  hooks.add<args::vkQueueSubmit2, submit<args::vkQueueSubmit2>>();
  hooks.add<args::vkQueuePresentKHR, present>();
  hooks.add<args::vkWaitForFences, wait_for_fences>();
  hooks.add<args::vkWaitSemaphores, wait_for_semaphores>();
  hooks.add<args::vkSignalSemaphore, signal_semaphore>();
  hooks.add({Call::vkQueueBeginDebugUtilsLabelEXT, Call::vkQueueEndDebugUtilsLabelEXT}, label_queue);
  // Only to see whether they find the device lost.
  hooks.add({Call::vkQueueWaitIdle, Call::vkDeviceWaitIdle, Call::vkQueueBindSparse, Call::vkGetFenceStatus,
             Call::vkGetEventStatus, Call::vkGetQueryPoolResults, Call::vkGetSemaphoreCounterValue,
             Call::vkAcquireNextImageKHR, Call::vkAcquireNextImage2KHR, Call::vkWaitForPresentKHR,
             Call::vkCreateSwapchainKHR},
            [](Device& device, CallRef call) { forward(device, call); });
}

}  // namespace gpuwhy::recorder
