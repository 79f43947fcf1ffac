#pragma once

#include "base/json.h"

namespace gpuwhy::webgpu {

// What limits a page's frame rate, as `verdict` (CPU, GPU, vsync, GPU-or-vsync or unknown), `why` and `budget_ms`.
// `stats` has `frame_ms`, `refresh_ms`, `cpu_ms` and `gpu_ms`, any of which may be null.
Json bound_of(const Json& stats);

}  // namespace gpuwhy::webgpu
