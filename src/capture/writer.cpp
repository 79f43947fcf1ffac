#include "capture/writer.h"

#include <zstd.h>

#include "base/hash.h"
#include "base/wire.h"
#include "capture/schema.h"

namespace gpuwhy::capture {

Writer::Writer(Database database) : database_(std::move(database)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

Result<Writer> Writer::create(const Path& path, const Path& shown) {
  Writer writer(TRY(Database::create(path, shown)));
  // No journal: a file that is not finished is thrown away whole.
  TRY(writer.database_.script(std::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; "
                                          "PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                          application_id, format_version, schema)
                                  .c_str()));
  return writer;
}

Result<void> Writer::finish() {
  return database_.script("COMMIT");
}

Result<void> Writer::set_meta(std::string_view key, const Json& value) {
  return database_.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", {key, json_text(value)});
}

Result<ChunkId> Writer::add_chunk(ByteView bytes) {
  if (bytes.size() > largest_chunk)
    return fail("one call holds more than 256 MiB of arguments; capture a frame without it");
  const Hash128 hash = hash128(bytes);
  if (const auto known = TRY(database_.integer("SELECT id FROM chunks WHERE hash = ?", {ByteView(hash)})))
    return ChunkId{*known};
  compressed_.resize(ZSTD_compressBound(bytes.size()));
  const size_t size =
      ZSTD_compress2(compressor_.get(), compressed_.data(), compressed_.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0)
    return fail("compression failed ({}); close other programs and capture again", ZSTD_getErrorName(size));
  TRY(database_.run("INSERT INTO chunks VALUES (?, ?, ?, ?)",
                    {++chunks_, ByteView(hash), bytes.size(), ByteView(compressed_).first(size)}));
  return ChunkId{chunks_};
}

Result<Value> Writer::stored(ByteView payload) {
  if (payload.empty()) return Value(std::nullopt);
  return payload.size() <= longest_inline_payload ? Value(payload) : Value(TRY(add_chunk(payload)));
}

Result<int64_t> Writer::string_id(const std::string& text) {
  const auto [entry, added] = strings_.try_emplace(text, strings_.size());
  if (added) TRY(database_.run("INSERT INTO strings VALUES (?, ?)", {entry->second, text}));
  return entry->second;
}

Result<void> Writer::add(const Event& event, ByteView payload) {
  return database_.run(
      "INSERT INTO event_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {event.id, event.kind, TRY(string_id(event.name)), event.parent, TRY(string_id(event.path)), event.last,
       event.queue, event.submit, event.batch, event.targets, event.program, TRY(stored(payload))});
}

Result<void> Writer::set_last(EventId event, EventId last) {
  return database_.run("UPDATE event_rows SET last = ? WHERE id = ?", {last, event});
}

Result<void> Writer::add(const Object& object, ByteView payload) {
  return database_.run("INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)",
                       {object.id, object.type, object.name, object.created, object.destroyed,
                        json_text(object.properties), TRY(stored(payload))});
}

Result<void> Writer::update(const Object& object) {
  return database_.run("UPDATE objects SET name = ?, destroyed = ?, properties = ? WHERE id = ?",
                       {object.name, object.destroyed, json_text(object.properties), object.id});
}

Result<void> Writer::link(ObjectId object, ObjectId uses) {
  return database_.run("INSERT OR IGNORE INTO object_links VALUES (?, ?)", {object, uses});
}

Result<void> Writer::add(const Pass& pass) {
  return database_.run("INSERT INTO passes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       {pass.id, pass.type, pass.name, pass.path, pass.first_event, pass.last_event, pass.last_draw,
                        pass.draws, pass.width, pass.height});
}

Result<void> Writer::add(int64_t set, std::optional<int64_t> pass, const Target& target) {
  return database_.run("INSERT INTO targets VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       {set, pass, target.slot, target.number, target.image, target.mip, target.layer, target.format});
}

Result<void> Writer::add(const Frame& frame) {
  return add_frame(database_, frame);
}

Result<void> add_frame(Database& database, const Frame& frame) {
  return database.run("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {frame.id, frame.number, frame.first_event, frame.last_event, frame.draws, frame.dispatches,
                       frame.image, frame.mip, frame.layer});
}

Result<void> Writer::add(int64_t program, const Shader& shader) {
  return database_.run("INSERT INTO shaders VALUES (?, ?, ?, ?, ?)",
                       {program, shader.stage, shader.entry_point, shader.object, shader.code});
}

Result<void> Writer::add(Role role, ByteView payload, ByteView bulk, std::optional<int64_t> frame) {
  const std::optional<ChunkId> chunk = bulk.empty() ? std::nullopt : std::optional(TRY(add_chunk(bulk)));
  return database_.run("INSERT INTO replay_data VALUES (NULL, ?, ?, ?, ?)",
                       {name_of(role), frame, TRY(stored(payload)), chunk});
}

Result<void> Writer::add(const StateMark& mark) {
  WireWriter steps;
  for (int64_t previous = 0; const EventId setter : mark.setters) {
    steps.number(std::to_underlying(setter) - previous);
    previous = std::to_underlying(setter);
  }
  return database_.run("INSERT OR REPLACE INTO state_marks VALUES (?, ?, ?, ?)",
                       {mark.after, mark.reason, mark.command_buffer, steps.bytes()});
}

Result<void> Writer::add_change(ObjectId object, std::optional<EventId> event) {
  if (event) return database_.run("INSERT OR IGNORE INTO changes VALUES (?, ?, 0)", {object, *event});
  return database_.run("INSERT OR IGNORE INTO changes SELECT ?, 0, max(id) FROM replay_data", {object});
}

Result<void> Writer::add_counter(EventId event, std::string_view name, double value, std::string_view unit) {
  return database_.run("INSERT INTO counter_rows VALUES (?, ?, ?, ?)", {event, name, std::format("{}", value), unit});
}

Result<void> Writer::add_piece(int64_t blob, uint64_t piece, ByteView bytes) {
  return database_.run("INSERT OR REPLACE INTO blob_pieces VALUES (?, ?, ?)", {blob, piece, TRY(add_chunk(bytes))});
}

}  // namespace gpuwhy::capture
