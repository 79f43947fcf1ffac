#pragma once

#include "replay/placement.h"
#include "replay/player.h"

namespace gpuwhy::replay {

// The part of an image that will be read once play has stopped.
struct Interest {
  vulkan::ObjectId image;
  vulkan::Subresource subresource;
};

// A capture on a device.
class Replayer {
 public:
  static Result<std::unique_ptr<Replayer>> create(const capture::Capture& capture, const DeviceChoice& choice);

  // Goes back to before the first event. What the program never defined is filled with `pattern`.
  Result<void> restart(uint32_t pattern = 0);
  // Plays on until just after `event`. Inside a pass or a batch, that is the end of this run: only restart() may
  // follow.
  Result<void> play_to(capture::EventId event, const std::optional<Interest>& interest = std::nullopt);
  // Brings the device to just after `event`, from wherever it is.
  Result<void> seek(capture::EventId event, const std::optional<Interest>& interest = std::nullopt);

  [[nodiscard]] const capture::Capture& capture() const { return capture_; }
  Device& device() { return *device_; }
  vulkan::Transfer& transfer() { return *transfer_; }
  Result<vulkan::Image*> image(vulkan::ObjectId id);
  Result<vulkan::Buffer*> buffer(vulkan::ObjectId id);

 private:
  explicit Replayer(const capture::Capture& capture) : capture_(capture) {}

  Result<void> restore(ByteView payload, ByteView bulk);
  Result<capture::EventId> stop_for(const capture::Pass& pass, capture::EventId event, const Interest& interest);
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

  capture::EventId played_{0};
  std::optional<int64_t> open_batch_;
};

}  // namespace gpuwhy::replay
