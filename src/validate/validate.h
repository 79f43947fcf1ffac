#pragma once

// Puts a capture's calls before the Khronos validation layer.
//
// An ordinary replay would hide much: it puts barriers between submits, widens usage, and joins command buffers. So the
// calls are first only recorded, as the program made them, and never run. What shows only when they run comes from a
// further replay. Each of these has a process of its own, since a frame that is wrong may crash the driver.

#include <functional>

#include "capture/capture.h"

namespace gpuwhy::validate {

// The layer stops at this many messages of one rule.
inline constexpr uint64_t most_of_one_rule = 1000;

struct Checks {
  bool core = false;
  bool sync = false;
  bool gpu = false;
  bool best_practices = false;
};

struct Message {
  std::string rule;
  bool is_error = false;
  std::string text;  // as the layer gave it
  std::optional<capture::EventId> event;
  std::vector<capture::ObjectId> objects;
  uint64_t count = 1;
  bool at_submit = false;  // so `event` is only the last command of what was submitted
  bool replayed = true;
  bool captured = false;  // it was raised while the program ran
};

struct Job {
  const capture::Capture& capture;
  Checks checks;
  std::optional<std::string> gpu;
  double hang_seconds = 0;
  std::function<void(std::string_view line)> progress;
};

struct Report {
  std::vector<Message> messages;     // by event; those with none come first
  std::vector<std::string> missing;  // what could not be checked
  std::vector<std::string> capped;   // rules that reached the limit; each is in `missing` too
  bool complete = true;              // each check ran to its end
  bool replays = true;               // false if the frame fails even without the checks on the GPU
};

// This process must not have loaded Vulkan.
Result<Report> run(const Job& job);

}  // namespace gpuwhy::validate
