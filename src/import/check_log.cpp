#include "import/check_log.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using capture::EventId;

constexpr size_t most_of_one_id = 1000;

}  // namespace

void CheckLog::wait(const record::HostWait& wait, EventId last) {
  waits_.push_back({last, wait.object, wait.value});
}

void CheckLog::message(record::LayerMessage message) {
  if (message.command_buffer != ObjectId::none) {
    auto& recording = recordings_[message.command_buffer];
    const uint64_t offset = message.offset;
    recording.emplace(offset, std::move(message));
    return;
  }
  const std::optional<Call> call = schema::find_call(message.call);
  const auto last = call ? last_calls_.find(*call) : last_calls_.end();
  add(message, last != last_calls_.end() ? std::optional(last->second) : std::nullopt);
}

void CheckLog::command(ObjectId command_buffer, uint64_t offset, EventId event) {
  const auto recording = recordings_.find(command_buffer);
  if (recording == recordings_.end()) return;
  for (auto [at, end] = recording->second.equal_range(offset); at != end; ++at) add(at->second, event);
}

void CheckLog::host_call(Call call, EventId event) {
  last_calls_[call] = event;
}

void CheckLog::add(const record::LayerMessage& message, std::optional<EventId> event) {
  if (++kept_[message.id] > most_of_one_id) return;
  messages_.push_back({{"id", message.id},
                       {"severity", message.is_error ? "error" : "warning"},
                       {"text", message.text},
                       {"objects", message.objects},
                       {"count", message.count},
                       {"event", event ? Json(*event) : Json()}});
}

Result<void> CheckLog::write(capture::Writer& writer) const {
  TRY(writer.set_meta("host_waits", waits_));
  return writer.set_meta("messages", messages_);
}

}  // namespace gpuwhy::import
