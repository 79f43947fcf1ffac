#pragma once

#include "ops/operation.h"

namespace gpuwhy::ops {

// `pid`.
Param process_param();
Operation live_objects_operation();

}  // namespace gpuwhy::ops
