#pragma once

#include "ops/operation.h"

namespace gpuwhy::probe {
struct Census;
}

namespace gpuwhy::ops {

Json json_of(const probe::Census& census);
// The answer of `explain` for a draw.
Result<Json> explain_draw(const Request& request);

}  // namespace gpuwhy::ops
