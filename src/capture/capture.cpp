#include "capture/capture.h"

#include <zstd.h>

#include <bit>

#include "base/text.h"
#include "base/wire.h"
#include "capture/schema.h"

namespace gpuwhy::capture {
namespace {

constexpr int deepest_json = 16;

constexpr std::string_view event_columns =
    "SELECT e.id, e.kind, n.text, e.parent, p.text, e.last, e.queue, e.submit, e.batch, e.targets, e.program "
    "FROM event_rows e CROSS JOIN strings n ON n.id = e.name CROSS JOIN strings p ON p.id = e.path ";
constexpr std::string_view object_columns = "SELECT id, type, name, created, destroyed, properties FROM objects ";
constexpr std::string_view pass_columns =
    "SELECT id, type, name, path, first_event, last_event, last_draw, draws, width, height FROM passes ";
// Of the marker `e`, against the pattern ?1. A name such as "Tile[0]" is not a glob of itself, hence the equalities.
constexpr std::string_view marker_matches =
    "e.kind = 0 AND (n.text = ?1 OR n.text GLOB ?1 OR p.text || '/' || n.text = ?1 OR "
    "(p.text <> '' AND p.text || '/' || n.text GLOB ?1)) ";

std::string join(std::initializer_list<std::string_view> parts) {
  return joined(parts, "");
}

// Null for anything but shallow, valid JSON.
Json parse(std::string_view text) {
  const Json value =
      Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth <= deepest_json; }, false);
  return value.is_discarded() ? Json() : value;
}

Event to_event(const Row& row) {
  return {row.as<EventId>(0),     row.as<Kind>(1),       row.text(2),
          row.maybe<EventId>(3),  row.text(4),           row.maybe<EventId>(5),
          row.maybe<ObjectId>(6), row.maybe<EventId>(7), row.maybe<int64_t>(8),
          row.maybe<int64_t>(9),  row.maybe<int64_t>(10)};
}

Object to_object(const Row& row) {
  Object object{row.as<ObjectId>(0), row.text(1), row.text(2), row.maybe<EventId>(3), row.maybe<EventId>(4)};
  if (Json properties = parse(as_text(row.bytes(5))); properties.is_object()) object.properties = std::move(properties);
  return object;
}

Pass to_pass(const Row& row) {
  return {row.integer(0),     row.text(1),           row.text(2),    row.text(3),         row.as<EventId>(4),
          row.as<EventId>(5), row.maybe<EventId>(6), row.integer(7), row.as<uint32_t>(8), row.as<uint32_t>(9)};
}

Target to_target(const Row& row) {
  return {row.text(0),         row.as<uint32_t>(1), row.as<ObjectId>(2),
          row.as<uint32_t>(3), row.as<uint32_t>(4), row.as<uint32_t>(5)};
}

StateMark to_state_mark(const Row& row) {
  StateMark mark{row.as<EventId>(0), row.as<StateMark::Reason>(1), row.as<ObjectId>(2)};
  uint64_t event = 0;
  for (WireReader steps(row.bytes(3)); !steps.at_end();)
    mark.setters.push_back(static_cast<EventId>(event += steps.number()));
  return mark;
}

template <class T>
std::optional<T> first_of(std::vector<T> rows) {
  return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

std::optional<EventId> as_event(std::optional<int64_t> id) {
  return id ? std::optional(EventId{*id}) : std::nullopt;
}

// Reads SQLite's own header, to tell apart the cases that SQLite reports alike. Gives the format's version.
Result<int32_t> check_header(const Path& path) {
  constexpr std::string_view signature{"SQLite format 3\0", 16};
  const std::string name = path.string();
  const File file = TRY(File::open(path));
  std::array<uint8_t, 100> header{};
  const size_t got = TRY(file.read_at(0, header));
  if (got == 0) return fail("{} is empty; make a capture with `gpuwhy capture -o FILE -- PROGRAM`", name);
  const auto number = [&](size_t offset) { return std::byteswap(load<uint32_t>(&header[offset])); };
  const auto foreign = [&] {
    return fail("{} is not a gpuwhy capture; make one with `gpuwhy capture -o FILE -- PROGRAM`", name);
  };
  const auto truncated = [&] { return fail("{} is truncated; copy it again from its source, or capture again", name); };

  if (!signature.starts_with(as_text(header).substr(0, std::min(got, signature.size())))) return foreign();
  if (got < header.size()) return truncated();
  if (number(68) != application_id) return foreign();
  const uint32_t version = number(60);
  if (version > format_version) {
    return fail("{} has format version {}, which is newer than this gpuwhy reads ({}); update gpuwhy", name, version,
                format_version);
  }
  const uint64_t page_size = number(16) >> 16 == 1 ? 65536 : number(16) >> 16;
  if (TRY(file.size()) < page_size * number(28)) return truncated();
  return version;
}

}  // namespace

