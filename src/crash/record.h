#pragma once

// The file that `watch` writes: a line of JSON for each part of a crash, the most telling first. So a file that is cut
// off still gives what it holds.

#include "base/result.h"
#include "crash/model.h"

namespace gpuwhy::crash {

inline constexpr uint64_t largest_record = uint64_t{2} << 30;

// Also for a start of such a file that is too short to tell.
bool is_record(std::string_view head);
std::string write_record(const Crash& crash);
Result<Crash> read_record(std::string_view text, std::string_view shown);

}  // namespace gpuwhy::crash
