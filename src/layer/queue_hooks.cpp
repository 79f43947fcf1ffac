// Submitting, and the signals of the host that let submitted work go on.

#include "layer/capturer.h"
#include "layer/cues.h"
#include "layer/frame_boundary.h"
#include "layer/hooks.h"
#include "layer/session.h"
#include "layer/trigger.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

void add_commands(Device& device, SubmittedBatch& batch, VkCommandBuffer handle) {
  const CommandBuffer* commands = CommandBuffer::of(handle);
  if (commands == nullptr) return;
  batch.command_buffers.push_back(commands->id);
  for (VkEvent event : commands->host_events) {
    const ObjectId id = device.id_of(VK_OBJECT_TYPE_EVENT, event);
    if (id != ObjectId::none && device.next.vkGetEventStatus(device.gpu.device, event) == VK_EVENT_RESET) {
      batch.host_events.push_back(id);
    }
  }
}

TimelineValue timeline_value(const Device& device, VkSemaphore semaphore, uint64_t value) {
  return {device.id_of(VK_OBJECT_TYPE_SEMAPHORE, semaphore), value};
}

SubmittedBatch batch_in(Device& device, const VkSubmitInfo& info) {
  SubmittedBatch batch;
  for (VkCommandBuffer handle : items(info.pCommandBuffers, info.commandBufferCount))
    add_commands(device, batch, handle);
  const auto* values =
      find_in_chain<VkTimelineSemaphoreSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  if (values == nullptr) return batch;
  const auto pair_up = [&](std::span<const VkSemaphore> semaphores, std::span<const uint64_t> numbers, auto& into) {
    for (size_t index = 0; index < std::min(semaphores.size(), numbers.size()); ++index) {
      into.push_back(timeline_value(device, semaphores[index], numbers[index]));
    }
  };
  pair_up(items(info.pWaitSemaphores, info.waitSemaphoreCount),
          items(values->pWaitSemaphoreValues, values->waitSemaphoreValueCount), batch.waits);
  pair_up(items(info.pSignalSemaphores, info.signalSemaphoreCount),
          items(values->pSignalSemaphoreValues, values->signalSemaphoreValueCount), batch.signals);
  return batch;
}

SubmittedBatch batch_in(Device& device, const VkSubmitInfo2& info) {
  SubmittedBatch batch;
  for (const auto& commands : items(info.pCommandBufferInfos, info.commandBufferInfoCount)) {
    add_commands(device, batch, commands.commandBuffer);
  }
  for (const auto& wait : items(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount)) {
    batch.waits.push_back(timeline_value(device, wait.semaphore, wait.value));
  }
  for (const auto& signal : items(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount)) {
    batch.signals.push_back(timeline_value(device, signal.semaphore, signal.value));
  }
  return batch;
}

void add_handles(const VkSubmitInfo& info, std::vector<VkCommandBuffer>& handles) {
  std::ranges::copy(items(info.pCommandBuffers, info.commandBufferCount), std::back_inserter(handles));
}

void add_handles(const VkSubmitInfo2& info, std::vector<VkCommandBuffer>& handles) {
  for (const auto& one : items(info.pCommandBufferInfos, info.commandBufferInfoCount))
    handles.push_back(one.commandBuffer);
}

// Forwards a call that lets work run, once that work has been tracked, and gives that work. `submitted_to` is null for
// a signal of the host.
std::vector<SubmittedBatch> release_work(Device& device, std::unique_lock<std::mutex> lock, CallRef call,
                                         Queue* submitted_to) {
  std::vector<SubmittedBatch> runnable = device.order.take_runnable();
  if (!device.capturer) {
    for (const SubmittedBatch& batch : runnable) device.follow(batch);
    // A capture cannot begin before the driver has a submit, whose queue is still locked. A signal has only this lock.
    if (submitted_to != nullptr) lock.unlock();
    device.forward(call);
    return runnable;
  }
  device.capturer->execute(runnable);
  // This work may be what ends the program.
  preserve(device);
  device.forward(call);
  device.capturer->expect(check(call.result(), std::format("the program's {}", call.name())));
  if (submitted_to != nullptr) device.capturer->submitted(*submitted_to);
  device.capturer->settle();
  return runnable;
}

void after_work(Device& device, const std::vector<SubmittedBatch>& released) {
  for (const SubmittedBatch& batch : released) {
    if (batch.ends_frame) end_frame_at_boundary(device, *batch.ends_frame);
  }
  end_if_due(device);
}

