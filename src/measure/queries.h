#pragma once

// A pool of our own queries, which are handed out in order.

#include "replay/replayer.h"

namespace gpuwhy::measure {

class Queries {
 public:
  explicit Queries(replay::Replayer& replayer) : replayer_(replayer), owner_(replayer.device().gpu()) {}

  // `values` is how many 64-bit results each query has.
  Result<void> create(VkQueryPoolCreateInfo info, size_t count, uint32_t values = 1);
  // Makes them all free again. Play must be paused.
  Result<void> reset();

  // Each takes `views` slots, and gives the first.
  uint32_t stamp(uint32_t views);
  uint32_t begin(uint32_t views, VkQueryControlFlags flags = 0);
  void end(uint32_t query);

  // Once play has ended. Slots that were not written read as zero.
  Result<std::vector<uint64_t>> results();

 private:
  replay::Replayer& replayer_;
  vulkan::Owner owner_;
  VkQueryPool pool_ = VK_NULL_HANDLE;
  VkQueryResultFlags result_flags_ = VK_QUERY_RESULT_64_BIT;
  uint32_t count_ = 0;
  uint32_t values_ = 1;
  uint32_t used_ = 0;
};

// Keeps the program's queries out of the way of ours, since two of one type cannot be open at once.
class ProgramQueries {
 public:
  explicit ProgramQueries(replay::Replayer& replayer) : replayer_(replayer) {}

  // True for the start or end of a query whose result reaches no buffer, which play may leave out.
  Result<bool> leaves_out(const capture::Step& step);
  [[nodiscard]] bool any_is_open() const { return open_ > 0; }

 private:
  replay::Replayer& replayer_;
  int open_ = 0;
};

}  // namespace gpuwhy::measure
