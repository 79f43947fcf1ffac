#pragma once

// Lets a comparison question any kind of file.

#include "compare/side.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

// It heeds the parameters of `device_params()`. `scratch` is a private folder.
Result<std::unique_ptr<compare::Side>> open_side(const Path& file, const Args& args, const Front& front,
                                                 const Path& scratch);

// What a side runs in its worker. It is no command.
const Operation& comparing_job();

}  // namespace gpuwhy::ops
