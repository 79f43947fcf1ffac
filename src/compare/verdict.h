#pragma once

// Says which event a difference comes from, and why.

#include "compare/sweep.h"

namespace gpuwhy::compare {

// The answer's `first_divergence`, for a sweep that found one.
Result<Json> describe_divergence(Sides sides, const Sweep& sweep, const Divergence& divergence);

// The same, for final pictures that differ though all work that has a partner wrote the same.
Result<Json> describe_leftover(Sides sides, const Sweep& sweep, const Both<capture::Frame>& frames);

}  // namespace gpuwhy::compare
