#include "trim/timeline.h"

namespace gpuwhy::trim {

using namespace vulkan;

std::optional<EventId> trimmed_id(std::span<const EventRun> runs, EventId original) {
  const auto after = std::ranges::upper_bound(runs, original, {}, &EventRun::original);
  if (after == runs.begin()) return std::nullopt;
  const EventRun& run = *std::prev(after);
  const int64_t along = std::to_underlying(original) - std::to_underlying(run.original);
  return along < run.count ? std::optional(EventId{std::to_underlying(run.trimmed) + along}) : std::nullopt;
}

void Timeline::count(EventId original) {
  ++events_;
  if (original == EventId{0}) return;
  EventRun* last = runs_.empty() ? nullptr : &runs_.back();
  if (last != nullptr && std::to_underlying(last->original) + last->count == std::to_underlying(original) &&
      std::to_underlying(last->trimmed) + last->count == events_) {
    ++last->count;
  } else {
    runs_.push_back({original, EventId{events_}, 1});
  }
}

std::vector<EventRun> Timeline::runs() const {
  std::vector<EventRun> sorted = runs_;
  std::ranges::sort(sorted, {}, &EventRun::original);
  return sorted;
}

Result<void> Timeline::host_event(ByteView record, EventId original) {
  TRY(end_batch());
  count(original);
  return draft_.copy(record);
}

Result<void> Timeline::submit(ByteView record, EventId original) {
  submits_.emplace(original, submits_.size());
  return host_event(record, original);
}

Result<void> Timeline::enter(const capture::Event& event, ObjectId command_buffer) {
  if (batch() != event.batch) TRY(end_batch());
  if (!event.queue || !submits_.contains(event.submit.value_or(EventId{0})))
    return record::damaged(record::Type::execute);
  if (std::ranges::contains(command_buffers_, command_buffer)) return {};
  if (batch_) TRY(end_recording());
  batch_ = event;
  command_buffers_.push_back(command_buffer);
  for (Waiting& marker : std::exchange(waiting_[*event.queue], {})) add_marker(*event.queue, std::move(marker));
  return {};
}

void Timeline::command(ByteView call, EventId original) {
  count(original);
  calls_.raw(call);
}

void Timeline::add_marker(capture::ObjectId queue, Waiting marker) {
  if (!batch_ || batch_->queue != queue) return waiting_[queue].push_back(std::move(marker));
  if (marker.original) count(*marker.original);
  calls_.raw(marker.call);
}

void Timeline::begin_marker(capture::ObjectId queue, ByteView call, EventId original) {
  add_marker(queue, {{call.begin(), call.end()}, original});
}

void Timeline::end_marker(capture::ObjectId queue, CallRef call) {
  add_marker(queue, {edit::encoded(call), std::nullopt});
}

Result<void> Timeline::end_recording() {
  TRY(draft_.write(record::Recording{command_buffers_.back(), calls_.bytes()}));
  calls_.clear();
  return {};
}

Result<void> Timeline::end_batch() {
  if (!batch_) return {};
  TRY(end_recording());
  const capture::Event ended = *std::exchange(batch_, std::nullopt);
  return draft_.write(record::Execute{replay::vulkan_id(*ended.queue), submits_.at(*ended.submit),
                                      std::exchange(command_buffers_, {})});
}

}  // namespace gpuwhy::trim
