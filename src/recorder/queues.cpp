#include "recorder/queues.h"

#include <ranges>

#include "recorder/device.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;

// A program that begins labels and never ends them must not make us grow.
constexpr size_t most_open_labels = 64;

void open_label(std::vector<std::string>& open, std::string_view name) {
  if (open.size() == most_open_labels) open.erase(open.begin());
  open.emplace_back(name);
}

}  // namespace

Queues::Queues(Device& device) : device_(device), owner_(device.gpu) {}

void Queues::create(const VkDeviceCreateInfo& info, std::span<const VkQueueFamilyProperties> families) {
  const DeviceFunctions& vk = device_.next;
  for (const VkDeviceQueueCreateInfo& wanted : items(info.pQueueCreateInfos, info.queueCreateInfoCount)) {
    const uint32_t family = wanted.queueFamilyIndex;
    const VkQueueFlags flags = family < families.size() ? families[family].queueFlags : 0;
    if ((flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)) == 0) continue;
    // A mark may not stand inside video coding.
    if ((flags & (VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_ENCODE_BIT_KHR)) != 0) continue;
    const Result<VkCommandPool> pool =
        owner_.create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family}, "");
    if (!pool) continue;
    pools_.emplace(family, *pool);
    for (uint32_t index = 0; index < wanted.queueCount; ++index) {
      VkQueue handle = VK_NULL_HANDLE;
      const VkDeviceQueueInfo2 flagged{VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, wanted.flags, family, index};
      if (wanted.flags == 0) vk.vkGetDeviceQueue(device_.gpu.device, family, index, &handle);
      if (wanted.flags != 0) vk.vkGetDeviceQueue2(device_.gpu.device, &flagged, &handle);
      if (handle == VK_NULL_HANDLE) continue;
      device_.gpu.set_loader_data(device_.gpu.device, handle);
      queues_[handle] = {.family = family, .index = index, .flags = flags};
    }
  }
}

std::vector<VkQueue> Queues::handles() const {
  return queues_ | std::views::keys | std::ranges::to<std::vector>();
}

void Queues::reached(TimelinePoint point) const {
  device_.objects.with(VK_OBJECT_TYPE_SEMAPHORE, point.semaphore,
                       [&](flight::Object& object) { object.value = std::max(object.value, point.value); });
}

void Queues::release(Queue& queue, Slot& slot) {
  flight::Batch& batch = device_.record->header().batches[slot.index];
  flight::publish(batch.number, 0);
  device_.record->release(std::exchange(batch.details, 0));
  slot.recordings.clear();
  queue.free_slots.push_back(&slot);
}

void Queues::retire() {
  const auto& batches = device_.record->header().batches;
  for (auto& [handle, queue] : queues_) {
    while (!queue.in_flight.empty() && device_.crumbs.is_finished(batches[queue.in_flight.front()->index].crumb)) {
      for (const TimelinePoint point : queue.in_flight.front()->signals) reached(point);
      release(queue, *queue.in_flight.front());
      queue.in_flight.pop_front();
    }
  }
}

Queues::Slot* Queues::take_slot(Queue& queue) {
  if (!queue.free_slots.empty()) {
    Slot* slot = queue.free_slots.back();
    queue.free_slots.pop_back();
    return slot;
  }
  const uint32_t crumb = slots_.size() < flight::most_batches ? device_.record->take_crumb() : 0;
  if (crumb == 0) return nullptr;
  flight::Header& header = device_.record->header();
  header.batches[slots_.size()].crumb = crumb;
  return &slots_.emplace_back(header.facts.batch_slots++);
}

VkCommandBuffer Queues::tail_of(Slot& slot, uint32_t family) {
  VkCommandBuffer& tail = slot.tail;
  if (tail != VK_NULL_HANDLE) return tail;
  const DeviceFunctions& vk = device_.next;
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                               pools_.at(family), VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  // Its crumb shows that it has run before any fence does.
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  VkCommandBuffer made = VK_NULL_HANDLE;
  if (vk.vkAllocateCommandBuffers(device_.gpu.device, &allocation, &made) != VK_SUCCESS) return VK_NULL_HANDLE;
  device_.gpu.set_loader_data(device_.gpu.device, made);
  if (vk.vkBeginCommandBuffer(made, &begin) != VK_SUCCESS) return VK_NULL_HANDLE;
  const uint32_t crumb = device_.record->header().batches[slot.index].crumb;
  if (device_.tier() == flight::Tier::buffer_markers) {
    device_.crumbs.write_buffer_markers(made, crumb, 1);
  } else {
    device_.crumbs.write_between(made, crumb, 1);
  }
  if (vk.vkEndCommandBuffer(made) == VK_SUCCESS) tail = made;
  return tail;
}