Result<Capture> Capture::open(const Path& path) {
  const int32_t version = TRY(check_header(path));
  return Capture(TRY(Database::open_for_reading(path)), path, version);
}

Result<Json> Capture::meta(std::string_view key) const {
  const auto rows =
      TRY(database_.all("SELECT value FROM meta WHERE key = ?", {key}, [](const Row& row) { return row.text(0); }));
  return rows.empty() ? Json() : parse(rows.front());
}

Result<bool> Capture::is_suspect(EventId id) const {
  const Json summary = TRY(meta("summary"));
  const Json::json_pointer events("/crash/events");
  return summary.contains(events) && summary[events].at(0) <= std::to_underlying(id) &&
         summary[events].at(1) >= std::to_underlying(id);
}

Result<Bytes> Capture::chunk(ChunkId id) const {
  Bytes bytes;
  bool whole = false;
  TRY(database_.run("SELECT size, data FROM chunks WHERE id = ?", {id}, [&](const Row& row) -> Result<void> {
    const ByteView data = row.bytes(1);
    if (row.as<uint64_t>(0) > largest_chunk) return {};
    bytes.resize(row.as<uint64_t>(0));
    whole = ZSTD_decompress(bytes.data(), bytes.size(), data.data(), data.size()) == bytes.size();
    return {};
  }));
  if (!whole) {
    return fail("{} is damaged (chunk {} cannot be read); copy it again from its source, or capture again",
                path_.string(), std::to_underlying(id));
  }
  return bytes;
}

Result<ByteView> Capture::payload_in(const Row& row, int column, Bytes& storage) const {
  if (!row.is_integer(column)) return row.bytes(column);
  storage = TRY(chunk(row.as<ChunkId>(column)));
  return storage;
}

Result<Bytes> Capture::single_payload(std::string_view sql, int64_t id) const {
  Bytes result;
  TRY(database_.run(sql, {id}, [&](const Row& row) -> Result<void> {
    Bytes storage;
    const ByteView bytes = TRY(payload_in(row, 0, storage));
    result.assign(bytes.begin(), bytes.end());
    return {};
  }));
  return result;
}

Result<Bytes> Capture::payload(EventId id) const {
  return single_payload("SELECT payload FROM event_rows WHERE id = ?", std::to_underlying(id));
}

Result<Bytes> Capture::payload(ObjectId id) const {
  return single_payload("SELECT payload FROM objects WHERE id = ?", std::to_underlying(id));
}

Result<EventId> Capture::last_event() const {
  return EventId{TRY(database_.integer("SELECT max(id) FROM event_rows")).value_or(0)};
}

Result<Event> Capture::event(EventId id) const {
  if (auto found = first_of(TRY(database_.all(join({event_columns, "WHERE e.id = ?"}), {id}, to_event))))
    return *std::move(found);
  // An imported file keeps its own ids, which may start anywhere and have gaps.
  const int64_t first = TRY(database_.integer("SELECT min(id) FROM event_rows")).value_or(1);
  const EventId last = TRY(last_event());
  if (id > EventId{first} && id < last)
    return fail("the file has no row for event {}; list its events with `gpuwhy events`", std::to_underlying(id));
  return fail("there is no event {}, as this capture has events {} to {}; list them with `gpuwhy events`",
              std::to_underlying(id), first, std::to_underlying(last));
}

