#pragma once

#include <map>

#include "capture/writer.h"
#include "vulkan/state/check_records.h"

namespace gpuwhy::import {

// Ties the host's waits, and the messages of a validation layer, to events. docs/format.md gives their form.
class CheckLog {
 public:
  void wait(const vulkan::record::HostWait& wait, capture::EventId last);
  void message(vulkan::record::LayerMessage message);

  // For a new recording of the command buffer.
  void forget(vulkan::ObjectId command_buffer) { recordings_.erase(command_buffer); }
  // The command at this offset of the command buffer's recording has become an event.
  void command(vulkan::ObjectId command_buffer, uint64_t offset, capture::EventId event);
  void host_call(vulkan::Call call, capture::EventId event);

  [[nodiscard]] size_t messages() const { return messages_.size(); }
  Result<void> write(capture::Writer& writer) const;

 private:
  void add(const vulkan::record::LayerMessage& message, std::optional<capture::EventId> event);

  std::map<vulkan::ObjectId, std::multimap<uint64_t, vulkan::record::LayerMessage>> recordings_;  // by offset
  std::map<vulkan::Call, capture::EventId> last_calls_;
  std::map<std::string, size_t> kept_;  // by id
  Json waits_ = Json::array();
  Json messages_ = Json::array();
};

}  // namespace gpuwhy::import
