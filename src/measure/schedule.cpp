#include "measure/schedule.h"

#include <bit>

#include "replay/survey.h"

namespace gpuwhy::measure {
namespace {

using capture::Kind;

constexpr int64_t events_at_once = 16384;

bool waits_for_device(std::string_view call) {
  return call == "vkQueueWaitIdle" || call == "vkDeviceWaitIdle";
}

std::optional<Activity> activity_of(const capture::Event& event) {
  if (event.kind == Kind::marker) return event.last ? std::optional(Activity::marker) : std::nullopt;
  if (!event.batch) return std::nullopt;
  switch (event.kind) {
    case Kind::pass: return Activity::group;
    case Kind::draw: return Activity::draw;
    case Kind::dispatch: return Activity::dispatch;
    case Kind::copy: return Activity::copy;
    case Kind::clear: return Activity::clear;
    case Kind::barrier: return event.name.starts_with("vkCmdWait") ? Activity::wait : Activity::barrier;
    default: break;
  }
  for (const std::string_view start : {"vkCmdEndRender", "vkCmdNextSubpass", "vkCmdBuild"}) {
    if (event.name.starts_with(start)) return Activity::other;
  }
  return std::nullopt;
}

uint8_t views_in(const replay::SurveyedPass* pass) {
  int most = 1;
  if (pass == nullptr) return most;
  for (const vulkan::Subpass& subpass : pass->begun.pass()->layout.subpasses)
    most = std::max(most, std::popcount(subpass.view_mask));
  return most;
}

}  // namespace

Result<Schedule> Schedule::read(replay::Replayer& replayer, EventId first, EventId last) {
  const capture::Capture& capture = replayer.capture();
  const replay::Survey& survey = *TRY(replayer.survey());
  Schedule schedule{first, last};
  std::unordered_map<EventId, int32_t> holders;
  for (int64_t from = std::to_underlying(first); EventId{from} <= last; from += events_at_once) {
    replayer.report_progress("");
    const capture::EventFilter filter{.first = EventId{from},
                                      .last = std::min(last, EventId{from + events_at_once - 1})};
    for (const capture::Event& event : TRY(capture.events(filter, {})).items) {
      if (waits_for_device(event.name)) schedule.host_waits.push_back(event.id);
      const std::optional<Activity> activity = activity_of(event);
      if (!activity) continue;
      const replay::SurveyedPass* pass = survey.pass_cut_at(std::to_underlying(event.id));
      const auto parent = event.parent ? holders.find(*event.parent) : holders.end();
      Item item{event.id,       event.id,     parent != holders.end() ? parent->second : -1, *activity, pass != nullptr,
                views_in(pass), event.program};
      if (activity == Activity::marker) item.last = std::min(*event.last, last);
      if (activity == Activity::group && pass != nullptr) {
        // A rendering that is resumed belongs to the one that was suspended.
        if (static_cast<EventId>(pass->first) != event.id) {
          holders[event.id] = static_cast<int32_t>(schedule.places(static_cast<EventId>(pass->first), last).first);
          continue;
        }
        item.last = static_cast<EventId>(pass->last);
      }
      if (activity <= Activity::group) holders[event.id] = static_cast<int32_t>(schedule.items.size());
      schedule.items.push_back(item);
    }
  }
  for (capture::Pass& pass : TRY(capture.passes({})).items) {
    if (pass.first_event >= first && pass.last_event <= last) schedule.passes.push_back(std::move(pass));
  }
  return schedule;
}

std::pair<size_t, size_t> Schedule::places(EventId from, EventId to) const {
  return {std::ranges::lower_bound(items, from, {}, &Item::id) - items.begin(),
          std::ranges::upper_bound(items, to, {}, &Item::id) - items.begin()};
}

std::span<const Item> Schedule::between(EventId from, EventId to) const {
  const auto [begin, end] = places(from, to);
  return std::span(items).subspan(begin, end - begin);
}

std::optional<vulkan::Call> call_of(const capture::Step& step) {
  const auto encoded = vulkan::record::read<vulkan::record::EncodedCall>(step.payload);
  return encoded ? vulkan::peek_call(encoded->bytes) : std::nullopt;
}

}  // namespace gpuwhy::measure
