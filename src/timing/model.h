#pragma once

// A timed frame. Times are nanoseconds since the program was started, on one clock for the CPU and the GPU.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "feed/records.h"

namespace gpuwhy::timing {

// Stored by name.
enum class Kind : uint8_t { batch, marker, render, compute, upload, transfer };
inline constexpr auto kind_names =
    std::to_array<std::string_view>({"batch", "marker", "render", "compute", "upload", "transfer"});
using feed::Activity;
inline constexpr auto activity_names =
    std::to_array<std::string_view>({"pipeline", "allocation", "upload", "wait", "acquire", "present", "submit"});

inline std::string_view name_of(Kind kind) {
  return kind_names[std::to_underlying(kind)];
}
inline std::string_view name_of(Activity activity) {
  return activity_names[std::to_underlying(activity)];
}
inline bool is_pass(Kind kind) {
  return kind > Kind::marker;
}
inline bool blocks(Activity activity) {
  return activity == Activity::wait || activity == Activity::acquire || activity == Activity::present;
}
inline double in_ms(int64_t ns) {
  return static_cast<double>(ns) / 1e6;
}

using Statistics = std::array<std::optional<int64_t>, feed::statistic_names.size()>;

// Work on the GPU. A marker that spans batches has a span in each.
struct Span {
  Kind kind{};
  std::optional<uint32_t> parent;  // an earlier span of the frame, and never a batch
  uint32_t queue = 0;
  std::string name;
  std::string path;
  std::string detail;  // a pass's target, pipeline, or largest destination
  int64_t start = 0;
  std::optional<int64_t> ns;
  feed::Work work;
  Statistics statistics;
};

struct Call {
  Activity activity{};
  std::string name;
  std::string detail;  // its object
  uint32_t thread = 0;
  int64_t start = 0;
  int64_t ns = 0;
  uint64_t bytes = 0;
};

// From the return of one present to the return of the next, with the GPU's work that was submitted in between.
struct Frame {
  int64_t id = 0;  // in a file
  int64_t number = 0;
  bool presented = true;  // or else it is a submit call
  bool vsync = false;
  bool disturbed = false;  // by a capture or a question
  uint32_t thread = 0;     // that ended it
  int64_t start = 0;
  int64_t ns = 0;
  int64_t cpu_ns = 0;                // that thread's time outside calls that block
  std::optional<int64_t> thread_ns;  // for which it really ran
  int64_t submit_ns = 0;
  int64_t display_ns = 0;  // in acquire and present, while the GPU was idle
  std::optional<int64_t> gpu_ns;
  uint64_t allocated_bytes = 0;
  std::vector<Span> spans;
  std::vector<Call> calls;

  [[nodiscard]] int64_t end() const { return start + ns; }
  // The first frame holds all that the program did to start.
  [[nodiscard]] bool is_typical() const { return !disturbed && (!presented || number > 0); }
};

}  // namespace gpuwhy::timing
