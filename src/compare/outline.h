#pragma once

// The structure of a capture's work, with nothing in it that another run of the same program would change.

#include <set>

#include "capture/capture.h"
#include "compare/align.h"

namespace gpuwhy::compare {

using capture::EventId;
using capture::ObjectId;

// A pass, or a copy or a clear of an image outside one.
struct Unit {
  [[nodiscard]] bool is_render_pass() const { return pass && pass->type == "render"; }
  // Play stands here before the first member. A render pass has then done its clears.
  [[nodiscard]] EventId start() const { return EventId{std::to_underlying(first) - (is_render_pass() ? 0 : 1)}; }

  std::optional<capture::Pass> pass;
  EventId first{};
  EventId last{};
  // Its draws, dispatches, and copies and clears of images.
  std::vector<EventId> members;
  std::vector<Keys> member_keys;
};

struct Outline {
  // Of those frames, or of all events if there are none.
  static Result<Outline> of(const capture::Capture& capture, std::span<const capture::Frame> frames);

  std::vector<Unit> units;
  std::vector<Keys> keys;      // of the units
  bool has_arguments = false;  // which only some exports list

  // What two captures of one program have in common.
  std::string executable;
  std::set<uint64_t> programs;
  std::set<uint64_t> markers;
  std::set<uint64_t> calls;
  std::set<uint64_t> targets;
};

// Never 0.
uint64_t key_of(std::initializer_list<uint64_t> parts);
uint64_t key_of(std::string_view text);

}  // namespace gpuwhy::compare
