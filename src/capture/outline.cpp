#include "capture/outline.h"

namespace gpuwhy::capture {

Result<Outline> outline_of(const Capture& capture) {
  const Database database = TRY(Database::open_for_reading(capture.path()));
  Outline outline;
  std::unordered_map<int64_t, uint32_t> places;
  TRY(database.run("SELECT id, coalesce(parent, -1), name, kind FROM event_rows ORDER BY id", {},
                   [&](const Row& row) -> Result<void> {
                     const uint32_t name = places.try_emplace(row.integer(2), places.size()).first->second;
                     outline.entries.push_back(
                         {row.as<EventId>(0), row.as<EventId>(1), name, std::min(row.as<Kind>(3), Kind::other)});
                     return {};
                   }));
  outline.names.resize(places.size());
  TRY(database.run("SELECT id, text FROM strings", {}, [&](const Row& row) -> Result<void> {
    if (const auto found = places.find(row.integer(0)); found != places.end())
      outline.names[found->second] = row.text(1);
    return {};
  }));
  return outline;
}

}  // namespace gpuwhy::capture
