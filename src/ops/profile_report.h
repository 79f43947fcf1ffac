#pragma once

// Makes the answer of `profile` from times, whoever measured them.

#include "capture/exported.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

// Of one measurement, or typical of several.
struct Timing {
  double ms = capture::not_measured;
  double least_ms = 0;  // these two count only with several samples
  double most_ms = 0;
  uint32_t samples = 1;
  bool derived = false;  // added up from its parts

  [[nodiscard]] bool is_measured() const { return !std::isnan(ms); }
};

struct TimedEvent {
  capture::EventId id{};
  int32_t parent = -1;  // an index into the same list, and below this one's
  capture::Activity activity = capture::Activity::other;
  Timing time;
};

struct TimedPass {
  capture::Pass pass;
  Timing time;
};

struct Timings {
  // Says who measured what, and on which device if that is known.
  std::string timed_by;
  Json device;
  std::vector<std::string> notes;

  Timing frame;
  double total_ms = capture::not_measured;  // what the events cover, and their shares are of
  std::vector<std::pair<std::optional<int64_t>, Timing>> frames;
  // Both in the order of execution. Work that was not timed is listed too, and so are the parents of all that is.
  std::vector<TimedEvent> events;
  std::vector<TimedPass> passes;
  bool shows_untimed_passes = false;

  // These add keys, such as counters, to an item of those lists. They are called only for what the answer shows.
  std::function<Result<void>(capture::EventId event, Json& item)> add_to_event;
  std::function<Result<void>(const capture::Pass& pass, Json& item)> add_to_pass;
};

// Those that choose what the report shows.
Params report_params();
// Where nothing at all was timed, it lists the work in order, for the sake of its counters.
Result<Json> profile_report(const capture::Capture& capture, const Timings& timings, const Args& args);

}  // namespace gpuwhy::ops
