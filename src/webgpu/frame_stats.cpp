#include "webgpu/frame_stats.h"

#include "webgpu/forms.h"

namespace gpuwhy::webgpu {
namespace {

constexpr double share_that_binds = 0.8;
// Frames that are this much slower than the display do not wait for it alone.
constexpr double late = 1.25;
// A page that is slow from its start seems to have a slow display.
constexpr double slowest_refresh_ms = 21;
constexpr double usual_refresh_ms = 1000.0 / 60;

}  // namespace

Json bound_of(const Json& stats) {
  const double frame = real_in(at(stats, "frame_ms"));
  const double refresh = real_in(at(stats, "refresh_ms"));
  const double cpu = real_in(at(stats, "cpu_ms"));
  const double gpu = real_in(at(stats, "gpu_ms"), -1);
  const bool is_assumed = refresh > slowest_refresh_ms;
  const double budget = is_assumed ? usual_refresh_ms : refresh > 0 ? refresh : frame;
  const std::string_view remark = is_assumed     ? " (assumed, as the page was too busy to time the display)"
                                  : refresh <= 0 ? " (its own frame time, as the display's is not known)"
                                                 : "";
  const auto verdict = [&](std::string_view name, const std::string& why) {
    return Json{{"verdict", name}, {"why", why}, {"budget_ms", budget > 0 ? Json(budget) : Json()}};
  };
  const auto takes = [&](std::string_view who, double ms) {
    return std::format("{} {:.3f} ms, or {:.0f}% of a budget of {:.1f} ms{}", who, ms, 100 * ms / budget, budget,
                       remark);
  };
  if (budget <= 0) return verdict("unknown", "no frame was timed");
  if (gpu > share_that_binds * budget && gpu >= cpu) return verdict("GPU", takes("the passes take", gpu));
  if (cpu > share_that_binds * budget) return verdict("CPU", takes("the page's own work takes", cpu));
  if (gpu < 0) return verdict("GPU-or-vsync", takes("the passes were not timed, and the page's own work takes", cpu));
  if (frame <= late * budget)
    return verdict("vsync", takes("the CPU and the GPU each take at most", std::max(cpu, gpu)));
  return verdict("unknown", std::format("frames take {:.1f} ms, but {}; the rest is outside frame callbacks and passes",
                                        frame, takes("the CPU and the GPU each take at most", std::max(cpu, gpu))));
}

}  // namespace gpuwhy::webgpu
