#include "capture/database.h"

#include <sqlite3.h>

namespace gpuwhy::capture {

int Value::bind(sqlite3_stmt* statement, int index) const {
  if (const auto* number = std::get_if<int64_t>(&held_)) return sqlite3_bind_int64(statement, index, *number);
  // A null pointer would bind NULL rather than something empty.
  if (const auto* text = std::get_if<std::string_view>(&held_)) {
    return sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* bytes = std::get_if<ByteView>(&held_)) {
    return bytes->empty() ? sqlite3_bind_zeroblob(statement, index, 0)
                          : sqlite3_bind_blob64(statement, index, bytes->data(), bytes->size(), SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, index);
}

bool Row::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

bool Row::is_integer(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_INTEGER;
}

int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Row::text(int column) const {
  return std::string(as_text(bytes(column)));
}

ByteView Row::bytes(int column) const {
  const auto* data = static_cast<const uint8_t*>(sqlite3_column_blob(statement_, column));
  return {data, data != nullptr ? static_cast<size_t>(sqlite3_column_bytes(statement_, column)) : 0};
}

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close_v2(connection);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Result<Database> Database::open(const Path& path, const Path& shown, bool writing) {
  Database database;
  database.shown_ = shown;
  database.writing_ = writing;
  sqlite3* connection = nullptr;
  const int mode = writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  // A capture is replaced, never changed, so it needs no locks. SQLite's record of them would also outlive a fork, and
  // hand a worker descriptors that it has closed.
  const char* without_locks = "unix-none";
  // An absolute path cannot be mistaken for ":memory:" or a URI.
  const int status =
      sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, without_locks);
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return database.failure();
  return database;
}

Result<Database> Database::open_for_reading(const Path& path) {
  Database database = TRY(open(path, path, false));
  // The file may come from anyone. A view in a table's place could run for ever.
  sqlite3_db_config(database.connection_.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(database.connection_.get(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // One transaction for all queries saves a lock and a check of the file for each.
  TRY(database.script("PRAGMA cell_size_check = ON; BEGIN"));
  return database;
}

Result<Database> Database::create(const Path& path, const Path& shown) {
  return open(path, shown, true);
}

std::unexpected<Error> Database::failure() const {
  sqlite3* connection = connection_.get();
  const int code = sqlite3_errcode(connection);
  if (!writing_) {
    return fail("{} is damaged ({}); copy it again from its source, or capture again", shown_.string(),
                sqlite3_errmsg(connection));
  }
  if (code == SQLITE_FULL) return write_failure(shown_, ENOSPC);
  if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) return write_failure(shown_, sqlite3_system_errno(connection));
  return fail("cannot write {} ({}); please report this", shown_.string(), sqlite3_errmsg(connection));
}

Result<void> Database::script(const char* sql) {
  if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
  return {};
}

Result<void> Database::run(std::string_view sql, Values values, const Visit& visit) const {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr) !=
        SQLITE_OK) {
      return failure();
    }
    found = statements_.emplace(sql, prepared).first;
  }
  if (sqlite3_stmt_busy(found->second.get()) != 0) return fail("a query ran inside itself; please report this");
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(found->second.get(), sqlite3_reset);
  for (int index = 0; const Value& value : values) {
    // A statement that was put together from parts may not use the last values.
    if (++index > sqlite3_bind_parameter_count(statement.get())) break;
    if (value.bind(statement.get(), index) != SQLITE_OK) return failure();
  }
  int status = 0;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (visit) TRY(visit(Row(statement.get())));
  }
  if (status != SQLITE_DONE) return failure();
  return {};
}

Result<std::optional<int64_t>> Database::integer(std::string_view sql, Values values) const {
  const auto rows = TRY(all(sql, values, [](const Row& row) { return row.maybe<int64_t>(0); }));
  return rows.empty() ? std::nullopt : rows.front();
}

}  // namespace gpuwhy::capture
