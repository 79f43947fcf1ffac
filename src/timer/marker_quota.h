#pragma once

#include <cstdint>

namespace gpuwhy::timer {

// Chooses among the markers inside render passes. Timing one around each of many draws would cost more than the draws,
// and their record would not fit the ring. A pass always keeps its first, which may name it.
class MarkerQuota {
 public:
  void begin_pass() { in_this_pass_ = 0; }

  // For each beginning and each end, in order. What lies within a marker that is left out is left out too.
  bool admits(bool begins, bool in_pass) {
    if (!begins && open_left_out_ == 0) return true;
    if (begins && open_left_out_ == 0 && (!in_pass || in_this_pass_ < (in_all_ < most_in_all ? most_in_pass : 1))) {
      in_this_pass_ += in_pass ? 1 : 0;
      in_all_ += in_pass ? 1 : 0;
      return true;
    }
    begins ? ++open_left_out_ : --open_left_out_;
    has_left_out = true;
    return false;
  }

  bool has_left_out = false;

 private:
  static constexpr uint32_t most_in_pass = 500;
  static constexpr uint32_t most_in_all = 2000;

  uint32_t in_this_pass_ = 0;
  uint32_t in_all_ = 0;
  uint32_t open_left_out_ = 0;
};

}  // namespace gpuwhy::timer
