#pragma once

#include "base/result.h"

namespace gpuwhy {

// Loads a shared library for good, and gives one of its functions.
Result<void*> load_function(const char* library, const char* function);

}  // namespace gpuwhy
