#pragma once

// The tables of a .gpuwhy file. docs/format.md explains them.

#include <cstdint>

namespace gpuwhy::capture {

inline constexpr int32_t application_id = 0x47505759;  // "GPWY"
inline constexpr int32_t format_version = 1;

// A column named `payload` holds either its bytes or, for more than this many, the id of a chunk.
inline constexpr uint64_t longest_inline_payload = 256;
inline constexpr uint64_t largest_chunk = uint64_t{256} << 20;

inline constexpr const char* schema = R"(
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE strings (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE event_rows (
  id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, name INTEGER NOT NULL, parent INTEGER, path INTEGER NOT NULL,
  last INTEGER, queue INTEGER, submit INTEGER, batch INTEGER, targets INTEGER, program INTEGER, payload);
CREATE INDEX markers ON event_rows (id) WHERE kind = 0;
CREATE TABLE objects (
  id INTEGER PRIMARY KEY, type TEXT NOT NULL, name TEXT NOT NULL, created INTEGER, destroyed INTEGER,
  properties TEXT NOT NULL, payload);
CREATE TABLE object_links (object INTEGER, uses INTEGER, PRIMARY KEY (object, uses)) WITHOUT ROWID;
CREATE TABLE passes (
  id INTEGER PRIMARY KEY, type TEXT NOT NULL, name TEXT NOT NULL, path TEXT NOT NULL, first_event INTEGER NOT NULL,
  last_event INTEGER NOT NULL, last_draw INTEGER, draws INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL);
CREATE TABLE targets (
  target_set INTEGER NOT NULL, pass INTEGER, slot TEXT NOT NULL, number INTEGER NOT NULL, image INTEGER NOT NULL,
  mip INTEGER NOT NULL, layer INTEGER NOT NULL, format INTEGER NOT NULL);
CREATE INDEX targets_by_set ON targets (target_set);
CREATE INDEX targets_by_pass ON targets (pass);
CREATE TABLE frames (
  id INTEGER PRIMARY KEY, number INTEGER, first_event INTEGER NOT NULL, last_event INTEGER NOT NULL,
  draws INTEGER NOT NULL, dispatches INTEGER NOT NULL, image INTEGER, mip INTEGER NOT NULL, layer INTEGER NOT NULL);
CREATE TABLE shaders (program INTEGER NOT NULL, stage TEXT NOT NULL, entry_point TEXT NOT NULL, object INTEGER NOT NULL,
  code INTEGER NOT NULL);
CREATE INDEX shaders_by_program ON shaders (program);
CREATE TABLE replay_data (id INTEGER PRIMARY KEY, role TEXT NOT NULL, frame INTEGER, payload NOT NULL, bulk INTEGER);
CREATE INDEX replay_data_by_role ON replay_data (role);
CREATE TABLE state_marks (
  after INTEGER PRIMARY KEY, reason INTEGER NOT NULL, command_buffer INTEGER NOT NULL, setters BLOB NOT NULL);
CREATE TABLE changes (object INTEGER, event INTEGER, data INTEGER, PRIMARY KEY (object, event, data)) WITHOUT ROWID;
CREATE TABLE counter_rows (event INTEGER NOT NULL, name TEXT NOT NULL, value REAL NOT NULL, unit TEXT NOT NULL);
CREATE TABLE blob_pieces (blob INTEGER, piece INTEGER, chunk INTEGER NOT NULL, PRIMARY KEY (blob, piece)) WITHOUT ROWID;
)";

}  // namespace gpuwhy::capture
