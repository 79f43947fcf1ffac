#pragma once

#include "capture/capture.h"

struct sqlite3;

namespace gpuwhy::analysis {

inline constexpr const char* uses_module = "gpuwhy_uses";

// Registers a virtual table of all uses, which are found when it is first read. Gives SQLite's status.
int add_uses_module(sqlite3* connection, const capture::Capture& capture);

}  // namespace gpuwhy::analysis
