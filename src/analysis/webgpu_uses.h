#pragma once

#include "analysis/use_index.h"
#include "webgpu/walk.h"

namespace gpuwhy::analysis {

How how_for(webgpu::Usage usage);
Result<UseIndex> find_webgpu_uses(const capture::Capture& capture);

}  // namespace gpuwhy::analysis