template <class Args>
void submit(Device& device, Args& call) {
  Queue* queue = device.queue(call.queue);
  if (queue == nullptr) return device.forward(call);
  if (const uint64_t number = Session::get().count_submit(); has_cue_at_submit(number)) {
    std::vector<VkCommandBuffer> handles;
    for (const auto& info : items(call.pSubmits, call.submitCount)) add_handles(info, handles);
    before_submit(device, *queue, number, handles);
  }
  std::vector<SubmittedBatch> released;
  {
    const std::scoped_lock own_queue(queue->mutex);
    std::unique_lock lock(device.mutex);
    device.journal(call);
    ++device.progress.submits_in_frame;
    const uint64_t number = device.capturer ? device.capturer->count_submit() : 0;
    for (const auto& info : items(call.pSubmits, call.submitCount)) {
      SubmittedBatch batch = batch_in(device, info);
      batch.queue = queue;
      batch.submit = number;
      batch.ends_frame = frame_end_in(device, info.pNext);
      device.order.add(std::move(batch));
    }
    released = release_work(device, std::move(lock), call, queue);
  }
  after_work(device, released);
}

void signal_from_host(Device& device, CallRef call) {
  std::unique_lock lock(device.mutex);
  device.journal(call);
  if (const auto* signal = call.as<args::vkSignalSemaphore>()) {
    device.order.signal(timeline_value(device, signal->pSignalInfo->semaphore, signal->pSignalInfo->value));
  } else {
    device.order.set_event(device.id_of(VK_OBJECT_TYPE_EVENT, call.get<args::vkSetEvent>().event));
  }
  const std::vector<SubmittedBatch> released = release_work(device, std::move(lock), call, nullptr);
  after_work(device, released);
}

void create_semaphore(Device& device, args::vkCreateSemaphore& call) {
  device.forward(call);
  if (call.result != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  const Object* semaphore = device.track_created(call);
  const auto* type =
      find_in_chain<VkSemaphoreTypeCreateInfo>(call.pCreateInfo->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
  if (semaphore != nullptr && type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE) {
    device.order.add_timeline(semaphore->id, type->initialValue);
  }
}

void share_semaphore(Device& device, CallRef call) {
  device.forward(call);
  const auto* exported = call.as<args::vkGetSemaphoreFdKHR>();
  VkSemaphore semaphore = exported != nullptr
                              ? exported->pGetFdInfo->semaphore
                              : call.get<args::vkImportSemaphoreFdKHR>().pImportSemaphoreFdInfo->semaphore;
  const std::scoped_lock lock(device.mutex);
  device.order.share(device.id_of(VK_OBJECT_TYPE_SEMAPHORE, semaphore));
}

// Every function of a queue has it as its first argument.
Queue* queue_in(const Device& device, CallRef call) {
  return device.queue(load<VkQueue>(call.arguments()));
}

void use_queue(Device& device, CallRef call) {
  Queue* queue = queue_in(device, call);
  if (queue == nullptr) return device.forward(call);
  const std::scoped_lock own_queue(queue->mutex);
  device.forward(call);
}

void label_queue(Device& device, CallRef call) {
  if (Queue* queue = queue_in(device, call)) {
    before_queue_label(device, *queue, call);
    const std::scoped_lock lock(device.mutex);
    device.follow_label(*queue, call);
    device.journal(call);
  }
  use_queue(device, call);
}

void wait_for_queue(Device& device, CallRef call) {
  use_queue(device, call);
  waited_for_all(device);
}

void bind_sparse(Device& device, CallRef call) {
  device.note("the program binds sparse resources, which gpuwhy hides because it cannot replay them", true);
  use_queue(device, call);
}

void wait_for_device(Device& device, CallRef call) {
  std::vector<std::unique_lock<std::timed_mutex>> locks;
  locks.reserve(device.queues.size());
  for (const auto& queue : device.queues) locks.emplace_back(queue->mutex);
  device.forward(call);
  waited_for_all(device);
}

}  // namespace

void add_queue_hooks(Hooks& hooks) {
  hooks.add<args::vkQueueSubmit, submit<args::vkQueueSubmit>>();
  hooks.add<args::vkQueueSubmit2, submit<args::vkQueueSubmit2>>();
  hooks.add({Call::vkSignalSemaphore, Call::vkSetEvent}, signal_from_host);
  hooks.add<args::vkCreateSemaphore, create_semaphore>();
  hooks.add({Call::vkGetSemaphoreFdKHR, Call::vkImportSemaphoreFdKHR}, share_semaphore);
  hooks.add(
      {Call::vkQueueBeginDebugUtilsLabelEXT, Call::vkQueueEndDebugUtilsLabelEXT, Call::vkQueueInsertDebugUtilsLabelEXT},
      label_queue);
  hooks.add({Call::vkQueueWaitIdle}, wait_for_queue);
  hooks.add({Call::vkQueueBindSparse}, bind_sparse);
  hooks.add({Call::vkDeviceWaitIdle}, wait_for_device);
}

}  // namespace gpuwhy::layer
