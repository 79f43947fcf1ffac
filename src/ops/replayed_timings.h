#pragma once

// Times and counters that a replay measures.

#include "measure/counters.h"
#include "ops/profile_report.h"

namespace gpuwhy::ops {

// `frame` and `repeat`.
Params measuring_params();
uint32_t repeats_in(const Args& args);
// Of the frame that `frame` names, or of the whole capture.
Result<measure::Schedule> schedule_in(replay::Replayer& replayer, const Args& args);

// Fails if no counter matches.
Result<measure::Counters> replayed_counters(replay::Replayer& replayer, const measure::Schedule& schedule,
                                            const std::string& pattern);
// The result refers to the schedule.
Result<Timings> replayed_timings(replay::Replayer& replayer, const measure::Schedule& schedule, const Args& args);

}  // namespace gpuwhy::ops
