#include "analysis/sql.h"

#include <sqlite3.h>

#include <chrono>
#include <ranges>

#include "analysis/export_tables.h"
#include "analysis/uses_table.h"
#include "base/child.h"
#include "base/text.h"
#include "capture/timing_views.h"

namespace gpuwhy::analysis {
namespace {

using capture::View;
using Views = std::span<const View>;
using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

constexpr int64_t mebibyte = 1 << 20;
constexpr int64_t most_working_bytes = 512 * mebibyte;
constexpr int64_t longest_value = 64 * mebibyte;
constexpr int64_t longest_query = mebibyte;
constexpr int64_t most_answer_bytes = 256 * mebibyte;
// About what a value costs as JSON in memory, besides its text.
constexpr int64_t bytes_per_value = 48;

std::string table_names(Views views) {
  return joined(views | std::views::transform(&View::name), ", ");
}

// Those of the tables that the query seems to name, or else of all.
std::string columns_for(Views views, std::string_view query) {
  const std::string words = lower_case(query);
  const bool names_any = std::ranges::any_of(views, [&](const View& view) { return words.contains(view.name); });
  std::vector<std::string> tables;
  for (const View& view : views) {
    if (!names_any || words.contains(view.name)) tables.push_back(std::format("{} ({})", view.name, view.columns));
  }
  return joined(tables, ", ");
}

Json value_in(sqlite3_stmt* statement, int column) {
  const capture::Row row(statement);
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER: return row.integer(column);
    case SQLITE_FLOAT: return json_number(sqlite3_column_double(statement, column));
    case SQLITE_TEXT: return row.text(column);
    case SQLITE_BLOB: {
      constexpr std::string_view digits = "0123456789abcdef";
      std::string hex;
      for (const uint8_t byte : row.bytes(column)) hex.append({digits[byte >> 4], digits[byte & 15]});
      return hex;
    }
    default: return nullptr;
  }
}

// A row is an object, so a name that is taken gets a number.
std::vector<std::string> column_names(sqlite3_stmt* statement) {
  std::vector<std::string> names;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const char* given = sqlite3_column_name(statement, column);
    const std::string first = given != nullptr ? given : "";
    std::string name = first;
    for (int number = 2; std::ranges::contains(names, name); ++number) name = std::format("{}:{}", first, number);
    names.push_back(name);
  }
  return names;
}

class Connection {
 public:
  Connection(const capture::Capture& capture, const Query& query) : capture_(capture), query_(query) {}

  Result<Json> answer() {
    TRY(open());
    const Statement statement = TRY(prepare());
    const std::vector<std::string> columns = column_names(statement.get());
    Json rows = Json::array();
    int64_t total = 0;
    int64_t bytes = 0;
    int status = 0;
    for (; (status = sqlite3_step(statement.get())) == SQLITE_ROW; ++total) {
      if (total < query_.page.offset || std::ssize(rows) >= query_.page.limit.value_or(INT64_MAX)) continue;
      Json& row = rows.emplace_back(Json::object());
      row.get_ref<Json::object_t&>().reserve(columns.size());
      for (int column = 0; const std::string& name : columns) {
        const Json& value = row[name] = value_in(statement.get(), column++);
        bytes += bytes_per_value + std::ssize(name) +
                 (value.is_string() ? std::ssize(value.get_ref<const std::string&>()) : 0);
        if (bytes > most_answer_bytes) {
          return fail("the answer is larger than {} MiB; ask for part of it with --limit and --offset",
                      most_answer_bytes / mebibyte);
        }
      }
    }
    if (status != SQLITE_DONE) return failure();
    return Json{{"columns", columns}, {"rows", std::move(rows)}, {"total", total}};
  }

