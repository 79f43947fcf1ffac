// Shares a frame's excess over the usual among what could have caused it.
//
// Calls on the frame's own thread are measured. So is a wait, but what it waited for is looked up on the GPU's side of
// the same stretch of time, where the work may be an earlier frame's. The rest is the program's own code, unless a
// large upload or another thread's call accounts for it, which is a guess and is called one.

#include "timing/hitches.h"

#include <format>

#include "base/printable.h"

namespace gpuwhy::timing {
namespace {

constexpr double least_share = 0.05;
// Fresh pages make a copy into staging memory this slow.
constexpr double slowest_copy_bytes_per_ms = 100e3;
constexpr double least_large_upload = 1 << 20;

struct Cause {
  std::string_view kind;
  double ms = 0;
  std::string name;
  std::string why;
  bool measured = true;
  std::optional<std::string> path;
};

double overlap_ms(int64_t start, int64_t ns, const Frame& frame) {
  return in_ms(std::max<int64_t>(std::min(start + ns, frame.end()) - std::max(start, frame.start), 0));
}

struct Calls {
  double ms = 0;
  size_t count = 0;
  const Call* longest = nullptr;

  [[nodiscard]] Cause as_cause(std::string_view kind, double share, bool is_own) const {
    std::string why = longest->name;
    if (!longest->detail.empty()) why += std::format(" for {}", longest->detail);
    if (longest->bytes > 0) why += std::format(" ({})", byte_size(longest->bytes));
    why += std::format(" took {:.2f} ms", in_ms(longest->ns));
    if (count > 1) why += std::format(", the longest of {} such calls", count);
    if (!is_own) why += ", on another thread";
    return {kind, share, longest->detail.empty() ? longest->name : longest->detail, why, is_own};
  }
};

Calls calls_in(const Frame& frame, Activity activity, bool own_thread) {
  Calls found;
  for (const Call& call : frame.calls) {
    if (call.activity != activity || (call.thread == frame.thread) != own_thread) continue;
    found.ms += overlap_ms(call.start, call.ns, frame);
    ++found.count;
    if (found.longest == nullptr || call.ns > found.longest->ns) found.longest = &call;
  }
  return found;
}

// Passes that ran during the last frame for longer than they usually do.
std::vector<Cause> slow_passes(std::span<const Frame> frames, const Tally& tally) {
  std::vector<Cause> all;
  for (const Frame& owner : frames) {
    struct Sum {
      double ms = 0;
      double overlap = 0;
      uint64_t bytes = 0;
      const Span* longest = nullptr;
    };
    std::map<std::pair<Kind, std::string_view>, Sum> sums;
    for (const Span& span : owner.spans) {
      if (!is_pass(span.kind) || !span.ns) continue;
      Sum& sum = sums[{span.kind, span.path}];
      sum = {sum.ms + in_ms(*span.ns), sum.overlap + overlap_ms(span.start, *span.ns, frames.back()),
             sum.bytes + span.work.bytes, sum.longest == nullptr || span.ns > sum.longest->ns ? &span : sum.longest};
    }
    for (const auto& [key, sum] : sums) {
      const Span& pass = *sum.longest;
      const double usual = tally.usual_ms(pass);
      const double excess = std::min(sum.overlap, sum.ms - usual);
      if (excess <= 0) continue;
      const bool uploads = pass.kind == Kind::upload;
      const std::string what = uploads ? std::format("uploading {}{}{}", byte_size(sum.bytes),
                                                     pass.detail.empty() ? "" : " to ", pass.detail)
                                       : pass.path;
      all.push_back({uploads ? "upload" : "gpu", excess, uploads && !pass.detail.empty() ? pass.detail : pass.name,
                     std::format("{} took the GPU {:.2f} ms{}, and {}", what, sum.ms,
                                 &owner == &frames.back() ? "" : std::format(" in frame {}", owner.number),
                                 usual > 0 ? std::format("usually takes {:.2f}", usual) : "most frames lack it"),
                     true, pass.path});
    }
  }
  std::ranges::stable_sort(all, std::greater{}, &Cause::ms);
  return all;
}

std::vector<Cause> causes_of(std::span<const Frame> frames, const Tally& tally) {
  const Frame& frame = frames.back();
  std::vector<Cause> causes;
  const auto take = [](double& from, double most) {
    const double taken = std::clamp(most, 0.0, std::max(from, 0.0));
    from -= taken;
    return taken;
  };
  constexpr std::array working{Activity::pipeline, Activity::allocation, Activity::upload, Activity::submit};
  constexpr std::array blocking{Activity::wait, Activity::acquire, Activity::present};

  double own_code = in_ms(frame.cpu_ns) - tally.cpu.median();
  for (const Activity activity : working) {
    const Calls calls = calls_in(frame, activity, true);
    if (calls.count > 0)
      causes.push_back(calls.as_cause(name_of(activity), take(own_code, calls.ms - tally.usual_ms(activity)), true));
  }

  double blocked = 0;
  for (const Activity activity : blocking) blocked += calls_in(frame, activity, true).ms - tally.usual_ms(activity);
  for (Cause& pass : slow_passes(frames, tally)) {
    // The program may wait where we cannot see it: by polling, or for a thread that waits for the GPU.
    pass.measured = blocked >= pass.ms / 2 || own_code < pass.ms / 2 || own_code > 1.5 * pass.ms;
    pass.ms = take(pass.measured ? blocked : own_code, pass.ms);
    causes.push_back(std::move(pass));
  }
  for (const Activity activity : working) {
    const Calls calls = calls_in(frame, activity, false);
    if (calls.count > 0 && activity != Activity::submit)
      causes.push_back(calls.as_cause(name_of(activity), take(own_code, calls.ms), false));
  }
  for (const Activity activity : blocking) {
    const Calls calls = calls_in(frame, activity, true);
    if (calls.count == 0) continue;
    causes.push_back(calls.as_cause(activity == Activity::wait ? "wait" : "present",
                                    take(blocked, calls.ms - tally.usual_ms(activity)), true));
  }

  if (const double bytes = static_cast<double>(uploaded_bytes(frame)) - tally.usual_bytes();
      bytes > least_large_upload) {
    const Span& largest = *std::ranges::max_element(
        frame.spans, {}, [](const Span& span) { return span.kind == Kind::upload ? span.work.bytes : 0; });
    causes.push_back(
        {"upload", take(own_code, bytes / slowest_copy_bytes_per_ms),
         largest.detail.empty() ? largest.name : largest.detail,
         std::format("the program prepared {} more to upload than usual{}{}", byte_size(static_cast<uint64_t>(bytes)),
                     largest.detail.empty() ? "" : ", for ", largest.detail),
         false, largest.path});
  }
  const bool slept = frame.thread_ns && in_ms(*frame.thread_ns) - tally.thread.median() < own_code / 4;
  causes.push_back({"cpu", own_code, "the program's own code",
                    std::format("{:.2f} ms more than usual passed outside the timed calls{}", own_code,
                                slept ? ", in which the thread slept, waited for another, or was not scheduled" : "")});
  return causes;
}

}  // namespace

bool is_hitch(double frame_ms, const Tally& tally) {
  return frame_ms > std::max(2 * tally.frame.median(), tally.frame.median() + 4);
}

Json explain_frame(std::span<const Frame> frames, const Tally& tally) {
  const Frame& frame = frames.back();
  const double excess = in_ms(frame.ns) - tally.frame.median();
  std::vector<Cause> causes = excess > 0 ? causes_of(frames, tally) : std::vector<Cause>();
  std::erase_if(causes, [&](const Cause& cause) { return cause.ms < least_share * excess; });
  // An upload may cost a little on each side, and still be the main cause.
  std::map<std::string_view, double> by_kind;
  for (const Cause& cause : causes) by_kind[cause.kind] += cause.ms;
  std::ranges::stable_sort(causes, std::greater{},
                           [&](const Cause& cause) { return std::pair(by_kind[cause.kind], cause.ms); });
  Json list = Json::array();
  for (const Cause& cause : causes) {
    list.push_back({{"cause", cause.kind},
                    {"ms", cause.ms},
                    {"name", cause.name},
                    {"path", cause.path ? Json(*cause.path) : Json()},
                    {"why", cause.why},
                    {"certainty", cause.measured ? "confirmed" : "heuristic"}});
  }
  return {{"frame", frame.number},
          {"start_ms", in_ms(frame.start)},
          {"frame_ms", in_ms(frame.ns)},
          {"cpu_ms", in_ms(frame.cpu_ns)},
          {"gpu_ms", frame.gpu_ns ? Json(in_ms(*frame.gpu_ns)) : Json()},
          {"hitch", is_hitch(in_ms(frame.ns), tally)},
          {"cause", causes.empty() ? Json() : Json(causes.front().kind)},
          {"why", causes.empty() ? Json() : Json(causes.front().why)},
          {"causes", std::move(list)}};
}

}  // namespace gpuwhy::timing
