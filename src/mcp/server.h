#pragma once

#include "base/result.h"

namespace gpuwhy::mcp {

// Serves the Model Context Protocol on the standard input and output, until the input has ended and each call has its
// answer. This process must have only one thread, since each call is run in a fork of it.
Result<void> serve();

}  // namespace gpuwhy::mcp
