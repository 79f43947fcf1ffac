#pragma once

#include "capture/database.h"
#include "capture/model.h"

struct ZSTD_CCtx_s;

namespace gpuwhy::capture {

// Writes a new capture, streaming. The file is of no use until finish() has succeeded.
class Writer {
 public:
  static Result<Writer> create(const Path& path, const Path& shown);

  Result<void> set_meta(std::string_view key, const Json& value);
  // Equal bytes are stored once.
  Result<ChunkId> add_chunk(ByteView bytes);

  Result<void> add(const Event& event, ByteView payload);
  Result<void> set_last(EventId event, EventId last);
  Result<void> add(const Object& object, ByteView payload);
  // Changes all but the payload.
  Result<void> update(const Object& object);
  Result<void> link(ObjectId object, ObjectId uses);
  Result<void> add(const Pass& pass);
  Result<void> add(int64_t set, std::optional<int64_t> pass, const Target& target);
  Result<void> add(const Frame& frame);
  Result<void> add(int64_t program, const Shader& shader);
  // Bulk bytes are kept apart from their record, so that equal contents share a chunk.
  Result<void> add(Role role, ByteView payload, ByteView bulk = {}, std::optional<int64_t> frame = std::nullopt);
  // Replaces another that follows the same event.
  Result<void> add(const StateMark& mark);
  // With no event, it is the row of replay data that was added last.
  Result<void> add_change(ObjectId object, std::optional<EventId> event);

  Result<void> add_counter(EventId event, std::string_view name, double value, std::string_view unit);
  // See Blobs.
  Result<void> add_piece(int64_t blob, uint64_t piece, ByteView bytes);

  Result<void> finish();

 private:
  explicit Writer(Database database);

  Result<int64_t> string_id(const std::string& text);
  Result<Value> stored(ByteView payload);

  Database database_;
  std::shared_ptr<ZSTD_CCtx_s> compressor_;
  Bytes compressed_;
  int64_t chunks_ = 0;
  std::unordered_map<std::string, int64_t> strings_;
};

Result<void> add_frame(Database& database, const Frame& frame);

}  // namespace gpuwhy::capture
