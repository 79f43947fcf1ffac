#pragma once

#include <typeindex>

#include "replay/placement.h"
#include "replay/player.h"

namespace gpuwhy::replay {

class Seeker;
struct Survey;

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

// Draws of one pass, run again with the program's state and in its own attachments, which they must leave unwritten.
struct Redraw {
  using Draw = std::function<Result<void>()>;

  capture::EventId last{};
  std::optional<VkRect2D> area;   // the pass is begun over no more than this
  bool has_side_effects = false;  // their shaders write to memory, which the next seek then puts back
  // May record commands of its own, and calls `draw` if it wants that one. The program's queries and transform
  // feedback are not open.
  std::function<Result<void>(capture::EventId event, const Draw& draw)> at_draw;
};

// A capture on a device.
class Replayer {
 public:
  using Progress = std::function<void(std::string_view line)>;
  // Stands between play and each of the program's commands, which it records by calling `record`.
  using CommandHook = std::function<Result<void>(const capture::Step& step, const Redraw::Draw& record)>;

  static Result<std::unique_ptr<Replayer>> create(const capture::Capture& capture, const DeviceChoice& choice);
  ~Replayer();

  // These two play the program's passes whole, for verifying and validating.

  // Goes back to before the first event. What the program never defined is filled with `pattern`.
  Result<void> restart(uint32_t pattern = 0);
  // Plays on until just after `event`. `cut_pass` is the first event of the pass that this stops in, if it does.
  Result<void> play_to(capture::EventId event, std::optional<capture::EventId> cut_pass = std::nullopt);

  // Brings the device to just after `event`, from wherever it is or from the nearest checkpoint.
  Result<void> seek(capture::EventId event, const std::optional<Interest>& interest = std::nullopt);
  // Records the draws that follow a seek into a pass, and does not move. The caller then flushes the transfer.
  Result<void> redraw(const Redraw& redraw);
  // Plays one event after `prepare` has changed something that the event may write. The next seek undoes both.
  Result<void> try_out(capture::EventId event, const std::function<Result<void>()>& prepare);
  // Likewise from just after `from` to `stop`, where `prepare` changes what the events up to `last` may write.
  Result<void> try_out(capture::EventId from, capture::EventId stop, capture::EventId last,
                       const std::function<Result<void>()>& prepare);
  // Plays these events in one go, with each command through the hook. The next seek undoes whatever that did.
  Result<void> detour(capture::EventId first, capture::EventId last, const CommandHook& hook);
  // For a hook: brings back the program's pass and bound state, after a pause or after commands of the hook's own.
  Result<void> restate() { return player_->restate(); }
  void report_progress(std::string_view line) { progress_(line); }
  Result<const Survey*> survey();
  void set_policy(const CheckpointPolicy& policy);
  [[nodiscard]] uint64_t checkpoint_bytes() const;

  // Called often, mostly with no words, for as long as play moves on.
  void set_progress(Progress progress) { progress_ = std::move(progress); }
  void set_command_hook(CommandHook hook) { command_hook_ = std::move(hook); }
  // False after an error in the middle of play, when nothing more can be done with it.
  [[nodiscard]] bool is_sound() const { return !playing_; }
  [[nodiscard]] uint64_t events_played() const { return events_played_; }

  [[nodiscard]] const capture::Capture& capture() const { return capture_; }
  Device& device() { return *device_; }
  vulkan::Transfer& transfer() { return *transfer_; }
  Objects& objects() { return *objects_; }
  // What other code keeps for as long as this replay lasts: one T(replayer) of each type.
  template <class T>
  T& companion() {
    std::shared_ptr<void>& one = companions_[typeid(T)];
    if (one == nullptr) one = std::make_shared<T>(*this);
    return *static_cast<T*>(one.get());
  }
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
  std::map<std::type_index, std::shared_ptr<void>> companions_;

  std::vector<vulkan::QueryPool*> query_pools_;
  CheckpointPolicy policy_;
  Progress progress_ = [](std::string_view) {};
  CommandHook command_hook_;
  uint32_t pattern_ = 0;  // of the last restart
  capture::EventId played_{0};
  uint64_t events_played_ = 0;
  bool playing_ = false;
};

}  // namespace gpuwhy::replay
