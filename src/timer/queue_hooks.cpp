// Submitting, presenting and waiting.

#include "timer/device.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::timer {
namespace {

using namespace vulkan;
using feed::Activity;

std::unique_lock<std::recursive_mutex> lock_for_hud(const Device& device, Queue* queue) {
  return device.board.hud && queue != nullptr ? std::unique_lock(queue->use) : std::unique_lock<std::recursive_mutex>();
}

// Protected work may not write our buffer, and a device group has a mask for each command buffer.
void wrap_batch(Queue& queue, VkSubmitInfo& info, Queue::Submission& submission, Arena& arena) {
  const auto* guarded = find_in_chain<VkProtectedSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
  const bool may_add = (guarded == nullptr || guarded->protectedSubmit == VK_FALSE) &&
                       find_in_chain<void>(info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) == nullptr;
  const std::vector all = queue.wrap(items(info.pCommandBuffers, info.commandBufferCount), may_add, submission);
  info.commandBufferCount = all.size();
  info.pCommandBuffers = arena.copy<VkCommandBuffer>(all).data();
}

void wrap_batch(Queue& queue, VkSubmitInfo2& info, Queue::Submission& submission, Arena& arena) {
  std::span own = items(info.pCommandBufferInfos, info.commandBufferInfoCount);
  std::vector<VkCommandBuffer> handles;
  for (const VkCommandBufferSubmitInfo& one : own) handles.push_back(one.commandBuffer);
  const std::vector all = queue.wrap(handles, (info.flags & VK_SUBMIT_PROTECTED_BIT) == 0, submission);
  const std::span infos = arena.array<VkCommandBufferSubmitInfo>(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const bool is_own = !own.empty() && own.front().commandBuffer == all[index];
    infos[index] = is_own
                       ? own.front()
                       : VkCommandBufferSubmitInfo{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, all[index]};
    if (is_own) own = own.subspan(1);
  }
  info.commandBufferInfoCount = infos.size();
  info.pCommandBufferInfos = infos.data();
}

// With the device locked.
void end_frame(Device& device, bool vsync) {
  const feed::FrameEnd end{.number = device.launcher.frames++,
                           .time = feed::clock_ns(),
                           .thread = this_thread(),
                           .thread_ns = feed::clock_ns(CLOCK_THREAD_CPUTIME_ID),
                           .vsync = vsync,
                           .disturbed = device.launcher.has_disturbed(device.pauses_at_frame)};
  device.outlet->send(end);
  const uint64_t ns = end.time - std::exchange(device.last_frame_end, end.time);
  if (!end.disturbed) device.launcher.watch_for_hitch(end.number, ns);
}

template <class Args>
void submit(Device& device, Args& call) {
  Queue* queue = device.queue(call.queue);
  if (queue == nullptr) return forward(device, call);
  device.collect();
  Arena arena;
  Queue::Submission submission;
  const std::span infos = arena.copy(items(call.pSubmits, call.submitCount));
  bool ends_frame = false;
  for (auto& info : infos) {
    wrap_batch(*queue, info, submission, arena);
    const auto* boundary = find_in_chain<VkFrameBoundaryEXT>(info.pNext, VK_STRUCTURE_TYPE_FRAME_BOUNDARY_EXT);
    ends_frame |= boundary != nullptr && (boundary->flags & VK_FRAME_BOUNDARY_FRAME_END_BIT_EXT) != 0;
  }
  VkFence fence = queue->fence_for(submission);
  Args changed = call;
  changed.pSubmits = infos.data();
  if (call.fence == VK_NULL_HANDLE) changed.fence = fence;
  feed::HostCall timed;
  {
    const auto own_queue = lock_for_hud(device, queue);
    timed = forward_timed(device, changed, Activity::submit);
    call.result = changed.result;
    if (call.result != VK_SUCCESS) return queue->abandon(submission);
    if (fence != VK_NULL_HANDLE && fence != changed.fence) device.next.vkQueueSubmit(call.queue, 0, nullptr, fence);
  }
  submission.time = timed.begin;
  timed.queue = queue->number;
  timed.batches = submission.runs.size();
  timed.number = device.launcher.submits++;

  const std::scoped_lock lock(device.mutex);
  timed.disturbed = device.launcher.has_disturbed(device.pauses_at_submit);
  timed.serial = queue->submitted(std::move(submission));
  device.outlet->send(timed);
  const uint64_t ns = timed.begin + timed.ns - std::exchange(device.last_submit_end, timed.begin + timed.ns);
  device.at_boundary = ends_frame;
  if (ends_frame) end_frame(device, false);
  // A program may load for a while before it opens its window.
  const bool may_present = device.launcher.frames > 0 || !device.present_modes.empty() ||
                           (device.may_have_frames && timed.begin - device.created < feed::longest_wait_for_frame_ns);
  if (!may_present && !timed.disturbed) device.launcher.watch_for_hitch(timed.number, ns);
}

void present(Device& device, args::vkQueuePresentKHR& call) {
  Queue* queue = device.queue(call.queue);
  {
    const auto own_queue = lock_for_hud(device, queue);
    VkPresentInfoKHR info = *call.pPresentInfo;
    // A driver may wait for the present's semaphores in the HUD's submit, and that is not the program's CPU time.
    const uint64_t begin = feed::clock_ns();
    if (queue != nullptr) device.hud.draw(*queue, info);
    args::vkQueuePresentKHR changed{call.queue, &info};
    feed::HostCall timed = forward_timed(device, changed, Activity::present);
    timed.ns += std::exchange(timed.begin, begin) - begin;
    device.outlet->send(timed);
    call.result = changed.result;
  }
  device.collect();
  if (call.pPresentInfo->swapchainCount == 0) return;
  const std::scoped_lock lock(device.mutex);
  // Right after a frame boundary, a present shows the frame that has just been counted.
  if (std::exchange(device.at_boundary, false)) return;
  const VkPresentModeKHR mode = device.present_modes[*call.pPresentInfo->pSwapchains];
  end_frame(device, mode == VK_PRESENT_MODE_FIFO_KHR || mode == VK_PRESENT_MODE_FIFO_RELAXED_KHR);
}

void create_swapchain(Device& device, args::vkCreateSwapchainKHR& call) {
  VkSwapchainCreateInfoKHR info = *call.pCreateInfo;
  const bool gets_hud = device.hud.prepare(info);
  args::vkCreateSwapchainKHR changed{call.device, &info, call.pAllocator, call.pSwapchain};
  create_object(device, changed);
  call.result = changed.result;
  if (call.result != VK_SUCCESS) return;
  if (gets_hud) device.hud.add(*call.pSwapchain, info);
  const std::scoped_lock lock(device.mutex);
  device.present_modes[*call.pSwapchain] = info.presentMode;
}

void destroy_swapchain(Device& device, args::vkDestroySwapchainKHR& call) {
  {
    const std::scoped_lock lock(device.mutex);
    device.present_modes.erase(call.swapchain);
  }
  device.hud.remove(call.swapchain);
  destroy_object(device, call);
}

// `semaphore` and `fence` belong to `call`.
void acquire(Device& device, CallRef call, VkSwapchainKHR swapchain, VkSemaphore& semaphore, VkFence& fence,
             const uint32_t* index) {
  VkSemaphore own = device.hud.semaphore_for_acquire(swapchain);
  VkSemaphore to_signal = own != VK_NULL_HANDLE ? std::exchange(semaphore, own) : VK_NULL_HANDLE;
  VkFence to_set = own != VK_NULL_HANDLE ? std::exchange(fence, VK_NULL_HANDLE) : VK_NULL_HANDLE;
  feed::HostCall timed = forward_timed(device, call, Activity::acquire);
  if (own != VK_NULL_HANDLE && (call.result() == VK_SUCCESS || call.result() == VK_SUBOPTIMAL_KHR))
    device.hud.erase(swapchain, *index, own, to_signal, to_set);
  timed.ns = feed::clock_ns() - timed.begin;
  send_if_slow(device, timed);
}

void acquire1(Device& device, args::vkAcquireNextImageKHR& call) {
  acquire(device, call, call.swapchain, call.semaphore, call.fence, call.pImageIndex);
}

void acquire2(Device& device, args::vkAcquireNextImage2KHR& call) {
  VkAcquireNextImageInfoKHR info = *call.pAcquireInfo;
  call.pAcquireInfo = &info;
  acquire(device, call, info.swapchain, info.semaphore, info.fence, call.pImageIndex);
}

template <Activity Kind>
void wait_on_host(Device& device, CallRef call) {
  const feed::HostCall timed = forward_timed(device, call, Kind);
  send_if_slow(device, timed);
  if (call.result() == VK_SUCCESS) device.collect();
}

// Every function of a queue has it as its first argument.
void use_queue(Device& device, CallRef call) {
  Queue* queue = device.queue(load<VkQueue>(call.arguments()));
  const auto own_queue = lock_for_hud(device, queue);
  if (call.call() == Call::vkQueueWaitIdle) return wait_on_host<Activity::wait>(device, call);
  if (queue != nullptr && call.call() != Call::vkQueueBindSparse) queue->label(call);
  forward(device, call);
}

void wait_for_device(Device& device, CallRef call) {
  std::vector<std::unique_lock<std::recursive_mutex>> locks;
  for (const auto& queue : device.queues) locks.push_back(lock_for_hud(device, queue.get()));
  wait_on_host<Activity::wait>(device, call);
}

}  // namespace

