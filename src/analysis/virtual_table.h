#pragma once

// What SQLite needs of every read-only virtual table.

#include <sqlite3.h>

namespace gpuwhy::analysis {

// Completes a module with the calls that only make and free things. Its xConnect must give a `new Table`.
template <class Table, class Cursor>
constexpr sqlite3_module with_lifetimes(sqlite3_module module) {
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete static_cast<Table*>(table);
    return SQLITE_OK;
  };
  module.xOpen = [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor{};
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  return module;
}

}  // namespace gpuwhy::analysis
