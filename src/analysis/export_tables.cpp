#include "analysis/export_tables.h"

#include "analysis/virtual_table.h"

namespace gpuwhy::analysis {
namespace {

using namespace capture;

enum Column : uint8_t { event, name, value, unit };
// A plan has a bit for each of these that it is given, and gets their values in this order.
enum Bound : uint8_t { at_event, from_event, to_event, of_name, bound_count };

struct Table : sqlite3_vtab {
  Exported* exported;
};

struct Cursor : sqlite3_vtab_cursor {
  int64_t event = 0;
  int64_t last_event = 0;
  std::optional<uint32_t> only_counter;
  std::vector<Reading> readings;  // of that event; none at the end
  size_t at = 0;
};

Exported& exported_in(const sqlite3_vtab_cursor* cursor) {
  return *static_cast<Table*>(cursor->pVtab)->exported;
}

int connect(sqlite3* connection, void* exported, int /*count*/, const char* const* /*words*/, sqlite3_vtab** table,
            char** /*error*/) {
  const int status =
      sqlite3_declare_vtab(connection, "CREATE TABLE x (event INTEGER, name TEXT, value REAL, unit TEXT)");
  if (status != SQLITE_OK) return status;
  sqlite3_vtab_config(connection, SQLITE_VTAB_INNOCUOUS);
  *table = new Table{{}, static_cast<Exported*>(exported)};
  return SQLITE_OK;
}

std::optional<Bound> bound_of(sqlite3_index_info* info, int index) {
  const auto& [column, operation, usable, offset] = info->aConstraint[index];
  if (usable == 0) return std::nullopt;
  if (column == name && operation == SQLITE_INDEX_CONSTRAINT_EQ &&
      sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") == 0) {
    return of_name;
  }
  if (column != event) return std::nullopt;
  switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return at_event;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE: return from_event;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE: return to_event;
    default: return std::nullopt;
  }
}

// A search may give too much, since SQLite checks each row again.
int choose_plan(sqlite3_vtab* /*table*/, sqlite3_index_info* info) {
  constexpr std::array<double, bound_count> savings{1e5, 30, 30, 4};
  info->estimatedCost = 1e7;
  int given = 0;
  for (int bound = 0; bound < bound_count; ++bound) {
    for (int index = 0; index < info->nConstraint; ++index) {
      if (bound_of(info, index) != bound) continue;
      info->aConstraintUsage[index].argvIndex = ++given;
      info->idxNum |= 1 << bound;
      info->estimatedCost = std::max(info->estimatedCost / savings[bound], 10.0);
      break;
    }
  }
  info->estimatedRows = static_cast<int64_t>(info->estimatedCost / 10);
  return SQLITE_OK;
}

// Goes to the first event from `from` on that has a wanted reading.
int seek(Cursor& cursor, int64_t from) try {
  Exported& exported = exported_in(&cursor);
  cursor.readings.clear();
  cursor.at = 0;
  while (cursor.readings.empty() && from <= cursor.last_event) {
    auto found = exported.details_from(EventId{from});
    if (!found) {
      cursor.pVtab->zErrMsg = sqlite3_mprintf("%s", found.error().message.c_str());
      return SQLITE_ABORT;
    }
    if (!*found || std::to_underlying((*found)->first) > cursor.last_event) break;
    cursor.event = std::to_underlying((*found)->first);
    from = cursor.event + 1;
    while (const std::optional<Reading> reading = (*found)->second.next()) {
      if (reading->counter >= exported.counters().size() || reading->counter > cursor.only_counter.value_or(UINT32_MAX))
        break;
      if (reading->counter >= cursor.only_counter.value_or(0)) cursor.readings.push_back(*reading);
    }
  }
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_NOMEM;
}

int search(sqlite3_vtab_cursor* base, int plan, const char* /*text*/, int /*count*/, sqlite3_value** values) {
  auto& cursor = static_cast<Cursor&>(*base);
  int64_t first = 0;
  cursor.last_event = INT64_MAX - 1;
  cursor.only_counter.reset();
  for (int bound = 0; bound < bound_count; ++bound) {
    if ((plan & 1 << bound) == 0) continue;
    sqlite3_value* given = *values++;
    if (bound == of_name) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(given));
      const std::vector<Counter>& counters = exported_in(base).counters();
      const auto found = std::ranges::find(counters, std::string_view(text != nullptr ? text : ""), &Counter::name);
      cursor.only_counter = found - counters.begin();
      if (found == counters.end()) cursor.last_event = -1;
    } else if (sqlite3_value_type(given) == SQLITE_NULL) {
      cursor.last_event = -1;
    } else if (sqlite3_value_numeric_type(given) <= SQLITE_FLOAT) {
      const int64_t id = sqlite3_value_int64(given);
      if (bound != to_event) first = std::max(first, id);
      if (bound != from_event) cursor.last_event = std::min(cursor.last_event, id);
    }
  }
  return seek(cursor, first);
}

