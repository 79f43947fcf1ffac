#pragma once

#include "capture/exported.h"

struct sqlite3;

namespace gpuwhy::analysis {

// In place of the `counters` view's own, for an imported file.
inline constexpr std::string_view exported_counters = "SELECT * FROM gpuwhy_counters";

// Registers the functions that give an imported file's ids and times, and the virtual table of its counters. `exported`
// is null for any other capture, of which the functions give null. False if SQLite refuses.
bool add_export_tables(sqlite3* connection, capture::Exported* exported);

}  // namespace gpuwhy::analysis
