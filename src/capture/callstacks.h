#pragma once

// Where the program recorded its commands. Only a capture that was made with them has their tables.

#include "base/file.h"
#include "capture/model.h"

namespace gpuwhy::capture {

// What is not known is empty, or 0.
struct StackFrame {
  std::string function;
  std::string file;
  uint32_t line = 0;
  std::string module;    // the executable or library
  uint64_t address = 0;  // as the module's own symbols count
};

// Innermost first. A function that was inlined has a frame of its own, at its caller's address.
using Callstack = std::vector<StackFrame>;

// Events that were recorded from one place share a stack.
struct Callstacks {
  std::vector<Callstack> stacks;
  std::vector<std::pair<EventId, size_t>> of_events;  // by its place in `stacks`
};

// To a capture that is otherwise finished. `shown` is its name for errors.
Result<void> add_callstacks(const Path& capture, const Path& shown, const Callstacks& callstacks);

// Empty if the capture has none for this event.
Result<Callstack> callstack_of(const Path& capture, EventId event);

}  // namespace gpuwhy::capture
