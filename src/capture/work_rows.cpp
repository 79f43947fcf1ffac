#include "capture/work_rows.h"

namespace gpuwhy::capture {

Result<void> each_work_row(const Capture& capture, const std::function<void(const WorkRow&)>& visit) {
  const Database database = TRY(Database::open_for_reading(capture.path()));
  std::unordered_map<int64_t, std::string> strings;
  TRY(database.run("SELECT id, text FROM strings", {}, [&](const Row& row) -> Result<void> {
    strings.emplace(row.integer(0), row.text(1));
    return {};
  }));
  return database.run(
      "SELECT id, kind, name, path, parent, program, payload FROM event_rows WHERE kind NOT IN (?, ?, ?) ORDER BY id",
      {Kind::state, Kind::barrier, Kind::submit}, [&](const Row& row) -> Result<void> {
        visit({row.as<EventId>(0), row.as<Kind>(1), strings[row.integer(2)], strings[row.integer(3)],
               row.maybe<EventId>(4), row.maybe<int64_t>(5), row.is_integer(6) ? ByteView() : row.bytes(6)});
        return {};
      });
}

}  // namespace gpuwhy::capture
