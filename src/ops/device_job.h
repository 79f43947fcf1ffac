#pragma once

// Runs an operation that needs a device in a worker, where a crash or a hang of the driver becomes an error, and where
// the next operation finds the replay ready.

#include "ops/operation.h"

namespace gpuwhy::ops {

// `gpu`, `memory` and `hang_timeout`.
Params device_params();
double hang_seconds_in(const Args& args);
// The variables that may change what a replay gives.
std::string driver_settings();
Result<Answer> run_in_worker(const Operation& operation, const Args& args, const Front& front);

}  // namespace gpuwhy::ops
