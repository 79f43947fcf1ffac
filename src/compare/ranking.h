#pragma once

// Programs leave garbage in the uniforms that their shaders do not read, so not all that differs is a cause. One
// invocation of each stage is run on the CPU, to see what it reads.

#include "compare/causes.h"

namespace gpuwhy::compare {

// Takes out of the list, and gives, those that were not read, unless that leaves nothing. Where none was
// read, the cause is the first read whose value differs, which finds what lies behind addresses and in large arrays of
// descriptors.
std::vector<Json> set_unread_aside(Sides sides, const CauseQuestion& question, Causes& causes);

}  // namespace gpuwhy::compare
