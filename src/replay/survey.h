#pragma once

// What seeking must know of a capture beforehand, from one reading of its events: what each of them may write, and
// where play can stop and then go on.

#include <set>

#include "replay/placement.h"
#include "vulkan/state/execution.h"

namespace gpuwhy::replay {

// Where play stands: just after the event with this id, or at 0 before the first.
using Position = uint64_t;

// Something that the capture writes, and that is saved and restored whole: layers of a tiled image with all their mips,
// or a page of any other memory.
struct Part {
  static constexpr uint64_t page_bytes = 32 << 10;

  [[nodiscard]] bool may_differ(Position a, Position b) const;

  vulkan::Image* image = nullptr;
  VkImageSubresourceRange layers{};
  bool is_aliased = false;
  Placement::Span page;
  uint64_t bytes = 0;
  std::vector<ByteRange> writers;  // of events, in order
};

struct SurveyedPass {
  Position first = 0;
  Position last = 0;
  std::vector<Position> later_subpasses;  // where each begins
  vulkan::Execution begun;
};

struct Survey {
  // Follows the events in the graph of `setup`, and leaves its layouts as at their end.
  static Result<Survey> take(const capture::Capture& capture, Setup& setup, const Placement& placement,
                             const std::unordered_map<vulkan::ObjectId, Bytes>& initial_updates,
                             const std::function<void(std::string_view)>& progress);

  // The pass that stopping here would cut short, or null.
  [[nodiscard]] const SurveyedPass* pass_cut_at(Position position) const;
  // The first position from here on at which play can stop and then go on.
  [[nodiscard]] Position next_pause(Position position) const;

  std::vector<Part> parts;
  std::vector<SurveyedPass> passes;
  std::vector<ByteRange> no_pause;  // of positions, in order
  // Whose results reach a buffer. No other query changes anything that we read.
  std::set<vulkan::ObjectId> copied_pools;

  std::vector<std::pair<Position, Bytes>> descriptor_updates;  // with those of the snapshot that they overwrite, at 0
};

}  // namespace gpuwhy::replay
