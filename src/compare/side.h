#pragma once

// One of the two files, as a comparison questions it.

#include "compare/outline.h"
#include "compare/outputs.h"

namespace gpuwhy::compare {

// What each of some regions holds.
using Snapshot = std::vector<Bytes>;

// Plays a unit anew, with these contents at its start.
struct Rerun {
  const Unit& unit;
  std::vector<Region> regions;
  Snapshot contents;
};

class Side {
 public:
  virtual ~Side() = default;

  [[nodiscard]] virtual const capture::Capture& capture() const = 0;
  // The capture that a device plays, which for WebGPU is another. Null if there is none.
  virtual Result<const capture::Capture*> replayed() = 0;
  // Runs one of the table's operations on the file.
  virtual Result<Json> ask(std::string_view verb, Json arguments) = 0;
  virtual Result<Json> run_job(const Json& job) = 0;
  // False once an answer has come from a replay that may not be what the program did.
  [[nodiscard]] virtual bool is_exact() const { return true; }
  // Tells the user nothing more.
  virtual void mute() = 0;
  // A name in a private folder, under which nothing exists.
  virtual Path scratch_file(std::string_view name) = 0;

  // Between the ids of the file and those of what is replayed.
  virtual EventId own_event(EventId replayed) { return replayed; }
  virtual std::optional<EventId> replayed_event(EventId own) { return own; }
  virtual std::optional<ObjectId> own_object(ObjectId replayed) { return replayed; }
  virtual std::optional<ObjectId> replayed_object(ObjectId own) { return own; }

  // The rest take the ids of what is replayed.

  Result<std::vector<Outputs>> outputs_of(std::span<const Unit> units);
  Result<Snapshot> read(EventId at, std::span<const Region> regions, const Rerun* rerun = nullptr);
  // Its `id`, `type` and `name` in the file.
  Result<Json> reference_to(int64_t replayed);
};
using Sides = Both<Side*>;

inline constexpr Both<size_t> both_sides{0, 1};
inline constexpr Both<const char*> side_names{"a", "b"};

// Both replay at once. The second list is empty if that side failed, and can be asked for again to hear why.
Result<Both<std::vector<Outputs>>> outputs_of_both(Sides sides, Both<std::span<const Unit>> units);

// Its `event`, `name` and `path`.
Result<Json> brief_event(const capture::Capture& capture, EventId event);

}  // namespace gpuwhy::compare
