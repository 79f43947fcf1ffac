#pragma once

// What another tool's export adds to answers.

#include "capture/exported.h"
#include "import/exports/source.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

// Both are null where there is none.
Json milliseconds_of(double nanoseconds);
Json global_id_of(const capture::Exported& exported, std::optional<capture::EventId> event);
// A whole number as one.
Json counter_value(double value);

// `global_id` and `gpu_ms`.
void add_event_facts(const capture::Exported& exported, capture::EventId event, Json& item);
// `last_draw_global_id`, and `occurrence` where names repeat.
void add_pass_facts(const capture::Exported& exported, const capture::Pass& pass, Json& item);
// All that the file gives for an event, by name.
Result<Json> counters_of(capture::Exported& exported, capture::EventId event);

Result<capture::EventId> event_with_global_id(const std::optional<capture::Exported>& exported, int64_t global_id);
// The first and the last event of the GPU work whose Global IDs are within `reach` of one.
Result<std::pair<capture::EventId, capture::EventId>> around_global_id(const std::optional<capture::Exported>& exported,
                                                                       int64_t global_id, int64_t reach);

// Fails for an operation that needs what no export has.
Result<void> check_export_suffices(const Operation& operation, const import::ExportSource& source);

}  // namespace gpuwhy::ops
