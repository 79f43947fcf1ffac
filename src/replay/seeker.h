#pragma once

// Takes a replay to any event by the shortest way: on from where it stands, or from a checkpoint. Play that has no
// checkpoints yet leaves some behind.

#include "replay/checkpoints.h"
#include "replay/replayer.h"

namespace gpuwhy::replay {

class Seeker {
 public:
  static Result<std::unique_ptr<Seeker>> create(Replayer& replayer);

  Result<void> seek(Position target, const std::optional<Interest>& interest);
  // What the events after `first` up to `last` may write no longer holds what play left there.
  void spoil(Position first, Position last);
  [[nodiscard]] const Survey& survey() const { return survey_; }
  Checkpoints& checkpoints() { return checkpoints_; }

 private:
  Seeker(Replayer& replayer, Survey survey);

  [[nodiscard]] Position position() const { return std::to_underlying(replayer_.played_); }
  [[nodiscard]] Result<Position> stop_for(Position target, const Interest& interest) const;
  Result<void> go_near(Position target);
  Result<void> restore(const Checkpoint& checkpoint);
  Result<void> save();
  Result<void> play_to(Position target);

  Replayer& replayer_;
  Survey survey_;
  Checkpoints checkpoints_;
  std::optional<std::pair<Position, Position>> spoiled_;
  double unsaved_seconds_ = 0;  // of play since the last checkpoint
};

}  // namespace gpuwhy::replay