Result<Listing<Event>> Capture::events(const EventFilter& filter, Page page) const {
  std::string where = "WHERE e.id BETWEEN ?2 AND ?3 AND (?4 IS NULL OR e.kind = ?4) AND (?5 IS NULL OR e.parent = ?5) ";
  if (filter.marker) {
    where +=
        join({"AND e.id IN (SELECT held.id FROM event_rows e CROSS JOIN strings n ON n.id = e.name "
              "CROSS JOIN strings p ON p.id = e.path CROSS JOIN event_rows held "
              "ON held.id BETWEEN e.id AND coalesce(e.last, e.id) AND held.queue IS e.queue WHERE ",
              marker_matches, ") "});
  }
  if (filter.name) where += "AND e.name IN (SELECT id FROM strings WHERE text = ?8 OR text GLOB ?8) ";
  std::string passes;
  if (filter.passes) {
    passes = Json(*filter.passes).dump();
    where +=
        "AND e.id IN (SELECT held.id FROM passes p CROSS JOIN event_rows held ON held.id BETWEEN p.first_event AND "
        "p.last_event WHERE p.id IN (SELECT value FROM json_each(?9))) ";
  }
  const Database::Values values{filter.marker,           filter.first, filter.last, filter.kind, filter.parent,
                                page.limit.value_or(-1), page.offset,  filter.name, passes};
  Listing<Event> found{
      TRY(database_.all(join({event_columns, where, "ORDER BY e.id LIMIT ?6 OFFSET ?7"}), values, to_event))};
  found.total = std::ssize(found.items);
  // Counting reads the events again, which a list that is whole can do without.
  if (page.offset > 0 || found.total == page.limit)
    found.total = TRY(database_.integer("SELECT count(*) FROM event_rows e " + where, values)).value_or(0);
  return found;
}

Result<std::optional<Event>> Capture::last_marker(std::string_view pattern) const {
  return first_of(TRY(database_.all(join({event_columns, "WHERE ", marker_matches, "ORDER BY e.id DESC LIMIT 1"}),
                                    {pattern}, to_event)));
}

Result<std::optional<EventId>> Capture::last_work_in(const Event& scope) const {
  return as_event(
      TRY(database_.integer("SELECT id FROM event_rows WHERE id BETWEEN ? AND ? AND queue = coalesce(?, queue) AND "
                            "kind IN (?, ?) ORDER BY id DESC LIMIT 1",
                            {scope.id, scope.last.value_or(scope.id), scope.queue, Kind::draw, Kind::dispatch})));
}

Result<std::optional<EventId>> Capture::last_with_target(EventId last, std::string_view slot, uint32_t number) const {
  return as_event(TRY(database_.integer(
      "SELECT e.id FROM event_rows e CROSS JOIN targets t ON t.target_set = e.targets "
      "WHERE e.id <= ? AND e.kind IN (?, ?, ?, ?) AND t.slot = ? AND t.number = ? ORDER BY e.id DESC LIMIT 1",
      {last, Kind::draw, Kind::pass, Kind::clear, Kind::copy, slot, number})));
}

Result<std::optional<Object>> Capture::object(ObjectId id) const {
  return first_of(TRY(database_.all(join({object_columns, "WHERE id = ?"}), {id}, to_object)));
}

Result<Listing<Object>> Capture::objects(const std::optional<std::string>& type, const std::optional<std::string>& name,
                                         Page page) const {
  constexpr std::string_view where = "WHERE (?1 IS NULL OR type = ?1) AND (?2 IS NULL OR name = ?2 OR name GLOB ?2) ";
  const Database::Values values{type, name, page.limit.value_or(-1), page.offset};
  return Listing<Object>{
      TRY(database_.all(join({object_columns, where, "ORDER BY id LIMIT ?3 OFFSET ?4"}), values, to_object)),
      TRY(database_.integer(join({"SELECT count(*) FROM objects ", where}), values)).value_or(0)};
}

Result<std::vector<std::string>> Capture::object_types() const {
  return database_.all("SELECT DISTINCT type FROM objects ORDER BY type", {},
                       [](const Row& row) { return row.text(0); });
}

Result<std::vector<Object>> Capture::used_by(ObjectId id) const {
  return database_.all(
      join({object_columns, "WHERE id IN (SELECT uses FROM object_links WHERE object = ?) ORDER BY id"}), {id},
      to_object);
}

Result<std::vector<Object>> Capture::users_of(ObjectId id) const {
  return database_.all(
      join({object_columns, "WHERE id IN (SELECT object FROM object_links WHERE uses = ?) ORDER BY id"}), {id},
      to_object);
}

Result<Listing<Pass>> Capture::passes(Page page) const {
  return Listing<Pass>{TRY(database_.all(join({pass_columns, "ORDER BY id LIMIT ? OFFSET ?"}),
                                         {page.limit.value_or(-1), page.offset}, to_pass)),
                       TRY(database_.integer("SELECT count(*) FROM passes")).value_or(0)};
}

Result<std::optional<Pass>> Capture::pass_at(EventId event) const {
  return first_of(
      TRY(database_.all(join({pass_columns, "WHERE ? BETWEEN first_event AND last_event LIMIT 1"}), {event}, to_pass)));
}

