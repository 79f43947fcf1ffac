#pragma once

#include "base/file.h"
#include "journal/control.h"

namespace gpuwhy::layer {

// This process's link to the launcher. Without one, the layer stays idle.
class Session {
 public:
  static Session& get();

  void count_instance();
  void count_device();
  // Each returns the number of the call that it counts, from 0.
  uint64_t count_frame();
  uint64_t count_submit();
  [[nodiscard]] uint64_t frames() const { return frames_; }

  // Whether a capture is still wanted, and should begin by the frame or submit with this number.
  [[nodiscard]] bool is_due(journal::Unit unit, uint64_t number) const;
  [[nodiscard]] bool is_waiting() const;
  [[nodiscard]] const journal::Trigger& trigger() const { return control_->trigger; }

  // A new name in the launcher's folder.
  Path begin_journal();
  void report_captured(const Path& journal);
  void report_failure(std::string_view text);

 private:
  Session();
  void decide(journal::Outcome outcome, std::string_view text);

  Path folder_;
  journal::Control* control_ = nullptr;
  std::atomic<uint64_t> frames_;
  std::atomic<uint64_t> submits_;
};

}  // namespace gpuwhy::layer
