#pragma once

#include <map>
#include <unordered_map>

#include "capture/callstacks.h"
#include "vulkan/state/callstack_records.h"

namespace gpuwhy::import {

// Gives events the stacks from which their commands were recorded, and puts names to the addresses in those.
class CallstackTable {
 public:
  // For a new recording of the command buffer.
  void forget(vulkan::ObjectId command_buffer) { recordings_.erase(command_buffer); }
  Result<void> keep(const vulkan::record::Callstacks& stacks);
  void keep(vulkan::record::Modules modules) { modules_ = std::move(modules.modules); }
  // The command at this offset of the command buffer's recording has become an event.
  void attach(vulkan::ObjectId command_buffer, uint64_t offset, capture::EventId event);

  // Adds what the stacks lack to `lacks`, in words. `folder` is for scratch files.
  Result<capture::Callstacks> finish(const Path& addr2line, const Path& folder, std::vector<std::string>& lacks);

 private:
  using Stack = std::vector<vulkan::record::StackFrame>;

  std::vector<vulkan::record::Modules::Module> modules_;
  std::map<Stack, size_t> stacks_;
  std::vector<std::pair<capture::EventId, size_t>> of_events_;
  std::unordered_map<vulkan::ObjectId, std::unordered_map<uint64_t, size_t>> recordings_;  // stacks by offset
};

}  // namespace gpuwhy::import
