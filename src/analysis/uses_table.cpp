#include "analysis/uses_table.h"

#include "analysis/uses.h"
#include "analysis/virtual_table.h"

namespace gpuwhy::analysis {
namespace {

using capture::EventId;

enum Column : uint8_t { event, resource, via, how, access, certainty, set_number, binding };
constexpr const char* declaration =
    "CREATE TABLE uses (event INTEGER, resource INTEGER, via INTEGER, how TEXT, access TEXT, certainty TEXT, "
    "set_number INTEGER, binding INTEGER)";

// The constraints that narrow a search, in the order of its arguments. SQLite checks each row against them again.
enum Plan : uint8_t { by_object = 1, by_event = 2, from_event = 4, to_event = 8 };

struct Shared {
  const capture::Capture& capture;
  std::optional<Result<UseIndex>> index;
};

struct Table : sqlite3_vtab {
  Shared* shared = nullptr;
};

struct Cursor : sqlite3_vtab_cursor {
  UseStream next;
  std::optional<EventUse> row;
};

int connect(sqlite3* connection, void* shared, int /*count*/, const char* const* /*words*/, sqlite3_vtab** table,
            char** /*error*/) {
  if (const int status = sqlite3_declare_vtab(connection, declaration); status != SQLITE_OK) return status;
  *table = new Table{{}, static_cast<Shared*>(shared)};
  return SQLITE_OK;
}

std::optional<Plan> plan_for(int column, int operation) {
  if (operation == SQLITE_INDEX_CONSTRAINT_EQ && (column == resource || column == via)) return by_object;
  if (column != event) return std::nullopt;
  if (operation == SQLITE_INDEX_CONSTRAINT_EQ) return by_event;
  if (operation == SQLITE_INDEX_CONSTRAINT_GE || operation == SQLITE_INDEX_CONSTRAINT_GT) return from_event;
  if (operation == SQLITE_INDEX_CONSTRAINT_LE || operation == SQLITE_INDEX_CONSTRAINT_LT) return to_event;
  return std::nullopt;
}

int choose_plan(sqlite3_vtab* /*table*/, sqlite3_index_info* info) {
  int arguments = 0;
  const auto take = [&](Plan plan) {
    for (int index = 0; index < info->nConstraint; ++index) {
      const auto& constraint = info->aConstraint[index];
      if (constraint.usable == 0 || plan_for(constraint.iColumn, constraint.op) != plan) continue;
      info->aConstraintUsage[index].argvIndex = ++arguments;
      info->idxNum |= plan;
      return true;
    }
    return false;
  };
  // A whole scan must look worse than any other table's, since bindless sets can make it so.
  double rows = 1e12;
  if (take(by_event)) {
    rows = 10;
  } else if (take(by_object)) {
    rows = 1000;
  } else {
    for (const Plan bound : {from_event, to_event}) rows /= take(bound) ? 1e4 : 1;
  }
  info->estimatedRows = static_cast<sqlite3_int64>(rows);
  info->estimatedCost = rows;
  return SQLITE_OK;
}

int advance(sqlite3_vtab_cursor* base) {
  auto& cursor = static_cast<Cursor&>(*base);
  cursor.row = cursor.next();
  return SQLITE_OK;
}

int search(sqlite3_vtab_cursor* base, int plan, const char* /*text*/, int count, sqlite3_value** values) try {
  Shared& shared = *static_cast<Table*>(base->pVtab)->shared;
  if (!shared.index) shared.index = find_uses(shared.capture);
  if (!*shared.index) {
    base->pVtab->zErrMsg = sqlite3_mprintf("%s", shared.index->error().message.c_str());
    return SQLITE_ABORT;
  }
  const UseIndex& index = **shared.index;
  const auto number = [&](int at) { return sqlite3_value_int64(values[at]); };
  UseStream& next = static_cast<Cursor*>(base)->next;
  if (plan == by_object) {
    next = index.of_objects(std::array{capture::ObjectId{number(0)}}, [](const Use&) { return true; }).next;
  } else {
    // Any text is greater than any number.
    const bool ends =
        (plan & (by_event | to_event)) != 0 && sqlite3_value_numeric_type(values[count - 1]) <= SQLITE_FLOAT;
    next = index.of_events(EventId{(plan & (by_event | from_event)) != 0 ? number(0) : 0},
                           EventId{ends || plan == by_event ? number(count - 1) : INT64_MAX});
  }
  return advance(base);
} catch (const std::bad_alloc&) {
  return SQLITE_NOMEM;
}

int read_column(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const auto& [id, use, lease] = *static_cast<Cursor*>(base)->row;
  const auto text = [&](std::string_view name) {
    sqlite3_result_text(context, name.data(), static_cast<int>(name.size()), SQLITE_STATIC);
  };
  const auto unless = [&](int64_t none, int64_t number) {
    if (number != none) sqlite3_result_int64(context, number);
  };
  switch (column) {
    case event: sqlite3_result_int64(context, std::to_underlying(id)); break;
    case resource: unless(0, std::to_underlying(use->resource)); break;
    case via: unless(0, std::to_underlying(use->via)); break;
    case how: text(name_of(use->how)); break;
    case access: text(name_of(use->access)); break;
    case certainty: text(use->certainty()); break;
    case set_number: unless(Use::no_number, use->set); break;
    default: unless(Use::no_number, use->binding);
  }
  return SQLITE_OK;
}

// SQLite tells rows apart by this when it answers an OR with several searches.
int read_rowid(sqlite3_vtab_cursor* base, sqlite3_int64* id) {
  const EventUse& row = *static_cast<Cursor*>(base)->row;
  *id = static_cast<sqlite3_int64>(static_cast<uint64_t>(row.event) << 32 | row.lease);
  return SQLITE_OK;
}

constexpr sqlite3_module module = with_lifetimes<Table, Cursor>({
    .xConnect = connect,
    .xBestIndex = choose_plan,
    .xFilter = search,
    .xNext = advance,
    .xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->row ? 0 : 1; },
    .xColumn = read_column,
    .xRowid = read_rowid,
});

}  // namespace

int add_uses_module(sqlite3* connection, const capture::Capture& capture) {
  return sqlite3_create_module_v2(connection, uses_module, &module, new Shared{capture},
                                  [](void* shared) { delete static_cast<Shared*>(shared); });
}

}  // namespace gpuwhy::analysis
