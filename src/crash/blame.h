#pragma once

#include <span>

#include "crash/model.h"

namespace gpuwhy::crash {

// Relates the resources to the fault, puts the related ones first, and gives the fault its verdict. `given` are
// addresses that the commands in progress were handed.
void blame_fault(PageFault& fault, std::vector<Resource>& resources, std::span<const uint64_t> given = {});

}  // namespace gpuwhy::crash