Result<std::vector<Target>> Capture::targets_of_pass(int64_t pass) const {
  return database_.all(
      "SELECT DISTINCT slot, number, image, mip, layer, format FROM targets WHERE pass = ? ORDER BY rowid", {pass},
      to_target);
}

Result<std::vector<Target>> Capture::targets_of(const Event& event) const {
  return database_.all(
      "SELECT slot, number, image, mip, layer, format FROM targets WHERE target_set = ? ORDER BY rowid",
      {event.targets}, to_target);
}

Result<Listing<Frame>> Capture::frames(Page page) const {
  const auto to_frame = [](const Row& row) {
    return Frame{row.integer(0), row.maybe<int64_t>(1),  row.as<EventId>(2),  row.as<EventId>(3), row.integer(4),
                 row.integer(5), row.maybe<ObjectId>(6), row.as<uint32_t>(7), row.as<uint32_t>(8)};
  };
  return Listing<Frame>{
      TRY(database_.all("SELECT id, number, first_event, last_event, draws, dispatches, image, mip, layer "
                        "FROM frames ORDER BY id LIMIT ? OFFSET ?",
                        {page.limit.value_or(-1), page.offset}, to_frame)),
      TRY(database_.integer("SELECT count(*) FROM frames")).value_or(0)};
}

Result<std::vector<Shader>> Capture::shaders(int64_t program) const {
  return database_.all(
      "SELECT stage, entry_point, object, code FROM shaders WHERE program = ? ORDER BY rowid", {program},
      [](const Row& row) { return Shader{row.text(0), row.text(1), row.as<ObjectId>(2), row.as<ChunkId>(3)}; });
}

Result<std::optional<StateMark>> Capture::state_mark_before(EventId event) const {
  return first_of(TRY(database_.all(
      "SELECT after, reason, command_buffer, setters FROM state_marks WHERE after < ? ORDER BY after DESC LIMIT 1",
      {event}, to_state_mark)));
}

Result<std::vector<StateMark>> Capture::command_buffer_edges() const {
  return database_.all("SELECT after, reason, command_buffer, NULL FROM state_marks WHERE reason <> ? ORDER BY after",
                       {StateMark::Reason::interval}, to_state_mark);
}

Result<std::vector<Change>> Capture::changes_before(EventId event, ObjectId object) const {
  return database_.all("SELECT event, data FROM changes WHERE object = ? AND event < ? ORDER BY event, data",
                       {object, event}, [](const Row& row) { return Change{row.as<EventId>(0), row.integer(1)}; });
}

Result<Bytes> Capture::payload(const Change& change) const {
  if (change.event != EventId{0}) return payload(change.event);
  return single_payload("SELECT payload FROM replay_data WHERE id = ?", change.data);
}

Result<void> Capture::each_step(EventId first, EventId last,
                                const std::function<Result<void>(const Step&)>& visit) const {
  Bytes storage;
  return database_.run("SELECT id, batch, payload FROM event_rows WHERE id BETWEEN ? AND ? ORDER BY id", {first, last},
                       [&](const Row& row) -> Result<void> {
                         return visit({row.as<EventId>(0), row.maybe<int64_t>(1), TRY(payload_in(row, 2, storage))});
                       });
}

Result<void> Capture::each_creation(const std::function<Result<void>(ByteView, const Object&)>& visit) const {
  Bytes storage;
  return database_.run(
      "SELECT id, type, name, created, destroyed, NULL, payload FROM objects WHERE payload NOT NULL ORDER BY id", {},
      [&](const Row& row) -> Result<void> { return visit(TRY(payload_in(row, 6, storage)), to_object(row)); });
}

Result<void> Capture::each_data(Role role, std::optional<int64_t> frame,
                                const std::function<Result<void>(ByteView, ByteView)>& visit) const {
  Bytes payload;
  Bytes bulk;
  return database_.run("SELECT payload, bulk FROM replay_data WHERE role = ? AND frame IS ? ORDER BY id",
                       {name_of(role), frame}, [&](const Row& row) -> Result<void> {
                         return visit(TRY(payload_in(row, 0, payload)), TRY(payload_in(row, 1, bulk)));
                       });
}

Result<void> Capture::each_record(Role role, const std::function<Result<void>(ByteView)>& visit) const {
  Bytes payload;
  return database_.run("SELECT payload FROM replay_data WHERE role = ? AND bulk IS NULL ORDER BY id", {name_of(role)},
                       [&](const Row& row) -> Result<void> { return visit(TRY(payload_in(row, 0, payload))); });
}

}  // namespace gpuwhy::capture
