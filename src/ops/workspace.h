#pragma once

#include "capture/capture.h"
#include "ops/operation.h"

namespace gpuwhy::replay {
class Replayer;
}

namespace gpuwhy::ops {

// An open capture and, once an operation has asked for it, its replay.
class Workspace {
 public:
  explicit Workspace(capture::Capture capture);
  ~Workspace();

  [[nodiscard]] const capture::Capture& capture() const { return capture_; }
  // Only for an operation that needs a device. It heeds `gpu` and `validate`.
  Result<replay::Replayer*> replayer(const Args& args);

  // A worker calls this before each operation. `progress` must last until that has ended.
  void begin_job(uint64_t checkpoint_budget, std::function<void(std::string_view)> progress);
  [[nodiscard]] uint64_t checkpoint_bytes() const;
  // Whether it has a replay that the next operation could use.
  [[nodiscard]] bool is_warm() const;

 private:
  capture::Capture capture_;
  std::unique_ptr<replay::Replayer> replayer_;
  uint64_t checkpoint_budget_ = 0;
  std::function<void(std::string_view)> progress_ = [](std::string_view) {};
};

}  // namespace gpuwhy::ops
