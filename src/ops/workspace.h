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

 private:
  capture::Capture capture_;
  std::unique_ptr<replay::Replayer> replayer_;
};

}  // namespace gpuwhy::ops