 private:
  Result<void> open() {
    exported_ = TRY(capture::Exported::of(capture_));
    if (capture::is_timing(TRY(capture_.meta("summary")))) views_ = capture::timing_views;
    sqlite3_hard_heap_limit64(most_working_bytes);
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(std::filesystem::absolute(capture_.path()).c_str(), &opened,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    if (status != SQLITE_OK) return damaged();
    // The file's own views, triggers and virtual tables are never run. Our views are temporary, so they still are.
    for (const int option :
         {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA,
          SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER}) {
      sqlite3_db_config(opened, option, 0, nullptr);
    }
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    std::array<const char*, 3> kept{"json_each", "json_tree", nullptr};
    sqlite3_drop_modules(opened, kept.data());
    sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, longest_value);
    sqlite3_limit(opened, SQLITE_LIMIT_SQL_LENGTH, longest_query);
    sqlite3_limit(opened, SQLITE_LIMIT_EXPR_DEPTH, 1000);

    // Sorting in memory keeps a query from filling the disk.
    std::string script = "PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON;";
    for (const View& view : views_) {
      script += std::format("CREATE TEMP VIEW {} ({}) AS {};", view.name, view.columns,
                            exported_ && view.name == "counters" ? exported_counters : view.select);
    }
    script += "PRAGMA query_only = ON; BEGIN";
    if (!add_functions() || add_uses_module(opened, capture_) != SQLITE_OK ||
        !add_export_tables(opened, exported_ ? &*exported_ : nullptr) ||
        sqlite3_exec(opened, script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
      return damaged();
    }
    // A virtual table is declared when it is first named, which the authorizer would take for writing.
    for (const std::string_view table : {"json_each('1')", "json_tree('1')", "jsonb_each('1')", "jsonb_tree('1')"})
      sqlite3_exec(opened, std::format("SELECT 1 FROM {}", table).c_str(), nullptr, nullptr, nullptr);
    for (const View& view : views_) {
      const std::string probe = std::format("EXPLAIN SELECT * FROM {}", view.name);
      if (sqlite3_exec(opened, probe.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return damaged();
    }
    sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(opened, authorize, this);
    return {};
  }

  template <class Id>
  Result<Json> description_of(Id id) {
    if constexpr (std::is_same_v<Id, capture::EventId>) {
      if (exported_) return exported_->arguments_of(id);
    }
    return query_.describe(capture_, TRY(capture_.payload(id)));
  }

  template <class Id>
  static void describe(sqlite3_context* context, int /*count*/, sqlite3_value** values) try {
    auto& self = *static_cast<Connection*>(sqlite3_user_data(context));
    const Id id{sqlite3_value_int64(values[0])};
    // A query that takes several members of one call's arguments asks for them several times.
    if (self.described_ != decltype(self.described_)(id)) {
      const Result<Json> json = self.description_of(id);
      if (!json) {
        sqlite3_result_error(context, json.error().message.c_str(), -1);
        return sqlite3_result_error_code(context, SQLITE_ABORT);
      }
      self.described_ = id;
      self.description_ = json->is_null() ? "" : json_text(*json);
    }
    if (self.description_.empty()) return;
    sqlite3_result_text64(context, self.description_.data(), self.description_.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  }

  bool add_functions() {
    const auto add = [&](const char* name, void (*function)(sqlite3_context*, int, sqlite3_value**)) {
      return sqlite3_create_function(connection_.get(), name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, this, function,
                                     nullptr, nullptr) == SQLITE_OK;
    };
    const auto kind = [](sqlite3_context* context, int, sqlite3_value** values) {
      const std::string_view name = name_of(static_cast<capture::Kind>(sqlite3_value_int(values[0])));
      sqlite3_result_text(context, name.data(), static_cast<int>(name.size()), SQLITE_STATIC);
    };
    // Only some builds of SQLite have it, and theirs must match the whole text, which nobody expects.
    const auto no_regexp = [](sqlite3_context* context, int, sqlite3_value**) {
      sqlite3_result_error(context, "there is no REGEXP, but there are GLOB and LIKE", -1);
    };
    for (const int encoding : {SQLITE_UTF8, SQLITE_UTF16LE, SQLITE_UTF16BE})
      sqlite3_create_function(connection_.get(), "regexp", 2, encoding, nullptr, no_regexp, nullptr, nullptr);
    return add("gpuwhy_kind", kind) && add("gpuwhy_arguments", describe<capture::EventId>) &&
           add("gpuwhy_description", describe<capture::ObjectId>);
  }

  // `inside` is the view on whose behalf this is asked.
  static int authorize(void* connection, int action, const char* first, const char* second, const char* database,
                       const char* inside) {
    const auto is = [](const char* name, std::string_view text) { return name != nullptr && name == text; };
    switch (action) {
      case SQLITE_SELECT:
      case SQLITE_RECURSIVE: return SQLITE_OK;
      case SQLITE_FUNCTION:
        return is(second, "load_extension") || is(second, "fts3_tokenizer") ? SQLITE_DENY : SQLITE_OK;
      case SQLITE_READ: {
        // With no column it is a count of rows, which SQLite reports once views have been taken apart.
        const Views views = static_cast<Connection*>(connection)->views_;
        const bool ours = inside != nullptr && std::ranges::contains(views, std::string_view(inside), &View::name);
        if (ours || !is(database, "main") || is(second, "") || std::string_view(first).starts_with("json"))
          return SQLITE_OK;
        static_cast<Connection*>(connection)->hidden_table_ = first;
        return SQLITE_DENY;
      }
      default: return SQLITE_DENY;
    }
  }

  Result<Statement> prepare() {
    Statement statement(nullptr, sqlite3_finalize);
    for (const char* rest = query_.text.c_str(); *rest != '\0';) {
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v2(connection_.get(), rest, -1, &prepared, &rest) != SQLITE_OK) return failure();
      Statement next(prepared, sqlite3_finalize);
      if (next == nullptr) continue;
      if (statement != nullptr) return fail("the query has several statements; give one at a time");
      statement = std::move(next);
    }
    if (statement == nullptr) return fail("the query is empty; SELECT from: {}", table_names(views_));
    if (sqlite3_stmt_readonly(statement.get()) == 0 || sqlite3_column_count(statement.get()) == 0)
      return only_reading();
    return statement;
  }

  [[nodiscard]] std::unexpected<Error> only_reading() const {
    return fail("a query can only read the capture; give one SELECT from: {}", table_names(views_));
  }

  [[nodiscard]] std::unexpected<Error> damaged() const {
    return fail("{} is damaged ({}); copy it again from its source, or capture again", capture_.path().string(),
                sqlite3_errmsg(connection_.get()));
  }

  [[nodiscard]] std::unexpected<Error> failure() const {
    const std::string_view cause = sqlite3_errmsg(connection_.get());
    if (!hidden_table_.empty())
      return fail("no such table: {}; the tables are: {}", hidden_table_, table_names(views_));
    switch (sqlite3_errcode(connection_.get())) {
      case SQLITE_ABORT: return std::unexpected(Error{std::string(cause)});
      case SQLITE_AUTH:
      case SQLITE_READONLY: return only_reading();
      case SQLITE_NOMEM:
        return fail("the query needs more than {} MiB of memory; sort or group fewer rows",
                    most_working_bytes / mebibyte);
      case SQLITE_TOOBIG:
        return fail("a value is larger than {} MiB, or the query than {} MiB; ask for less", longest_value / mebibyte,
                    longest_query / mebibyte);
      case SQLITE_ERROR:
        if (cause.starts_with("cannot modify")) return only_reading();
        if (cause.starts_with("no such table")) return fail("{}; the tables are: {}", cause, table_names(views_));
        return fail("{}; correct the query, which may use: {}", cause, columns_for(views_, query_.text));
      default: return damaged();
    }
  }

  const capture::Capture& capture_;
  const Query& query_;
  std::optional<capture::Exported> exported_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close_v2};
  Views views_ = capture::views;
  std::string hidden_table_;
  std::variant<std::monostate, capture::EventId, capture::ObjectId> described_;
  std::string description_;
};

}  // namespace

Result<Json> run_query(const Path& capture, const Query& query) {
  const auto work = [&]() -> Result<std::string> {
    const capture::Capture opened = TRY(capture::Capture::open(capture));
    std::string bytes;
    Json::to_cbor(TRY(Connection(opened, query).answer()), bytes);
    return bytes;
  };
  const auto start = std::chrono::steady_clock::now();
  const Result<std::string> sent = run_in_child(work, "the query", query.timeout_seconds);
  if (sent) return Json::from_cbor(*sent);
  if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() < query.timeout_seconds)
    return std::unexpected(sent.error());
  return fail("the query did not finish within {} s; narrow it, or allow more with --timeout", query.timeout_seconds);
}

}  // namespace gpuwhy::analysis
