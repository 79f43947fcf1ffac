#include "trim/finish.h"

#include "capture/amender.h"
#include "capture/callstacks.h"
#include "import/journal_import.h"

namespace gpuwhy::trim {
namespace {

Result<capture::Callstacks> kept_callstacks(const Finishing& job) {
  capture::Callstacks kept;
  const capture::Database database = TRY(capture::Database::open_for_reading(job.file));
  if (!TRY(database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'event_stacks'"))) return kept;
  std::map<int64_t, size_t> places;
  TRY(database.run("SELECT event, stack FROM event_stacks", {}, [&](const capture::Row& row) -> Result<void> {
    const std::optional<EventId> event = trimmed_id(job.events, row.as<EventId>(0));
    if (!event) return {};
    const auto [place, added] = places.try_emplace(row.integer(1), places.size());
    if (added) kept.stacks.push_back(TRY(capture::callstack_of(job.file, row.as<EventId>(0))));
    kept.of_events.emplace_back(*event, place->second);
    return {};
  }));
  return kept;
}

// Of the validation layer, while the program was captured.
Result<Json> kept_messages(const Finishing& job) {
  Json kept = Json::array();
  for (Json message : TRY(job.original.meta("messages"))) {
    if (!message.is_object() || !message["event"].is_number_integer()) continue;
    const std::optional<EventId> event = trimmed_id(job.events, message["event"].get<EventId>());
    if (!event) continue;
    message["event"] = *event;
    kept.push_back(std::move(message));
  }
  return kept;
}

// So that replay expects the failure again, and keeps the page of a fault free. Null if its events are left out.
Json kept_crash(const Finishing& job, const Json& summary) {
  const Json::json_pointer first("/crash/events/0");
  const Json::json_pointer last("/crash/events/1");
  if (!summary.contains(last) || !summary[first].is_number_integer() || !summary[last].is_number_integer())
    return nullptr;
  std::vector<EventId> suspects;
  for (const EventRun& run : job.events) {
    const int64_t start = std::to_underlying(run.original);
    const int64_t from = std::max(start, summary[first].get<int64_t>());
    const int64_t to = std::min(start + run.count - 1, summary[last].get<int64_t>());
    if (from > to) continue;
    for (const int64_t event : {from, to}) suspects.push_back(EventId{std::to_underlying(run.trimmed) + event - start});
  }
  if (suspects.empty()) return nullptr;
  Json crash = summary["crash"];
  crash["events"] = {std::ranges::min(suspects), std::ranges::max(suspects)};
  return crash;
}

}  // namespace

Result<void> finish(const Finishing& job, const Path& journal, const Path& output) {
  Json theirs = TRY(job.original.meta("summary"));
  TRY(import::import_journal({journal, output, job.shown, theirs["command"]}));
  Json summary = TRY(TRY(capture::Capture::open(output)).meta("summary"));
  if (theirs.contains("replaced")) summary["replaced"] = theirs["replaced"];
  if (Json crash = kept_crash(job, theirs); !crash.is_null()) summary["crash"] = std::move(crash);
  summary["notes"] = theirs["notes"].is_array() ? theirs["notes"] : Json::array();
  summary["notes"].push_back(job.note);
  const capture::Callstacks stacks = TRY(kept_callstacks(job));
  if (!stacks.of_events.empty()) TRY(capture::add_callstacks(output, job.shown, stacks));
  summary["callstacks"] = !stacks.of_events.empty();
  const Json messages = TRY(kept_messages(job));
  summary["validation_messages"] = messages.size();

  capture::Amender amender = TRY(capture::Amender::open_draft(output, job.shown));
  TRY(amender.set_meta("messages", messages));
  TRY(amender.set_meta("summary", summary));
  return amender.finish();
}

}  // namespace gpuwhy::trim
