#pragma once

// What a capture holds, in terms that fit any graphics API.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace gpuwhy::capture {

// Both count from 1.
enum class EventId : int64_t {};
enum class ObjectId : int64_t {};
enum class ChunkId : int64_t {};

// Stored by number.
enum class Kind : uint8_t { marker, pass, draw, dispatch, copy, clear, barrier, state, submit, present, other };

inline constexpr auto kind_names = std::to_array<std::string_view>(
    {"marker", "pass", "draw", "dispatch", "copy", "clear", "barrier", "state", "submit", "present", "other"});

std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

struct Event {
  EventId id{};
  Kind kind = Kind::other;
  std::string name;
  std::optional<EventId> parent;  // the innermost marker or pass around it
  std::string path;               // the names of the markers around it, joined by "/"
  std::optional<EventId> last;    // that a marker or a submit holds
  std::optional<ObjectId> queue;  // none for what the host does
  std::optional<EventId> submit;
  std::optional<int64_t> batch;  // the commands of one batch run without the host between them
  std::optional<int64_t> targets;
  std::optional<int64_t> program;  // the shaders of a draw or a dispatch
};

struct Object {
  ObjectId id{};
  std::string type;
  std::string name;
  std::optional<EventId> created;    // none: before the capture
  std::optional<EventId> destroyed;  // 0: before the capture, though something that it holds was made from this
  Json properties = Json::object();  // a few facts for lists, such as a size

  // 0 if it has no such number.
  [[nodiscard]] int64_t property(std::string_view key) const;
};

struct Target {
  std::string slot;  // color, depth, stencil or resolve
  uint32_t number = 0;
  ObjectId image{};
  uint32_t mip = 0;
  uint32_t layer = 0;
  uint32_t format = 0;  // the VkFormat through which it is written

  bool operator==(const Target&) const = default;
};

// A render pass, or a run of dispatches under one marker.
struct Pass {
  int64_t id = 0;
  std::string type;  // render or compute
  std::string name;
  std::string path;
  EventId first_event{};
  EventId last_event{};
  std::optional<EventId> last_draw;
  int64_t draws = 0;
  uint32_t width = 0;
  uint32_t height = 0;
};

struct Frame {
  int64_t id = 0;
  std::optional<int64_t> number;  // the program's own; none where submits were counted
  EventId first_event{};
  EventId last_event{};
  int64_t draws = 0;
  int64_t dispatches = 0;
  std::optional<ObjectId> image;  // what was presented, else the last draw's target
  uint32_t mip = 0;
  uint32_t layer = 0;
};

// A program is a shader, a pipeline (by their objects' ids), or separate shaders bound together (by a negative number).
struct Shader {
  std::string stage;  // empty for a module, which may serve several
  std::string entry_point;
  ObjectId object{};
  ChunkId code{};
};

// A place from which bound state can be followed without reading what came before.
struct StateMark {
  // Stored by number.
  enum class Reason : uint8_t {
    interval,  // enough events have passed
    primary,   // a command buffer begins with nothing bound
    secondary  // one that another runs begins or ends, which leaves only the state of the pass
  };

  EventId after{};
  Reason reason = Reason::interval;
  ObjectId command_buffer{};
  std::vector<EventId> setters;  // the earlier events that, taken alone and in this order, give the state
};

// A call that changes what an object holds: an event, or before the capture (event 0) a row of replay data.
struct Change {
  EventId event{};
  int64_t data = 0;

  auto operator<=>(const Change&) const = default;
};

// What a row of replay data is for.
enum class Role : uint8_t {
  setup,     // applied once, when the objects are created
  initial,   // restored before each run
  produced,  // the picture that the program made of a frame
  expected,  // hashes of what the program's frames wrote
};

std::string_view name_of(Role role);

}  // namespace gpuwhy::capture