int advance(sqlite3_vtab_cursor* base) {
  auto& cursor = static_cast<Cursor&>(*base);
  return ++cursor.at < cursor.readings.size() ? SQLITE_OK : seek(cursor, cursor.event + 1);
}

int read_column(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const auto& cursor = static_cast<Cursor&>(*base);
  const Reading& reading = cursor.readings[cursor.at];
  const Counter& counter = exported_in(base).counters()[reading.counter];
  const std::string& text = column == name ? counter.name : counter.unit;
  switch (column) {
    case event: sqlite3_result_int64(context, cursor.event); break;
    case value: sqlite3_result_double(context, reading.value); break;
    default: sqlite3_result_text(context, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
  }
  return SQLITE_OK;
}

// SQLite tells rows apart by this when it answers an OR with several searches.
int read_rowid(sqlite3_vtab_cursor* base, sqlite3_int64* id) {
  const auto& cursor = static_cast<Cursor&>(*base);
  *id = static_cast<sqlite3_int64>(static_cast<uint64_t>(cursor.event) << 16 | cursor.readings[cursor.at].counter);
  return SQLITE_OK;
}

constexpr sqlite3_module module = with_lifetimes<Table, Cursor>({
    .xConnect = connect,
    .xBestIndex = choose_plan,
    .xFilter = search,
    .xNext = advance,
    .xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->readings.empty() ? 1 : 0; },
    .xColumn = read_column,
    .xRowid = read_rowid,
});

template <void (*give)(sqlite3_context*, const Exported&, int64_t id)>
void of_row(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto* exported = static_cast<const Exported*>(sqlite3_user_data(context));
  if (exported != nullptr) give(context, *exported, sqlite3_value_int64(values[0]));
}

void global_id(sqlite3_context* context, const Exported& exported, int64_t id) {
  const int64_t found = exported.facts_of(EventId{id}).global_id;
  if (found != no_global_id) sqlite3_result_int64(context, found);
}

// SQLite takes a NaN for null.
void event_ms(sqlite3_context* context, const Exported& exported, int64_t id) {
  sqlite3_result_double(context, exported.facts_of(EventId{id}).gpu_ns / 1e6);
}

void pass_ms(sqlite3_context* context, const Exported& exported, int64_t id) {
  sqlite3_result_double(context, exported.pass(id).gpu_ns / 1e6);
}

}  // namespace

bool add_export_tables(sqlite3* connection, Exported* exported) {
  const auto add = [&](const char* called, void (*function)(sqlite3_context*, int, sqlite3_value**)) {
    return sqlite3_create_function(connection, called, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, exported, function,
                                   nullptr, nullptr) == SQLITE_OK;
  };
  return add("gpuwhy_global_id", of_row<global_id>) && add("gpuwhy_event_ms", of_row<event_ms>) &&
         add("gpuwhy_pass_ms", of_row<pass_ms>) &&
         (exported == nullptr || sqlite3_create_module(connection, "gpuwhy_counters", &module, exported) == SQLITE_OK);
}

}  // namespace gpuwhy::analysis
