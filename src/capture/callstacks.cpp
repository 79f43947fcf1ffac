#include "capture/callstacks.h"

#include "capture/database.h"

namespace gpuwhy::capture {

Result<void> add_callstacks(const Path& capture, const Path& shown, const Callstacks& callstacks) {
  Database database = TRY(Database::create(capture, shown));
  TRY(database.script(R"(
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
CREATE TABLE event_stacks (event INTEGER PRIMARY KEY, stack INTEGER NOT NULL);
CREATE TABLE stack_frames (
  stack INTEGER, depth INTEGER, function TEXT NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL, module TEXT NOT NULL,
  address INTEGER NOT NULL, PRIMARY KEY (stack, depth)) WITHOUT ROWID;
)"));
  for (const auto& [event, stack] : callstacks.of_events) {
    TRY(database.run("INSERT INTO event_stacks VALUES (?, ?)", {event, stack}));
  }
  for (size_t stack = 0; stack < callstacks.stacks.size(); ++stack) {
    for (int64_t depth = 0; const auto& [function, file, line, module, address] : callstacks.stacks[stack]) {
      TRY(database.run("INSERT INTO stack_frames VALUES (?, ?, ?, ?, ?, ?, ?)",
                       {stack, depth++, function, file, line, module, address}));
    }
  }
  return database.script("COMMIT");
}

Result<Callstack> callstack_of(const Path& capture, EventId event) {
  const Database database = TRY(Database::open_for_reading(capture));
  if (!TRY(database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'event_stacks'"))) return Callstack{};
  return database.all(
      "SELECT function, file, line, module, address FROM event_stacks JOIN stack_frames USING (stack) "
      "WHERE event = ? ORDER BY depth",
      {event}, [](const Row& row) {
        return StackFrame{row.text(0), row.text(1), row.as<uint32_t>(2), row.text(3), row.as<uint64_t>(4)};
      });
}

}  // namespace gpuwhy::capture