void Queues::clear_crumbs(const Recording& recording) const {
  if (!recording.simultaneous && recording.crumb != 0) device_.crumbs.clear(recording.crumb);
  for (const auto& secondary : recording.secondaries) clear_crumbs(*secondary);
}

flight::Offset Queues::describe(VkQueue handle, const Queue& queue, const Slot& slot, const Submitted& batch) {
  RecordFile& record = *device_.record;
  details_.clear();
  details_.raw(bytes_of(flight::BatchDetails{handle_value(handle), queue.family, queue.index, queue.flags,
                                             static_cast<uint32_t>(queue.own_labels.size()), record.facts().submits - 1,
                                             record.facts().frames, flight::now()}));
  details_.number(slot.recordings.size());
  for (const auto& recording : slot.recordings) details_.number(recording->block);
  details_.number(queue.own_labels.size() + queue.command_labels.size());
  for (const auto* labels : {&queue.own_labels, &queue.command_labels}) {
    for (const std::string& label : *labels) details_.sized(text_bytes(label));
  }
  for (const auto* points : {&batch.waits, &batch.signals}) {
    details_.number(points->size());
    for (const auto [semaphore, value] : *points) {
      details_.number(semaphore);
      details_.number(value);
    }
  }
  const flight::Offset block = record.allocate(details_.size());
  if (block == 0) return 0;
  std::ranges::copy(details_.bytes(), record.contents<uint8_t>(block));
  record.publish(block, flight::Block::Kind::batch);
  return block;
}

VkCommandBuffer Queues::watch(VkQueue handle, Submitted batch) {
  const std::scoped_lock lock(mutex_);
  if (device_.record->is_frozen()) return VK_NULL_HANDLE;
  retire();
  flight::Header& header = device_.record->header();
  const auto found = queues_.find(handle);
  Slot* slot = found != queues_.end() ? take_slot(found->second) : nullptr;
  VkCommandBuffer tail = slot != nullptr ? tail_of(*slot, found->second.family) : VK_NULL_HANDLE;
  if (tail == VK_NULL_HANDLE) {
    if (slot != nullptr) release(found->second, *slot);
    ++header.facts.unwatched_batches;
    return VK_NULL_HANDLE;
  }

  Queue& queue = found->second;
  for (VkCommandBuffer one : batch.commands) {
    if (const CommandBuffer* commands = CommandBuffer::of(one)) slot->recordings.push_back(commands->recording());
  }
  flight::Batch& stored = header.batches[slot->index];
  stored.details = describe(handle, queue, *slot, batch);
  for (const auto& recording : slot->recordings) {
    clear_crumbs(*recording);
    queue.command_labels.resize(queue.command_labels.size() -
                                std::min(recording->ended_labels, queue.command_labels.size()));
    for (const std::string& label : recording->open_labels) open_label(queue.command_labels, label);
  }
  slot->signals = std::move(batch.signals);
  device_.crumbs.clear(stored.crumb);
  queue.in_flight.push_back(slot);
  flight::publish(stored.number, ++header.facts.batches);
  return tail;
}

void Queues::take_back(VkQueue handle, size_t batches) {
  const std::scoped_lock lock(mutex_);
  for (; batches > 0 && !device_.record->is_frozen() && !queues_.at(handle).in_flight.empty(); --batches) {
    release(queues_.at(handle), *queues_.at(handle).in_flight.back());
    queues_.at(handle).in_flight.pop_back();
  }
}

void Queues::label(VkQueue handle, CallRef call) {
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(handle);
  const std::optional<Label> label = label_in(call);
  if (found == queues_.end() || !label) return;
  std::vector<std::string>& open = found->second.own_labels;
  if (label->action == Label::Action::begin) open_label(open, label->name);
  if (label->action == Label::Action::end && !open.empty()) open.pop_back();
}

}  // namespace gpuwhy::recorder
