#pragma once

// Positions that play can be put back to, or forward to, by copying. Each has every part that the capture writes, and
// shares with its neighbours those that nothing between them has written.

#include "replay/part_copies.h"
#include "replay/player.h"

namespace gpuwhy::replay {

struct Checkpoint {
  struct ImageState {
    std::vector<VkImageLayout> layouts;
    std::vector<bool> discarded;
    bool displaced = false;
  };

  Position position = 0;
  Player::Paused paused;
  double seconds = 0;  // of play since the one before
  std::vector<std::shared_ptr<const PartCopy>> parts;
  std::unordered_map<vulkan::Image*, ImageState> images;  // that are not as they began
};

class Checkpoints {
 public:
  Checkpoints(Setup& setup, const Survey& survey, vulkan::Batch& batch);

  // Drops some if need be: each time the one whose loss leaves the shortest stretch of play without any.
  void set_budget(uint64_t bytes);
  [[nodiscard]] bool has_room_for_one() const { return whole_bytes_ + record_bytes_ <= budget_; }
  [[nodiscard]] uint64_t bytes() const { return copies_.bytes() + all_.size() * record_bytes_; }
  [[nodiscard]] size_t count() const { return all_.size(); }

  // How long play should run between two, for one to be worth its cost here.
  [[nodiscard]] double spacing_seconds(Position position) const;
  // Null if there is none up to here.
  [[nodiscard]] const Checkpoint* last_up_to(Position position) const;

  // A device with no memory left just gets no checkpoint.
  Result<void> save(Position position, Player::Paused paused, double seconds);
  // Records into the batch. Only the events after `first` up to `last` can have made the device differ from it.
  void restore(const Checkpoint& checkpoint, Position first, Position last);

 private:
  using Iterator = std::map<Position, Checkpoint>::const_iterator;

  // A neighbour's copy that is right for this position too, or null.
  [[nodiscard]] std::shared_ptr<const PartCopy> shared_copy(size_t part, Position position, Iterator next) const;
  [[nodiscard]] uint64_t new_bytes(Position position) const;
  void drop_one();

  const Survey& survey_;
  vulkan::Batch& batch_;
  std::vector<std::pair<vulkan::Image*, const std::vector<VkImageLayout>*>> first_layouts_;
  PartCopies copies_;
  std::map<Position, Checkpoint> all_;
  uint64_t budget_ = 0;
  uint64_t whole_bytes_ = 0;
  uint64_t record_bytes_ = 0;
  double least_seconds_ = 0;
  double seconds_per_byte_ = 0;
};

}  // namespace gpuwhy::replay
