#pragma once

#include <span>

#include "crash/model.h"

namespace gpuwhy::crash {

// Makes the crash one of this fault, once it has its resources and suspects. The resources that are related to the
// fault come first, and each other reading that fits is a note. `given` are addresses that the commands in progress
// were handed.
void blame_fault(Crash& crash, PageFault fault, std::span<const uint64_t> given = {});

// For a record that lacks something, which may be the very thing to blame.
void doubt(Crash& crash);

}  // namespace gpuwhy::crash
