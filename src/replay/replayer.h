#pragma once

#include "replay/placement.h"
#include "replay/player.h"

namespace gpuwhy::replay {

class Seeker;

// The part of an image that will be read once play has stopped.
struct Interest {
  vulkan::ObjectId image;
  vulkan::Subresource subresource;
};

struct CheckpointPolicy {
  uint64_t budget_bytes = 0;
  // Without it, they are spaced by how long play takes.
  std::optional<uint64_t> every_events;
};

// A capture on a device.
class Replayer {
 public:
  using Progress = std::function<void(std::string_view line)>;

  static Result<std::unique_ptr<Replayer>> create(const capture::Capture& capture, const DeviceChoice& choice);
  ~Replayer();

  // These two play the program's passes whole, for verifying and validating.

  // Goes back to before the first event. What the program never defined is filled with `pattern`.
  Result<void> restart(uint32_t pattern = 0);
  // Plays on until just after `event`. `cut_pass` is the first event of the pass that this stops in, if it does.
  Result<void> play_to(capture::EventId event, std::optional<capture::EventId> cut_pass = std::nullopt);

  // Brings the device to just after `event`, from wherever it is or from the nearest checkpoint.
  Result<void> seek(capture::EventId event, const std::optional<Interest>& interest = std::nullopt);
  void set_policy(const CheckpointPolicy& policy);
  [[nodiscard]] uint64_t checkpoint_bytes() const;

  // Called often, mostly with no words, for as long as play moves on.
  void set_progress(Progress progress) { progress_ = std::move(progress); }
  // False after an error in the middle of play, when nothing more can be done with it.
  [[nodiscard]] bool is_sound() const { return !playing_; }
  [[nodiscard]] uint64_t events_played() const { return events_played_; }

  [[nodiscard]] const capture::Capture& capture() const { return capture_; }
  Device& device() { return *device_; }
  vulkan::Transfer& transfer() { return *transfer_; }
  Result<vulkan::Image*> image(vulkan::ObjectId id);
  Result<vulkan::Buffer*> buffer(vulkan::ObjectId id);

 private:
  friend class Seeker;

  explicit Replayer(const capture::Capture& capture);

  // Empties the query pools, and readies a player.
  void go_on_from(capture::EventId event, Player::Paused paused);
  Result<void> restore(ByteView payload, ByteView bulk);
  Result<void> step(const capture::Step& step, bool to_cut);
  Result<void> host_call(ByteView bytes);

  const capture::Capture& capture_;
  // Destroyed from the last to the first.
  std::unique_ptr<Setup> setup_;
  std::unique_ptr<Placement> placement_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Objects> objects_;
  std::unique_ptr<vulkan::Transfer> transfer_;
  std::unique_ptr<Rays> rays_;
  std::unique_ptr<Player> player_;
  std::unique_ptr<Seeker> seeker_;

  std::vector<vulkan::QueryPool*> query_pools_;
  CheckpointPolicy policy_;
  Progress progress_ = [](std::string_view) {};
  uint32_t pattern_ = 0;  // of the last restart
  capture::EventId played_{0};
  uint64_t events_played_ = 0;
  bool playing_ = false;
};

}  // namespace gpuwhy::replay
