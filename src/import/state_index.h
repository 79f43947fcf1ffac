#pragma once

// What lets the state at any event be found without reading the events before it.

#include "base/wire.h"
#include "capture/writer.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::import {

// Writes state marks. It knows nothing of what commands mean, only when one makes an earlier one pointless: when both
// set the same part of the same state in the same way.
class StateIndex {
 public:
  explicit StateIndex(capture::Writer& writer) : writer_(writer) {}

  // The commands after `last` are this buffer's. Unless it `starts_afresh`, the state of the open pass lasts.
  Result<void> enter(vulkan::ObjectId command_buffer, bool starts_afresh, capture::EventId last);
  // Once the command's event, if it has one, has been added as `last`.
  Result<void> follow(vulkan::CallRef call, capture::EventId last);

 private:
  using Setters = std::unordered_map<std::string, capture::EventId>;  // by what they set

  Result<void> mark(capture::StateMark::Reason reason, capture::EventId last);

  capture::Writer& writer_;
  capture::ObjectId command_buffer_{};
  capture::EventId marked_{};
  Setters bound_;
  Setters of_pass_;
  std::optional<capture::EventId> condition_;
  WireWriter key_;
};

// Notes the descriptor sets that a call of the host changes. With no event, it is the last row of replay data.
Result<void> index_changes(capture::Writer& writer, vulkan::CallRef call, std::optional<capture::EventId> event);

}  // namespace gpuwhy::import
