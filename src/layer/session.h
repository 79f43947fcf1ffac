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
  void count_swapchain();
  void count_cue();
  // Each returns the number of the call that it counts, from 0.
  uint64_t count_frame();
  uint64_t count_submit();
  [[nodiscard]] uint64_t frames() const { return frames_; }
  [[nodiscard]] uint64_t submits() const { return submits_; }
  // Whether any process of the program has a window, or has ended a frame.
  [[nodiscard]] bool has_frames() const { return control_->swapchains > 0 || control_->most_frames > 0; }

  // Whether a capture is still wanted.
  [[nodiscard]] bool is_waiting() const;
  // ... and may begin, given its cue, if the next submit call has this number.
  [[nodiscard]] bool is_armed(uint64_t submit) const;
  [[nodiscard]] bool has_captured() const;
  [[nodiscard]] const journal::Trigger& trigger() const { return control_->trigger; }
  [[nodiscard]] const char* label() const { return control_->label.data(); }
  [[nodiscard]] const char* end_label() const { return control_->end_label.data(); }

  [[nodiscard]] bool wants_callstacks() const { return control_ != nullptr && control_->callstacks; }
  [[nodiscard]] bool wants_messages() const { return control_ != nullptr && control_->messages; }
  // Empty if the program may see every device.
  [[nodiscard]] std::string_view only_device() const { return control_ != nullptr ? control_->device.data() : ""; }

  // A new name in the launcher's folder.
  Path begin_journal();
  void report_captured(const Path& journal);
  void report_failure(std::string_view text);
  void report_out_of_memory();

 private:
  Session();
  void decide(journal::Outcome outcome, std::string_view text);

  Path folder_;
  journal::Control* control_ = nullptr;
  std::atomic<uint64_t> frames_;
  std::atomic<uint64_t> submits_;
};

}  // namespace gpuwhy::layer
