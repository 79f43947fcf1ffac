#pragma once

// Plays a pass with its draws changed, in its own targets.

#include "measure/schedule.h"
#include "probe/prober.h"

namespace gpuwhy::measure {

class Experiment {
 public:
  // `address` is that of the counts, for changes that keep any.
  explicit Experiment(replay::Replayer& replayer, uint64_t address = 0)
      : replayer_(replayer), variants_(replayer, probe::Prober::of(replayer).catalog()), address_(address) {}

  // The pass that holds this event, or begins with it. Fails if it has transform feedback, under which nothing else
  // can be bound.
  Result<void> enter(EventId event);
  [[nodiscard]] std::span<const probe::PlannedDraw> draws() const { return plan_->draws; }
  // Null for any other event.
  [[nodiscard]] const probe::PlannedDraw* draw_at(EventId event) const;

  // Just before the draw.
  Result<void> bind(const probe::PlannedDraw& draw, const probe::Changes& changes, bool one_pixel = false);
  // Makes the same changes to every draw. It lasts as long as this object stays in the pass.
  replay::Replayer::CommandHook changing(const probe::Changes& changes, bool one_pixel = false);
  replay::Replayer::CommandHook without_draws();

 private:
  replay::Replayer& replayer_;
  probe::Variants variants_;
  uint64_t address_;
  std::shared_ptr<const probe::PassPlan> plan_;
};

}  // namespace gpuwhy::measure
