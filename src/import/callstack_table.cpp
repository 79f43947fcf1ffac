#include "import/callstack_table.h"

#include <ranges>

#include "base/interrupt.h"
#include "import/function_table.h"
#include "import/source_lines.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using Named = std::map<uint64_t, capture::Callstack>;  // by address

bool is_unchanged(const record::Modules::Module& module) {
  std::error_code error;
  const auto modified = std::filesystem::last_write_time(module.path, error).time_since_epoch().count();
  return !error && static_cast<uint64_t>(modified) == module.modified;
}

// The loader and the layers above ours stand between the program and us.
bool is_part_of_vulkan(const capture::StackFrame& frame) {
  const std::string name = Path(frame.module).filename();
  return name.starts_with("libvulkan.so") || name.starts_with("libVkLayer_");
}

Named names_in(const record::Modules::Module& module, const std::set<uint64_t>& addresses, const Path& addr2line,
               const Path& folder, std::vector<std::string>& lacks) {
  if (!is_unchanged(module)) {
    lacks.push_back(std::format("call stacks have no names in {}, which changed while the program ran", module.path));
    return {};
  }
  Result<Named> lines = source_lines(addr2line, module.path, addresses, folder);
  if (!lines) {
    const std::string lack = "call stacks have no lines: " + lines.error().message;
    if (!std::ranges::contains(lacks, lack)) lacks.push_back(lack);
  }
  Named named = std::move(lines).value_or(Named{});
  const FunctionTable functions(module.path);
  for (const uint64_t address : addresses) {
    capture::Callstack& frames = named[address];
    if (frames.empty()) frames.emplace_back();
    std::string name = functions.name_at(address);
    if (name.empty()) continue;
    // Where addr2line has no name for an inlined function, it gives that of the symbol around it.
    if (frames.size() > 1 && frames.front().function == name) frames.front().function.clear();
    // Debug information may give only the last part of a name.
    frames.back().function = std::move(name);
  }
  return named;
}

}  // namespace

Result<void> CallstackTable::keep(const record::Callstacks& stacks) {
  auto& by_offset = recordings_[stacks.command_buffer];
  for (WireReader in(stacks.stacks); !in.at_end();) {
    const uint64_t offset = in.number();
    WireReader frames(in.sized());
    Stack stack;
    while (!frames.at_end()) record::get(frames, stack.emplace_back());
    if (in.failed() || frames.failed()) return record::damaged(stacks.type);
    by_offset[offset] = stacks_.try_emplace(std::move(stack), stacks_.size()).first->second;
  }
  return {};
}

void CallstackTable::attach(ObjectId command_buffer, uint64_t offset, capture::EventId event) {
  const auto recording = recordings_.find(command_buffer);
  if (recording == recordings_.end()) return;
  const auto stack = recording->second.find(offset);
  if (stack != recording->second.end()) of_events_.emplace_back(event, stack->second);
}

Result<capture::Callstacks> CallstackTable::finish(const Path& addr2line, const Path& folder,
                                                   std::vector<std::string>& lacks) {
  const auto is_known = [&](uint64_t module) { return module >= 1 && module <= modules_.size(); };
  std::map<uint64_t, std::set<uint64_t>> wanted;  // by module
  for (const auto& [module, address] : stacks_ | std::views::keys | std::views::join) {
    if (is_known(module)) wanted[module].insert(address);
  }
  std::map<uint64_t, Named> named;
  for (const auto& [module, addresses] : wanted) {
    named[module] = names_in(modules_[module - 1], addresses, addr2line, folder, lacks);
    TRY(InterruptGuard::check());
  }

  capture::Callstacks all{std::vector<capture::Callstack>(stacks_.size()), std::move(of_events_)};
  for (const auto& [stack, id] : stacks_) {
    capture::Callstack& frames = all.stacks[id];
    for (const auto& [module, address] : stack) {
      for (capture::StackFrame frame : named[module].try_emplace(address, 1).first->second) {
        frame.module = is_known(module) ? modules_[module - 1].path : "";
        frame.address = address;
        if (!frames.empty() || !is_part_of_vulkan(frame)) frames.push_back(std::move(frame));
      }
    }
  }
  return all;
}

}  // namespace gpuwhy::import
