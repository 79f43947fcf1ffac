#include "layer/trigger.h"

#include <chrono>

#include "layer/capturer.h"
#include "layer/session.h"

namespace gpuwhy::layer {
namespace {

// A thread may hold a queue while it waits for the GPU to go idle, which on a software GPU takes long.
constexpr std::chrono::seconds longest_queue_wait{60};
constexpr uint32_t most_postponements = 300;

bool can_drain(Device& device) {
  const std::scoped_lock lock(device.mutex);
  return !device.order.holds_any();
}

// Waiting for the device to go idle would never end while a submit waits for something that the program has yet to
// signal. So that gives false, and the capture begins later.
Result<bool> try_to_begin(Device& device, uint64_t number) {
  std::vector<std::unique_lock<std::timed_mutex>> queues;
  for (const auto& queue : device.queues) {
    if (!can_drain(device) || !queues.emplace_back(queue->mutex, longest_queue_wait).owns_lock()) return false;
  }
  const std::scoped_lock lock(device.mutex);
  if (device.capturer) return true;
  if (device.order.holds_any()) return false;
  TRY(vulkan::check(device.next.vkDeviceWaitIdle(device.gpu.device), "waiting for the program's work"));
  device.capturer = TRY(Capturer::begin(device, number));
  return true;
}

bool is_complete(const Device& device) {
  const journal::Trigger& trigger = Session::get().trigger();
  if (trigger.unit == journal::Unit::frame) return device.capturer->frames() >= trigger.count;
  return device.capturer->submits() >= trigger.count && !device.order.holds_any();
}

// With the device locked. Gives whether a capture goes on.
bool drop_if_pointless(Device& device) {
  if (device.capturer && device.capturer->error()) Session::get().report_failure(device.capturer->error()->message);
  if (!Session::get().is_waiting()) device.capturer.reset();
  return device.capturer != nullptr;
}

}  // namespace

void begin_if_due(Device& device, journal::Unit unit, uint64_t number) {
  Session& session = Session::get();
  if (!session.is_due(unit, number) || device.gpu.queue == VK_NULL_HANDLE) return;
  if (const std::scoped_lock lock(device.mutex); device.capturer) return;
  const Result<bool> begun = try_to_begin(device, number);
  if (!begun) return session.report_failure(begun.error().message);
  const std::scoped_lock lock(device.mutex);
  if (!*begun && ++device.postponements == most_postponements) {
    session.report_failure(
        "the program always has a submit waiting for a signal that it has yet to give, so its state cannot be read; "
        "capture from its start, with --frame 0 or --submit 0");
  }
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
  if (is_complete(device)) {
    if (Session::get().trigger().unit == journal::Unit::submit) device.capturer->end_submits();
    const Result<Path> journal = device.capturer->finish();
    // Our objects go first, as the launcher ends the program once it is told.
    device.capturer.reset();
    if (journal) Session::get().report_captured(*journal);
    if (!journal) Session::get().report_failure(journal.error().message);
  }
  drop_if_pointless(device);
  return true;
}

void end_if_due(Device& device) {
  if (const std::scoped_lock lock(device.mutex); !drop_if_pointless(device) || !is_complete(device)) return;
  with_borrowed_queue(device, [](Capturer&) {});
}

}  // namespace gpuwhy::layer
