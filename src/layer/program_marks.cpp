#include "layer/program_marks.h"

#include <fnmatch.h>

#include "layer/capturer.h"
#include "layer/in_app/marks.h"
#include "layer/session.h"
#include "layer/trigger.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::layer {
namespace {

using journal::Unit;

// Nothing here needs destroying, as programs call Vulkan from their own static destructors.
struct Marked {
  std::mutex mutex;  // taken before any queue's or device's
  bool open = false;
  uint64_t instance = 0;        // the dispatch key of the one that the program named, or 0 for any
  uint64_t missed_submits = 0;  // since the opening mark
  uint32_t frames_asked = 0;
  Device* device = nullptr;  // that is being captured
};
constinit Marked marked;

Hooks::Hook next_destroy_device = nullptr;

bool accepts_marks() {
  const Session& session = Session::get();
  if (!session.is_armed(session.submits())) return false;
  return session.trigger().cue == journal::Cue::program || session.trigger().cue == journal::Cue::between;
}

// With the marks locked.
bool close_marks() {
  if (!std::exchange(marked.open, false) || marked.device == nullptr) return false;
  {
    const std::scoped_lock lock(marked.device->mutex);
    if (marked.device->capturer) marked.device->progress.span.count = marked.device->capturer->submits();
  }
  // This has to wait if a submit does, for a signal that the program has yet to give.
  end_if_due(*marked.device);
  return Session::get().has_captured() || Session::get().is_waiting();
}

bool begin(const void* instance) noexcept {
  const std::scoped_lock lock(marked.mutex);
  if (!accepts_marks() || marked.open || marked.device != nullptr) return false;
  Session::get().count_cue();
  marked.open = true;
  marked.instance = reinterpret_cast<uintptr_t>(instance);
  marked.missed_submits = 0;
  return true;
}

bool end() noexcept try {
  const std::scoped_lock lock(marked.mutex);
  return close_marks();
} catch (const std::exception&) {
  Session::get().report_out_of_memory();
  return false;
}

bool discard() noexcept {
  const std::scoped_lock lock(marked.mutex);
  if (!std::exchange(marked.open, false)) return false;
  if (Device* device = std::exchange(marked.device, nullptr)) {
    const std::scoped_lock device_lock(device->mutex);
    device->capturer.reset();
  }
  return true;
}

void capture_frames(uint32_t count) noexcept {
  const std::scoped_lock lock(marked.mutex);
  if (!accepts_marks() || count == 0) return;
  Session::get().count_cue();
  marked.frames_asked = count;
}

bool is_capturing() noexcept {
  const std::scoped_lock lock(marked.mutex);
  return Session::get().is_waiting() && (marked.open || marked.device != nullptr);
}

// A program may destroy its device before its closing mark.
void destroy_marked_device(Device& device, CallRef call) {
  if (const std::scoped_lock lock(marked.mutex); marked.device == &device) {
    close_marks();
    marked.device = nullptr;
  }
  next_destroy_device(device, call);
}

}  // namespace

void begin_if_marked(Device& device, uint64_t submit) {
  const std::scoped_lock lock(marked.mutex);
  if (!marked.open || marked.device == &device) return;
  if (marked.instance != 0 && marked.instance != dispatch_key(device.instance.handle)) return;
  if (marked.device != nullptr) {
    return marked.device->note("what another device did between the program's marks is left out", false);
  }
  if (!begin_capture(device, {Unit::submit, submit, Span::open_ended})) {
    ++marked.missed_submits;
    return;
  }
  marked.device = &device;
  if (marked.missed_submits > 0) {
    device.note("the first submits between the program's marks are left out, as earlier work still awaited a signal",
                false);
  }
}

void mark_at_label(CallRef call, const std::string& innermost) {
  using Action = vulkan::Label::Action;
  const std::optional<vulkan::Label> label = vulkan::label_in(call);
  if (!label) return;
  const Session& session = Session::get();
  if (label->action == Action::end && ::fnmatch(session.label(), innermost.c_str(), 0) == 0) begin(nullptr);
  if (label->action == Action::begin && ::fnmatch(session.end_label(), std::string(label->name).c_str(), 0) == 0) end();
}

void begin_frames_if_asked(Device& device) {
  const std::scoped_lock lock(marked.mutex);
  if (marked.frames_asked == 0 || marked.open || marked.device != nullptr) return;
  if (begin_capture(device, {Unit::frame, Session::get().frames(), marked.frames_asked})) marked.device = &device;
}

void add_program_mark_hooks(Hooks& hooks) {
  next_destroy_device = std::exchange(hooks.hooks[Hooks::index(vulkan::Call::vkDestroyDevice)], destroy_marked_device);
}

}  // namespace gpuwhy::layer

extern "C" [[gnu::visibility("default")]] const gpuwhy::layer::Marks* gpuwhy_layer_marks() {
  using namespace gpuwhy::layer;
  static constexpr Marks marks{begin, end, discard, capture_frames, is_capturing};
  return &marks;
}
