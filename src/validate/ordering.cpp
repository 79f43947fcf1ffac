#include "validate/ordering.h"

#include "analysis/objects.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::validate {
namespace {

using namespace vulkan;
using capture::Event;
using capture::EventId;
using capture::Kind;

constexpr VkPipelineStageFlags2 all_stages = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;

}  // namespace

Result<Ordering> Ordering::of(const capture::Capture& capture) {
  Ordering ordering;
  Arena arena;
  for (const capture::Object& semaphore : TRY(capture.objects("semaphore", std::nullopt, {})).items) {
    const auto* creation =
        TRY(analysis::call_in(TRY(capture.payload(semaphore.id)), arena)).as<args::vkCreateSemaphore>();
    if (creation == nullptr) continue;
    const auto* type = find_in_chain<VkSemaphoreTypeCreateInfo>(creation->pCreateInfo->pNext,
                                                                VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    if (type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE)
      ordering.timelines_.insert(analysis::vulkan_id(semaphore.id));
  }
  for (const Event& submit : TRY(capture.events({.kind = Kind::submit}, {})).items) {
    arena.reset();
    TRY(ordering.add(submit, TRY(analysis::call_in(TRY(capture.payload(submit.id)), arena))));
  }
  for (const Event& present : TRY(capture.events({.kind = Kind::present}, {.limit = 1})).items)
    ordering.first_present_ = present.id;

  const Json waits = TRY(capture.meta("host_waits"));
  ordering.knows_host_waits_ = waits.is_array();
  for (const Json& wait : waits)
    ordering.host_waits_.emplace_back(wait.at(0).get<EventId>(),
                                      Wait{wait.at(1).get<ObjectId>(), wait.at(2).get<uint64_t>()});
  return ordering;
}

Result<void> Ordering::add(const Event& submit, CallRef call) {
  const auto add_all = [&](const auto* given) {
    if (given == nullptr) return;
    for (const auto& info : items(given->pSubmits, given->submitCount)) add(submit, info);
    signal(submit, id_in(given->fence), 0);
  };
  add_all(call.as<args::vkQueueSubmit>());
  add_all(call.as<args::vkQueueSubmit2>());
  return {};
}

void Ordering::add(const Event& submit, const VkSubmitInfo& info) {
  const VkTimelineSemaphoreSubmitInfo none{};
  const auto* found =
      find_in_chain<VkTimelineSemaphoreSubmitInfo>(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  const VkTimelineSemaphoreSubmitInfo& values = found != nullptr ? *found : none;
  const auto at = [](auto list, size_t index) -> uint64_t { return index < list.size() ? list[index] : 0; };

  Batch batch{submit.id};
  for (size_t index = 0; VkSemaphore semaphore : items(info.pWaitSemaphores, info.waitSemaphoreCount)) {
    batch.waits.push_back({id_in(semaphore),
                           at(items(values.pWaitSemaphoreValues, values.waitSemaphoreValueCount), index),
                           at(items(info.pWaitDstStageMask, info.waitSemaphoreCount), index)});
    ++index;
  }
  for (VkCommandBuffer commands : items(info.pCommandBuffers, info.commandBufferCount))
    batch.command_buffers.push_back(id_in(commands));
  for (size_t index = 0; VkSemaphore semaphore : items(info.pSignalSemaphores, info.signalSemaphoreCount))
    signal(submit, id_in(semaphore),
           at(items(values.pSignalSemaphoreValues, values.signalSemaphoreValueCount), index++));
  queues_[submit.queue.value_or(capture::ObjectId{})].push_back(std::move(batch));
}

void Ordering::add(const Event& submit, const VkSubmitInfo2& info) {
  Batch batch{submit.id};
  for (const VkSemaphoreSubmitInfo& wait : items(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount))
    batch.waits.push_back({id_in(wait.semaphore), wait.value, wait.stageMask});
  for (const auto& commands : items(info.pCommandBufferInfos, info.commandBufferInfoCount))
    batch.command_buffers.push_back(id_in(commands.commandBuffer));
  for (const VkSemaphoreSubmitInfo& one : items(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount))
    signal(submit, id_in(one.semaphore), one.value);
  queues_[submit.queue.value_or(capture::ObjectId{})].push_back(std::move(batch));
}

void Ordering::signal(const Event& submit, ObjectId object, uint64_t value) {
  if (object != ObjectId::none) signals_[object].push_back({submit.id, submit.last.value_or(submit.id), value});
}

// The last event that a wait at `at` is known to be for. Nothing if its signal was given before the capture.
std::optional<EventId> Ordering::signalled(const Wait& wait, EventId at) const {
  if (wait.object == ObjectId::none) return at;
  const auto found = signals_.find(wait.object);
  // Acquiring an image signals once an earlier present of it is over.
  if (found == signals_.end())
    return !timelines_.contains(wait.object) && first_present_ && *first_present_ <= at ? std::optional(at)
                                                                                        : std::nullopt;
  const bool is_timeline = timelines_.contains(wait.object);
  std::optional<EventId> last;
  for (const Signal& one : found->second) {
    if (is_timeline ? one.value <= wait.value : one.submit <= at) last = std::max(last.value_or(one.after), one.after);
  }
  return last;
}

VkPipelineStageFlags2 Ordering::stages_waiting(const Event& first, ObjectId command_buffer) {
  const EventId submit = first.submit.value_or(first.id);
  bool host_waited = !knows_host_waits_ && ordered_before_ <= submit;
  for (; !host_waits_.empty() && host_waits_.front().first < first.id; host_waits_.pop_front()) {
    const std::optional<EventId> last = signalled(host_waits_.front().second, host_waits_.front().first);
    host_waited = host_waited || (last && *last >= ordered_before_);
  }
  if (host_waited) ordered_before_ = first.id;

  // A batch with no commands hands its waits on to the next of its queue.
  VkPipelineStageFlags2 stages = host_waited ? all_stages : 0;
  std::deque<Batch>& queue = queues_[first.queue.value_or(capture::ObjectId{})];
  for (bool reached = false; !reached && !queue.empty() && queue.front().submit <= submit; queue.pop_front()) {
    const Batch& batch = queue.front();
    reached = batch.submit == submit && std::ranges::contains(batch.command_buffers, command_buffer);
    for (const Wait& wait : batch.waits) {
      if (!signalled(wait, batch.submit)) continue;
      stages |= (wait.stages & VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT) != 0 ? all_stages : wait.stages;
    }
  }
  return stages;
}

}  // namespace gpuwhy::validate
