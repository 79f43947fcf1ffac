#pragma once

#include "capture/database.h"
#include "capture/model.h"

namespace gpuwhy::capture {

// Makes a changed copy of a capture. The copy is of no use until finish() has succeeded.
class Amender {
 public:
  // `shown` is the copy's name for errors.
  static Result<Amender> copy(const Path& original, const Path& copy, const Path& shown);

  // For a file that is itself not yet of use.
  static Result<Amender> open_draft(const Path& draft, const Path& shown);

  Result<void> set_meta(std::string_view key, const Json& value);
  Result<void> set_payload(ObjectId object, ByteView payload);
  Result<void> set_name(ObjectId object, std::string_view name);
  Result<void> set_property(ObjectId object, std::string_view key, const Json& value);
  Result<void> set_kind(EventId event, Kind kind);
  // Changes the names and paths of events and passes.
  Result<void> rename(const std::function<std::string(std::string_view)>& name_for);
  Result<void> set_frames(std::span<const Frame> frames);
  [[nodiscard]] Result<ObjectId> unused_id() const;
  // It exists from before the capture.
  Result<void> add_object(ObjectId id, std::string_view type, std::string_view name, ByteView payload);
  Result<void> set_link(ObjectId object, ObjectId uses, bool linked);
  // Changes the rows that are like `old`, in one program or in all. An empty stage stands for any, with any entry
  // point.
  Result<void> set_shader(std::optional<int64_t> program, const Shader& old, ObjectId holder, ChunkId code);
  Result<void> add_module(ObjectId module, ChunkId code);
  // Equal bytes are stored once.
  Result<ChunkId> add_chunk(ByteView bytes);

  Result<void> finish();

 private:
  explicit Amender(Database database) : database_(std::move(database)) {}

  Database database_;
};

}  // namespace gpuwhy::capture
