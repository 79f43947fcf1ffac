#include "ops/export_forms.h"

#include "base/text.h"
#include "ops/json_object.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

constexpr auto verbs_for_exports =
    std::to_array<std::string_view>({"info", "events", "event", "passes", "frames", "profile", "counters", "sql"});

}  // namespace

Json milliseconds_of(double nanoseconds) {
  return std::isnan(nanoseconds) ? Json() : Json(nanoseconds / 1e6);
}

Json global_id_of(const Exported& exported, std::optional<EventId> event) {
  const int64_t id = event ? exported.facts_of(*event).global_id : no_global_id;
  return id != no_global_id ? Json(id) : Json();
}

Json counter_value(double value) {
  if (std::isnan(value)) return nullptr;
  return std::abs(value) < 0x1p53 && std::trunc(value) == value ? Json(static_cast<int64_t>(value))
                                                                : json_number(value);
}

void add_event_facts(const Exported& exported, EventId event, Json& item) {
  const EventFacts facts = exported.facts_of(event);
  add_key(item, "global_id", facts.global_id != no_global_id ? Json(facts.global_id) : Json());
  add_key(item, "gpu_ms", milliseconds_of(facts.gpu_ns));
  if (facts.derived) add_key(item, "derived", true);
}

void add_pass_facts(const Exported& exported, const Pass& pass, Json& item) {
  add_key(item, "last_draw_global_id", global_id_of(exported, pass.last_draw));
  if (const uint32_t occurrence = exported.pass(pass.id).occurrence; occurrence != 0)
    add_key(item, "occurrence", occurrence);
}

Result<Json> counters_of(Exported& exported, EventId event) {
  const std::vector<Reading> readings = TRY(exported.readings_of(event));
  Json counters = object_for(readings.size());
  for (const auto& [counter, value] : readings)
    add_key(counters, exported.counters()[counter].name, counter_value(value));
  return counters;
}

Result<EventId> event_with_global_id(const std::optional<Exported>& exported, int64_t global_id) {
  const auto has_one = [](const EventFacts& facts) { return facts.global_id != no_global_id; };
  if (!exported || std::ranges::none_of(exported->events(), has_one))
    return fail("this file has no Global IDs, which are PIX's; give an event's id, from `gpuwhy events`");
  const auto found = std::ranges::find_last(exported->events(), global_id, &EventFacts::global_id);
  if (!found.empty()) return found.front().event;
  return fail(
      "no row has Global ID {}, so it may be on another queue or in a collapsed marker; list those that are "
      "here with `gpuwhy events`",
      global_id);
}

Result<std::pair<EventId, EventId>> around_global_id(const std::optional<Exported>& exported, int64_t global_id,
                                                     int64_t reach) {
  const EventId middle = TRY(event_with_global_id(exported, global_id));
  std::pair range(middle, middle);
  for (const EventFacts& facts : exported->events()) {
    if (facts.global_id >= 0 && std::abs(facts.global_id - global_id) <= reach)
      range = {std::min(range.first, facts.event), std::max(range.second, facts.event)};
  }
  return range;
}

Result<void> check_export_suffices(const Operation& operation, const import::ExportSource& source) {
  using Tool = import::ExportSource::Tool;
  if (std::ranges::contains(verbs_for_exports, operation.name)) return {};
  const char* needed =
      operation.needs == Needs::device ? "commands and resources for a replay" : "objects, state and shaders";
  if (source.tool == Tool::crash) {
    return fail(
        "{} is a crash record, which lacks the {} that `{}` needs; read it with `gpuwhy crash`, or keep the "
        "failing frame with `gpuwhy watch --capture`",
        source.path.string(), needed, operation.name);
  }
  return fail("{} is {}, which lacks the {} that `{}` needs; use one of: {}", source.path.string(),
              source.tool == Tool::pix ? "a PIX event list" : "O3DE's list of passes", needed, operation.name,
              joined(verbs_for_exports, ", "));
}

}  // namespace gpuwhy::ops
