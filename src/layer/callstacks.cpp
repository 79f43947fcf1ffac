#include "layer/callstacks.h"

#include <unwind.h>

#include "layer/capturer.h"
#include "layer/module_map.h"
#include "layer/session.h"

namespace gpuwhy::layer {
namespace {

constexpr size_t deepest_stack = 96;

std::array<Hooks::Recorder, vulkan::call_count> plain_recorders;

struct Unwound {
  std::array<uintptr_t, deepest_stack> addresses;
  size_t count = 0;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* into) {
  Unwound& stack = *static_cast<Unwound*>(into);
  int interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  // A return address may already belong to the next line, or to the next function.
  if (address != 0) stack.addresses[stack.count++] = interrupted != 0 ? address : address - 1;
  return stack.count < deepest_stack ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void record_with_stack(CommandBuffer& commands, CallRef call) {
  const size_t offset = commands.calls.size();
  plain_recorders[Hooks::index(call.call())](commands, call);
  if (commands.calls.size() <= offset) return;
  Unwound stack;
  _Unwind_Backtrace(add_frame, &stack);
  WireWriter frames;
  ModuleMap::get().write_frames(std::span(stack.addresses).first(stack.count), frames);
  commands.callstacks.number(offset);
  commands.callstacks.sized(frames.bytes());
}

}  // namespace

void add_callstack_hooks(Hooks& hooks) {
  if (!Session::get().wants_callstacks()) return;
  plain_recorders = hooks.recorders;
  for (Hooks::Recorder& recorder : hooks.recorders) {
    if (recorder != nullptr) recorder = record_with_stack;
  }
}

void journal_modules(Capturer& capturer) {
  if (Session::get().wants_callstacks()) capturer.write(ModuleMap::get().modules());
}

}  // namespace gpuwhy::layer
