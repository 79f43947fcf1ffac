#pragma once

// What a file does not hold. A limit is met by default wherever the data is absent, so each check asks here first.

#include "ops/checks/check.h"

namespace gpuwhy::ops::checks {

// Of `record`, which holds times and no events.
bool is_timing_capture(const Subject& subject);

// Fails if part of the frame's work is missing.
Result<void> check_whole(const Subject& subject);

// Fails if the file does not list such things. `name` is a key of the `counts` of `info`.
Result<void> check_counted(const Subject& subject, std::string_view name);

// How many pieces of work a PIX list has no row for, by the gaps in its Global IDs.
Result<int64_t> unlisted_work(const Subject& subject);

// Fails if a timing capture says that it lacks some of the times that are asked about.
Result<void> check_recorded_times(const Subject& subject);

// Fails if the query names a table or a column that this file never fills.
Result<void> check_queried_data(const Subject& subject, std::string_view query);

}  // namespace gpuwhy::ops::checks
