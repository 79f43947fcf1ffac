#pragma once

// The passes whose time has changed by more than its noise.

#include "compare/side.h"

namespace gpuwhy::compare {

// The answer's `timing`. `arguments` go to `profile`. Times that a file holds are read once. A change in those of a
// replay must show again in a second measurement, made in the other order.
Result<Json> compare_timing(Sides sides, std::span<const Both<const capture::Pass*>> pairs,
                            const Both<Json>& arguments);

}  // namespace gpuwhy::compare
