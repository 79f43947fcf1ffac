#pragma once

#include "capture/database.h"
#include "capture/model.h"

namespace gpuwhy::capture {

struct Page {
  int64_t offset = 0;
  std::optional<int64_t> limit;
};

template <class T>
struct Listing {
  std::vector<T> items;
  int64_t total = 0;
};

struct EventFilter {
  std::optional<Kind> kind;
  std::optional<std::string> marker;  // those markers and all that they hold
  std::optional<EventId> parent;
  EventId first{0};
  EventId last{INT64_MAX};
  std::optional<std::string> name;             // or a glob
  std::optional<std::vector<int64_t>> passes;  // what those passes hold
};

// What replay needs of an event.
struct Step {
  EventId id;
  std::optional<int64_t> batch;
  ByteView payload;
};

// A capture that is open for reading. Opening reads nothing that grows with its size, and nothing here changes the
// file.
class Capture {
 public:
  static Result<Capture> open(const Path& path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] int32_t version() const { return version_; }
  // Null if the file lacks it.
  [[nodiscard]] Result<Json> meta(std::string_view key) const;
  // Whether the event was in progress when the GPU crashed or hung, so that running it may do so again.
  [[nodiscard]] Result<bool> is_suspect(EventId id) const;
  [[nodiscard]] Result<Bytes> chunk(ChunkId id) const;

  [[nodiscard]] Result<EventId> last_event() const;
  [[nodiscard]] Result<Event> event(EventId id) const;
  [[nodiscard]] Result<Bytes> payload(EventId id) const;
  [[nodiscard]] Result<Listing<Event>> events(const EventFilter& filter, Page page) const;
  // The last marker whose name or full path is `pattern`, or matches it as a glob.
  [[nodiscard]] Result<std::optional<Event>> last_marker(std::string_view pattern) const;
  // The last draw or dispatch that a marker or a submit holds.
  [[nodiscard]] Result<std::optional<EventId>> last_work_in(const Event& scope) const;
  // The last event up to `last` with a target in `slot`.
  [[nodiscard]] Result<std::optional<EventId>> last_with_target(EventId last, std::string_view slot,
                                                                uint32_t number) const;

  [[nodiscard]] Result<std::optional<Object>> object(ObjectId id) const;
  [[nodiscard]] Result<Bytes> payload(ObjectId id) const;
  [[nodiscard]] Result<Listing<Object>> objects(const std::optional<std::string>& type,
                                                const std::optional<std::string>& name, Page page) const;
  [[nodiscard]] Result<std::vector<std::string>> object_types() const;
  [[nodiscard]] Result<std::vector<Object>> used_by(ObjectId id) const;
  [[nodiscard]] Result<std::vector<Object>> users_of(ObjectId id) const;

  [[nodiscard]] Result<Listing<Pass>> passes(Page page) const;
  [[nodiscard]] Result<std::optional<Pass>> pass_at(EventId event) const;
  [[nodiscard]] Result<std::vector<Target>> targets_of_pass(int64_t pass) const;
  [[nodiscard]] Result<std::vector<Target>> targets_of(const Event& event) const;
  [[nodiscard]] Result<Listing<Frame>> frames(Page page = {}) const;
  [[nodiscard]] Result<std::vector<Shader>> shaders(int64_t program) const;

  // The last mark before an event.
  [[nodiscard]] Result<std::optional<StateMark>> state_mark_before(EventId event) const;
  // The marks at which the command buffer changes, in order and without their setters.
  [[nodiscard]] Result<std::vector<StateMark>> command_buffer_edges() const;
  [[nodiscard]] Result<std::vector<Change>> changes_before(EventId event, ObjectId object) const;
  [[nodiscard]] Result<Bytes> payload(const Change& change) const;

  // The bytes that these show last only for that visit.
  Result<void> each_step(EventId first, EventId last, const std::function<Result<void>(const Step&)>& visit) const;
  Result<void> each_creation(const std::function<Result<void>(ByteView payload, const Object& object)>& visit) const;
  Result<void> each_data(Role role, std::optional<int64_t> frame,
                         const std::function<Result<void>(ByteView payload, ByteView bulk)>& visit) const;
  // Only the rows that have no bulk bytes.
  Result<void> each_record(Role role, const std::function<Result<void>(ByteView payload)>& visit) const;

 private:
  Capture(Database database, Path path, int32_t version)
      : database_(std::move(database)), path_(std::move(path)), version_(version) {}

  // The bytes of a payload column, in `storage` if they come from a chunk.
  Result<ByteView> payload_in(const Row& row, int column, Bytes& storage) const;
  Result<Bytes> single_payload(std::string_view sql, int64_t id) const;

  Database database_;
  Path path_;
  int32_t version_;
};

}  // namespace gpuwhy::capture
