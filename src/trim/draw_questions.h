#pragma once

// What the device and the interpreter say of one draw in one area. All leave the replay anywhere. Each has a budget, so
// that a frame of any size is answered in a bounded time; past it, answers err towards too much.

#include "probe/prober.h"
#include "trim/demands.h"

namespace gpuwhy::trim {

class DrawQuestions {
 public:
  DrawQuestions(replay::Replayer& replayer, EventId first)
      : replayer_(replayer), prober_(probe::Prober::of(replayer)), first_(first) {}

  // Whether a primitive lies over any of the box. Draws must be asked about from the last to the first.
  Result<bool> covers(const probe::PlannedDraw& draw, const VkRect2D& box);

  struct Reach {
    Area area;
    bool is_sure = false;  // of each pixel
  };
  // Where fragments pass every test or, without `tested`, where there are any.
  Result<Reach> reach(const probe::PlannedDraw& draw, const Area& area, bool tested);

  // The texels that its fragments read at these pixels of a target. The error says why that is not known.
  Result<std::map<Plane, Area>> texels_read(const probe::PlannedDraw& draw, const Plane& target, uint32_t layer,
                                            const Area& area);

 private:
  // What playing the draw costs, where a small one costs 1.
  Result<size_t> weigh(const probe::PlannedDraw& draw, const Area& area);
  Result<uint64_t> count(const probe::PlannedDraw& draw, const probe::Changes& changes, const VkRect2D& box);
  Result<void> narrow(const probe::PlannedDraw& draw, const probe::Changes& changes, const Area& area, Reach& reach);
  Result<std::vector<uint32_t>> ordinals_at(const probe::PlannedDraw& draw, const Plane& target, Pixel pixel);

  replay::Replayer& replayer_;
  probe::Prober& prober_;
  EventId first_;
  size_t counts_ = 0;
  size_t runs_ = 0;

  // Of the draw that was last weighed.
  EventId weighed_{};
  size_t weight_ = 1;

  // Of the pass that was last asked about.
  replay::Position pass_ = 0;
  VkRect2D box_{};
  std::set<EventId> covering_;
};

}  // namespace gpuwhy::trim
