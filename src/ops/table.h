#pragma once

#include "ops/operation.h"

namespace gpuwhy::ops {

// In the order in which help lists them.
const Operations& table();
const Operation* find_operation(std::string_view name);

// Checks the arguments, opens what the operation needs, and runs it in the right process.
Result<Answer> run(const Operation& operation, const Json& arguments, const Front& front);

// Each file of this folder that defines operations has one of these.
Operations capture_operations();
Operations event_operations();
Operations object_operations();
Operations replay_operations();
Operations picture_operations();
Operations buffer_operations();
Operations analysis_operations();
Operations doctor_operations();
Operations worker_operations();

}  // namespace gpuwhy::ops
