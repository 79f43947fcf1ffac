#include "capture/amender.h"

#include <zstd.h>

#include "base/hash.h"
#include "capture/schema.h"
#include "capture/writer.h"

namespace gpuwhy::capture {

Result<Amender> Amender::copy(const Path& original, const Path& copy, const Path& shown) {
  // Piece by piece, so that the copy has a new file's permissions even if the original is read-only.
  const File from = TRY(File::open(original));
  File to = TRY(File::create(copy));
  Bytes piece(size_t{1} << 20);
  for (uint64_t done = 0; const size_t size = TRY(from.read_at(done, piece)); done += size)
    TRY(to.append(std::span(piece).first(size)));

  Amender amender = TRY(open_draft(copy, shown));
  // The file may come from anyone, and a trigger could run for ever.
  if (TRY(amender.database_.integer("SELECT 1 FROM sqlite_schema WHERE type IN ('trigger', 'view')"))) {
    return fail("{} is damaged (it has more than tables); copy it again from its source, or capture again",
                original.string());
  }
  return amender;
}

Result<Amender> Amender::open_draft(const Path& draft, const Path& shown) {
  Amender amender(TRY(Database::create(draft, shown)));
  TRY(amender.database_.script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
  return amender;
}

Result<void> Amender::set_name(ObjectId object, std::string_view name) {
  return database_.run("UPDATE objects SET name = ? WHERE id = ?", {name, object});
}

Result<void> Amender::set_property(ObjectId object, std::string_view key, const Json& value) {
  return database_.run("UPDATE objects SET properties = json_set(properties, '$.' || ?, json(?)) WHERE id = ?",
                       {key, json_text(value), object});
}

Result<void> Amender::set_kind(EventId event, Kind kind) {
  return database_.run("UPDATE event_rows SET kind = ? WHERE id = ?", {kind, event});
}

Result<void> Amender::rename(const std::function<std::string(std::string_view)>& name_for) {
  for (const auto& [table, column] : {std::pair("strings", "text"), {"passes", "name"}, {"passes", "path"}}) {
    const auto read = [](const Row& row) { return std::pair(row.integer(0), row.text(1)); };
    const std::string update = std::format("UPDATE {} SET {} = ? WHERE id = ?", table, column);
    for (const auto& [id, text] : TRY(database_.all(std::format("SELECT id, {} FROM {}", column, table), {}, read)))
      TRY(database_.run(update, {name_for(text), id}));
  }
  return {};
}

Result<void> Amender::set_frames(std::span<const Frame> frames) {
  TRY(database_.script("DELETE FROM frames"));
  for (const Frame& frame : frames) TRY(add_frame(database_, frame));
  return {};
}

Result<void> Amender::set_meta(std::string_view key, const Json& value) {
  return database_.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", {key, json_text(value)});
}

Result<void> Amender::set_payload(ObjectId object, ByteView payload) {
  const Value stored = payload.size() <= longest_inline_payload ? Value(payload) : Value(TRY(add_chunk(payload)));
  return database_.run("UPDATE objects SET payload = ? WHERE id = ?", {stored, object});
}

Result<ObjectId> Amender::unused_id() const {
  return ObjectId{TRY(database_.integer("SELECT max(id) + 1 FROM objects")).value_or(1)};
}

Result<void> Amender::add_object(ObjectId id, std::string_view type, std::string_view name, ByteView payload) {
  TRY(database_.run("INSERT INTO objects VALUES (?, ?, ?, NULL, NULL, '{}', NULL)", {id, type, name}));
  return set_payload(id, payload);
}

Result<void> Amender::set_link(ObjectId object, ObjectId uses, bool linked) {
  return database_.run(linked ? "INSERT OR IGNORE INTO object_links VALUES (?, ?)"
                              : "DELETE FROM object_links WHERE object = ? AND uses = ?",
                       {object, uses});
}

Result<void> Amender::set_shader(std::optional<int64_t> program, const Shader& old, ObjectId holder, ChunkId code) {
  const std::string sql = std::format(
      "UPDATE shaders SET object = ?1, code = ?2 WHERE object = ?3 AND code = ?4 AND "
      "(?5 = '' OR (stage = ?5 AND entry_point = ?6)) {}",
      program ? "AND program = ?7" : "");
  return database_.run(sql, {holder, code, old.object, old.code, old.stage, old.entry_point, program});
}

Result<void> Amender::add_module(ObjectId module, ChunkId code) {
  return database_.run("INSERT INTO shaders VALUES (?1, '', '', ?1, ?2)", {module, code});
}

Result<ChunkId> Amender::add_chunk(ByteView bytes) {
  const Hash128 hash = hash128(bytes);
  const auto find = [&] { return database_.integer("SELECT id FROM chunks WHERE hash = ?", {ByteView(hash)}); };
  if (const auto known = TRY(find())) return ChunkId{*known};
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compressor(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_checksumFlag, 1);
  Bytes packed(ZSTD_compressBound(bytes.size()));
  const size_t size = ZSTD_compress2(compressor.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0)
    return fail("compression failed ({}); close other programs and try again", ZSTD_getErrorName(size));
  TRY(database_.run("INSERT INTO chunks VALUES (NULL, ?, ?, ?)",
                    {ByteView(hash), bytes.size(), ByteView(packed).first(size)}));
  return ChunkId{TRY(find()).value_or(0)};
}

Result<void> Amender::finish() {
  return database_.script("COMMIT");
}

}  // namespace gpuwhy::capture
