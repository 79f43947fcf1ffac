#include "layer/cues.h"

#include "layer/label_search.h"
#include "layer/program_marks.h"
#include "layer/session.h"
#include "layer/trigger.h"

namespace gpuwhy::layer {
namespace {

using journal::Cue;
using journal::Unit;

// Programs upload before they open their window, and some enable presenting that they never use.
constexpr std::chrono::seconds longest_wait_for_window{2};

bool seems_never_to_present(const Device& device) {
  if (Session::get().has_frames()) return false;
  return device.next.vkCreateSwapchainKHR == nullptr ||
         std::chrono::steady_clock::now() - device.progress.created > longest_wait_for_window;
}

template <class Search>
void begin_at_label(Device& device, const Queue& queue, uint64_t submit, Search search) {
  const Session& session = Session::get();
  const journal::Trigger& trigger = session.trigger();
  Unit unit = trigger.unit;
  {
    const std::scoped_lock lock(device.mutex);
    if (device.capturer || !search(LabelSearch(session.label(), queue.labels))) return;
    if (trigger.any_unit && device.swapchain_images.empty() && device.progress.frames == 0) unit = Unit::submit;
  }
  begin_capture(device, {unit, unit == Unit::frame ? session.frames() : submit, trigger.count});
}

}  // namespace

void before_frame(Device& device) {
  const Session& session = Session::get();
  if (!session.is_armed(session.submits())) return;
  const journal::Trigger& trigger = session.trigger();
  if (trigger.rolling) return;
  if (trigger.cue == Cue::program) return begin_frames_if_asked(device);
  if (trigger.cue != Cue::none || trigger.unit != Unit::frame || (trigger.any_unit && !session.has_frames())) return;
  begin_capture(device, {Unit::frame, session.frames(), trigger.count});
}

bool has_cue_at_submit(uint64_t number) {
  const Session& session = Session::get();
  if (!session.is_armed(number)) return false;
  const journal::Trigger& trigger = session.trigger();
  return trigger.cue != Cue::none || trigger.unit == Unit::submit || trigger.any_unit;
}

void before_submit(Device& device, const Queue& queue, uint64_t number, std::span<const VkCommandBuffer> commands) {
  const journal::Trigger& trigger = Session::get().trigger();
  if (trigger.rolling) return roll_capture(device, number);
  switch (trigger.cue) {
    case Cue::label:
      return begin_at_label(device, queue, number, [&](LabelSearch search) { return search.finds(device, commands); });
    case Cue::program:
    case Cue::between: return begin_if_marked(device, number);
    case Cue::submit:
      if (number >= trigger.first_submit) begin_capture(device, {Unit::frame, Session::get().frames(), trigger.count});
      return;
    case Cue::none:
      // Whoever asks for the next submit does not mean one that only signals.
      if (trigger.on_demand && commands.empty()) return;
      if (trigger.unit == Unit::submit || seems_never_to_present(device)) {
        begin_capture(device, {Unit::submit, number, trigger.count});
      }
  }
}

void before_queue_label(Device& device, const Queue& queue, CallRef call) {
  const Session& session = Session::get();
  if (!session.is_armed(session.submits())) return;
  if (session.trigger().cue == Cue::between) {
    std::unique_lock lock(device.mutex);
    const std::string innermost = queue.labels.of_queue.empty() ? "" : queue.labels.of_queue.back();
    lock.unlock();
    return mark_at_label(call, innermost);
  }
  if (session.trigger().cue != Cue::label) return;
  begin_at_label(device, queue, session.submits(), [&](LabelSearch search) { return search.finds(call); });
}

bool may_begin_within_frame() {
  const Session& session = Session::get();
  if (!session.is_waiting()) return false;
  const journal::Trigger& trigger = session.trigger();
  return trigger.cue != Cue::none || trigger.unit == Unit::submit || trigger.rolling;
}

}  // namespace gpuwhy::layer
