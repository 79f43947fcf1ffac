#pragma once

#include "ops/operation.h"

namespace gpuwhy::ops {

// In the order in which help lists them.
const Operations& table();
const Operation* find_operation(std::string_view name);

// Checks the arguments, opens what the operation needs, and runs it in the right process.
Result<Answer> run(const Operation& operation, const Json& arguments, const Front& front);

}  // namespace gpuwhy::ops
