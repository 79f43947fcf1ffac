#pragma once

// Notes where the program records each command, if the user asked for that. Otherwise nothing here runs.

#include "layer/hooks.h"

namespace gpuwhy::layer {

void add_callstack_hooks(Hooks& hooks);
// Journals the modules to which the stacks so far refer.
void journal_modules(Capturer& capturer);

}  // namespace gpuwhy::layer
