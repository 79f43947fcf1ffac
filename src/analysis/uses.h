#pragma once

#include "analysis/use_index.h"
#include "capture/capture.h"

namespace gpuwhy::analysis {

// Reads every event once. It needs no device, and nothing of it is stored in the capture.
Result<UseIndex> find_uses(const capture::Capture& capture);

}  // namespace gpuwhy::analysis
