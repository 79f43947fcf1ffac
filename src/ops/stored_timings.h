#pragma once

// The times and counters that an imported file holds.

#include "ops/profile_report.h"

namespace gpuwhy::ops {

// For globs parted by commas, in any letter case.
std::function<bool(const std::string& name)> counter_choice(const std::string& pattern);
// The counters with values whose names match a glob, in any letter case, or any of several between commas.
Result<std::vector<uint32_t>> counters_matching(const capture::Exported& exported, const std::string& pattern);

// It heeds `frame` and `counters`. The timings refer to `exported`.
Result<Timings> stored_timings(const capture::Capture& capture, capture::Exported& exported, const Args& args);

}  // namespace gpuwhy::ops
