#pragma once

#include <map>
#include <set>

#include "capture/callstacks.h"

namespace gpuwhy::import {

// What the debug information of a module says of these addresses, by way of `tool`, which is binutils' addr2line. Only
// functions, files and lines are filled in, and an address with no line is left out. `folder` is for scratch files.
Result<std::map<uint64_t, capture::Callstack>> source_lines(const Path& tool, const Path& module,
                                                            const std::set<uint64_t>& addresses, const Path& folder);

}  // namespace gpuwhy::import