void add_queue_hooks(Hooks& hooks) {
  hooks.add<args::vkQueueSubmit, submit<args::vkQueueSubmit>>();
  hooks.add<args::vkQueueSubmit2, submit<args::vkQueueSubmit2>>();
  hooks.add<args::vkQueuePresentKHR, present>();
  hooks.add<args::vkCreateSwapchainKHR, create_swapchain>();
  hooks.add<args::vkDestroySwapchainKHR, destroy_swapchain>();
  hooks.add<args::vkAcquireNextImageKHR, acquire1>();
  hooks.add<args::vkAcquireNextImage2KHR, acquire2>();
  hooks.add({Call::vkWaitForFences, Call::vkWaitSemaphores, Call::vkGetQueryPoolResults}, wait_on_host<Activity::wait>);
  hooks.add({Call::vkWaitForPresentKHR}, wait_on_host<Activity::present>);
  hooks.add({Call::vkDeviceWaitIdle}, wait_for_device);
  hooks.add({Call::vkQueueWaitIdle, Call::vkQueueBindSparse, Call::vkQueueBeginDebugUtilsLabelEXT,
             Call::vkQueueEndDebugUtilsLabelEXT, Call::vkQueueInsertDebugUtilsLabelEXT},
            use_queue);
}

}  // namespace gpuwhy::timer
