#pragma once

#include <list>

#include "base/channel.h"
#include "feed/layout.h"
#include "launch/environment.h"
#include "live/sheet.h"
#include "timing/assembler.h"
#include "timing/tally.h"

namespace gpuwhy::live {

struct MonitorOptions {
  bool statistics = true;
  bool markers_in_passes = true;
  bool hud = false;
  bool has_capture_layer = false;
  std::optional<double> budget_ms;
};

// Takes in what the timer writes in each process of a program. It keeps about the last second, paints the HUD, and
// answers other gpuwhy processes. Nothing in it makes the program wait.
class Monitor {
 public:
  using Receiver = std::function<void(uint32_t device, const timing::Frame& frame)>;

  // `folder` is private and absolute. If there is a capture layer, it is that one's folder too.
  static Result<std::unique_ptr<Monitor>> create(const Path& folder, const MonitorOptions& options);

  // Call it before enabling the capture layer, so that a capture holds nothing of ours.
  Result<void> enable_timer(launch::Environment& environment) const;
  // To be called every few milliseconds.
  void pump();
  // Once the program has gone.
  void finish();

  // The last second of the busiest device, as Tally::summary, with `tree`, `passes`, `timeline` and `memory`.
  [[nodiscard]] Json snapshot() const;
  [[nodiscard]] Json devices() const;
  [[nodiscard]] std::optional<uint32_t> main_device() const;
  // Whether a device's submits stand for frames, as it is not just loading before its first.
  [[nodiscard]] bool counts_submits(uint32_t device) const;
  // Null unless a device was destroyed, or the program has `exited` by itself.
  [[nodiscard]] Json leaks(bool exited) const;
  [[nodiscard]] std::vector<std::string> notes() const;
  // `has_all_times` and `has_all_markers`. Where one is false, a note says why.
  [[nodiscard]] Json wholeness() const;
  [[nodiscard]] feed::Board& board() const { return *board_; }

  Receiver receiver;
  View hud_view;

 private:
  struct Device {
    std::optional<timing::Assembler> assembler;
    feed::Shared<feed::Ring> ring;  // until the device is destroyed
    std::deque<timing::Frame> recent;
    size_t recent_items = 0;
    uint64_t frames = 0;
    uint64_t submits = 0;  // that came before any frame
    uint64_t dropped = 0;
    double budget_ms = 0;
    int64_t next_budget = 0;  // when it is judged again
    uint64_t lost_times = 0;
    uint64_t lost_objects = 0;
  };
  // Someone who waits for the frames of a stretch of time.
  struct Sampler {
    Channel channel;
    uint32_t ms = 0;
    int64_t start = 0;
    std::optional<uint32_t> device;
    timing::Tally tally;
  };
  using Painter = void (*)(const Sheet& sheet, feed::Panel& panel);

  Monitor(Path folder, const MonitorOptions& options, Listener timers, Listener viewers);

  void drain(Device& device);
  void count_dropped(Device& device, const timing::Frame& frame) const;
  void take(uint32_t index, timing::Frame frame);
  void serve();
  [[nodiscard]] Json describe(const Device& device, const timing::Tally& tally) const;
  [[nodiscard]] int64_t now() const { return static_cast<int64_t>(feed::clock_ns() - origin_); }

  Path folder_;
  MonitorOptions options_;
  Listener timers_;
  Listener viewers_;
  uint64_t origin_ = feed::clock_ns();
  feed::Shared<feed::Board> board_;
  feed::Shared<feed::Panel> panel_;
  Painter painter_ = nullptr;
  int64_t next_painting_ = 0;
  std::deque<Device> devices_;
  std::list<Sampler> samplers_;
  Bytes record_;
};

}  // namespace gpuwhy::live
