#pragma once

// A thin layer over SQLite, whose errors speak of captures.

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>

#include "base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuwhy::capture {

// A parameter of a statement. It does not own text or bytes.
class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Value(std::nullopt_t /*null*/) {}
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Value(T number) : held_(static_cast<int64_t>(number)) {}
  Value(std::string_view text) : held_(text) {}
  Value(const std::string& text) : held_(std::string_view(text)) {}
  Value(const char* text) : held_(std::string_view(text)) {}
  Value(ByteView bytes) : held_(bytes) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value(std::nullopt)) {}
  // NOLINTEND(google-explicit-constructor)

  int bind(sqlite3_stmt* statement, int index) const;

 private:
  std::variant<std::monostate, int64_t, std::string_view, ByteView> held_;
};

// The current row of a query. A damaged file may hold any type in any column; SQLite converts it.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] bool is_integer(int column) const;
  [[nodiscard]] int64_t integer(int column) const;
  [[nodiscard]] std::string text(int column) const;
  [[nodiscard]] ByteView bytes(int column) const;

  template <class T>
  [[nodiscard]] T as(int column) const {
    return static_cast<T>(integer(column));
  }
  template <class T>
  [[nodiscard]] std::optional<T> maybe(int column) const {
    return is_null(column) ? std::nullopt : std::optional(as<T>(column));
  }

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  using Values = std::initializer_list<Value>;
  using Visit = std::function<Result<void>(const Row&)>;

  static Result<Database> open_for_reading(const Path& path);
  // `shown` is the name for errors: a new file is written under a temporary one.
  static Result<Database> create(const Path& path, const Path& shown);

  Result<void> script(const char* sql);
  // Each statement is prepared once and kept. A visit may run other statements, but not its own.
  Result<void> run(std::string_view sql, Values values = {}, const Visit& visit = {}) const;
  // The first column of the first row, if there is one and it is not null.
  [[nodiscard]] Result<std::optional<int64_t>> integer(std::string_view sql, Values values = {}) const;

  template <class Convert, class T = std::invoke_result_t<Convert, const Row&>>
  Result<std::vector<T>> all(std::string_view sql, Values values, Convert convert) const {
    std::vector<T> rows;
    TRY(run(sql, values, [&](const Row& row) -> Result<void> {
      rows.push_back(convert(row));
      return {};
    }));
    return rows;
  }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  static Result<Database> open(const Path& path, const Path& shown, bool writing);
  [[nodiscard]] std::unexpected<Error> failure() const;

  std::unique_ptr<sqlite3, Close> connection_;
  mutable std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Close>, TextHash, std::equal_to<>> statements_;
  Path shown_;
  bool writing_ = false;
};

}  // namespace gpuwhy::capture
