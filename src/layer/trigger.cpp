#include "layer/trigger.h"

#include <chrono>

#include "layer/callstacks.h"
#include "layer/capturer.h"
#include "layer/messages.h"
#include "layer/session.h"
#include "layer/shared_timelines.h"

namespace gpuwhy::layer {
namespace {

// A thread may hold a queue while it waits for the GPU to go idle, which on a software GPU takes long.
constexpr std::chrono::seconds longest_queue_wait{60};
constexpr uint32_t most_postponements = 300;
// A rolling capture with a quicker snapshot than this holds one frame.
constexpr std::chrono::milliseconds quick_snapshot{250};

bool can_drain(Device& device) {
  const std::scoped_lock lock(device.mutex);
  return !device.order.holds_any();
}

// Waiting for the device to go idle would never end while a submit waits for something that the program has yet to
// signal. So that gives false, and the capture begins later.
Result<bool> try_to_begin(Device& device, const Span& span) {
  std::vector<std::unique_lock<std::timed_mutex>> queues;
  for (const auto& queue : device.queues) {
    if (!can_drain(device) || !queues.emplace_back(queue->mutex, longest_queue_wait).owns_lock()) return false;
  }
  const std::scoped_lock lock(device.mutex);
  if (device.capturer) return true;
  if (device.order.holds_any() || !shared_signals_arrive(device, std::chrono::milliseconds(200))) return false;
  TRY(vulkan::check(device.next.vkDeviceWaitIdle(device.gpu.device), "waiting for the program's work"));
  device.progress.span = span;
  const auto start = std::chrono::steady_clock::now();
  device.capturer = TRY(Capturer::begin(device, span.first));
  const auto end = std::chrono::steady_clock::now();
  device.progress.roll_after = end - start > quick_snapshot ? end + (end - start) : end;
  device.progress.freed_addresses = false;
  if (const uint64_t missed = device.progress.submits_in_frame; missed > 0 && span.unit == journal::Unit::frame) {
    device.capturer->write(vulkan::record::Note{
        std::format("the first {} of frame {} ran before the capture began; what that wrote is in the starting state",
                    missed == 1 ? "submit" : std::format("{} submits", missed), span.first)});
  }
  preserve(device);
  return true;
}

bool is_complete(const Device& device) {
  const Span& span = device.progress.span;
  if (span.unit == journal::Unit::frame) return device.capturer->frames() >= span.count;
  return device.capturer->submits() >= span.count && !device.order.holds_any();
}

// With the device locked. Gives whether a capture goes on.
bool drop_if_pointless(Device& device) {
  if (device.capturer && device.capturer->error()) {
    // The error may be the very loss of the device that a rolling capture is for.
    if (Session::get().trigger().rolling) device.capturer->keep_unfinished();
    Session::get().report_failure(device.capturer->error()->message);
  }
  if (!Session::get().is_waiting()) device.capturer.reset();
  return device.capturer != nullptr;
}

// With the device locked, at the end of a frame or a submit that the program has survived.
void roll_on(Device& device) {
  Span& span = device.progress.span;
  if (std::chrono::steady_clock::now() >= device.progress.roll_after) return device.capturer.reset();
  span.count = 1 + (span.unit == journal::Unit::frame ? device.capturer->frames() : device.capturer->submits());
}

}  // namespace

void roll_capture(Device& device, uint64_t submit) {
  {
    // Replay keeps all memory to the end, so only a snapshot from after the free makes a stale pointer fault there.
    const std::scoped_lock lock(device.mutex);
    if (device.progress.freed_addresses && !device.order.holds_any()) device.capturer.reset();
  }
  const Session& session = Session::get();
  begin_capture(device, session.has_frames() ? Span{journal::Unit::frame, session.frames()}
                                             : Span{journal::Unit::submit, submit});
}

bool begin_capture(Device& device, const Span& span) {
  if (device.gpu.queue == VK_NULL_HANDLE) return false;
  if (const std::scoped_lock lock(device.mutex); device.capturer) return true;
  const Result<bool> begun = try_to_begin(device, span);
  if (!begun) Session::get().report_failure(begun.error().message);
  if (begun.value_or(false)) return true;
  const std::scoped_lock lock(device.mutex);
  if (++device.progress.postponements == most_postponements) {
    Session::get().report_failure(
        "the program always has a submit waiting for a signal that it has yet to give, so its state cannot be read; "
        "capture from its start, with --frame 0 or --submit 0");
  }
  return false;
}

bool with_borrowed_queue(Device& device, const std::function<void(Capturer&)>& work) {
  Queue* queue = device.queue(device.gpu.queue);
  {
    const std::scoped_lock lock(device.mutex);
    if (!drop_if_pointless(device)) return true;
    if (device.order.holds(*queue)) return false;
  }
  const std::unique_lock borrowed(queue->mutex, longest_queue_wait);
  const std::scoped_lock lock(device.mutex);
  if (!device.capturer) return true;
  if (!borrowed.owns_lock() || device.order.holds(*queue)) return false;

  work(*device.capturer);
  if (is_complete(device) && Session::get().trigger().rolling) {
    if (!device.capturer->error()) roll_on(device);
  } else if (is_complete(device)) {
    const bool ends_with_frame = device.capturer->frames() > 0 && device.progress.submits_in_frame == 0;
    if (device.progress.span.unit == journal::Unit::submit && !ends_with_frame) device.capturer->end_submits();
    const Result<Path> journal = device.capturer->finish();
    // Our objects go first, as the launcher ends the program once it is told.
    device.capturer.reset();
    if (journal) Session::get().report_captured(*journal);
    if (!journal) Session::get().report_failure(journal.error().message);
  }
  if (device.capturer) preserve(device);
  drop_if_pointless(device);
  return true;
}

void end_frame(Device& device, ObjectId image) {
  const uint64_t number = Session::get().count_frame();
  {
    const std::scoped_lock lock(device.mutex);
    ++device.progress.frames;
    device.progress.submits_in_frame = 0;
    if (!device.capturer) return;
  }
  const bool ended = with_borrowed_queue(
      device, [&](Capturer& capturer) { capturer.end_frame(number, device.graph.find<vulkan::Image>(image), {}); });
  if (!ended) {
    Session::get().report_failure(
        "the program ends a frame while its graphics queue waits for a signal that it has yet to give; capture with "
        "--submit");
  }
}

void end_if_due(Device& device) {
  if (const std::scoped_lock lock(device.mutex); !drop_if_pointless(device) || !is_complete(device)) return;
  with_borrowed_queue(device, [](Capturer&) {});
}

void preserve(Device& device) {
  Capturer& capturer = *device.capturer;
  // A complete journal has the notes at its end, which this one may never reach.
  {
    const std::scoped_lock lock(device.notes_mutex);
    for (const auto& [text, prevents_replay] : device.notes)
      capturer.write(vulkan::record::Note{text, prevents_replay});
  }
  journal_modules(capturer);
  journal_messages(capturer);
  capturer.flush();
}

}  // namespace gpuwhy::layer
