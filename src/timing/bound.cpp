// What limits the frame rate. Frames are judged by medians, so that a hitch does not decide it. Submits are judged by
// means, since one is seldom like the next.

#include <format>

#include "timing/tally.h"

namespace gpuwhy::timing {
namespace {

constexpr double share_that_binds = 0.85;
constexpr double share_in_doubt = 0.4;
constexpr auto display_rates =
    std::to_array<double>({30, 40, 50, 60, 72, 75, 85, 90, 100, 120, 144, 165, 180, 240, 360});

// Vulkan does not tell a display's period. But frames that keep to one are steady, and their rate is a display's.
std::optional<double> refresh_period(const Tally& tally, std::optional<double> budget_ms) {
  const double frame = tally.frame.median();
  if (2 * tally.vsync_frames <= tally.frames() || tally.frames() < 3) return std::nullopt;
  if (tally.frame.percentile(0.7) - tally.frame.percentile(0.3) > 0.15 * frame) return std::nullopt;
  const auto fits = [&](double period) { return std::abs(frame - period) < 0.03 * period; };
  if (budget_ms && fits(*budget_ms)) return budget_ms;
  const auto* rate = std::ranges::find_if(display_rates, [&](double hertz) { return fits(1000 / hertz); });
  return rate != display_rates.end() ? std::optional(1000 / *rate) : std::nullopt;
}

}  // namespace

std::pair<Json, std::optional<double>> bound_of(const Tally& tally, std::optional<double> budget_ms) {
  const auto usual = [&](const Samples& times) {
    return tally.presented() ? times.median() : times.sum() / static_cast<double>(std::max<size_t>(times.count(), 1));
  };
  const double frame = usual(tally.frame);
  const double cpu = usual(tally.cpu);
  const double gpu = usual(tally.gpu);
  const double display = usual(tally.display);
  const bool sleeps = tally.thread.count() > 0 && tally.thread.median() < cpu / 2;
  const double rest = frame - cpu - gpu - display;
  // A program that takes turns with the GPU may happen on a display's rate too.
  const bool has_slack = std::max(cpu, gpu) < share_that_binds * frame && display + std::max(rest, 0.0) > 0.05 * frame;
  const std::optional<double> refresh = has_slack ? refresh_period(tally, budget_ms) : std::nullopt;
  const auto verdict = [&](std::string_view name, const std::string& why) {
    const double budget = budget_ms.value_or(std::min(refresh.value_or(usual_budget_ms), 1000.0 / 50));
    return std::pair(Json{{"verdict", name}, {"why", why}, {"budget_ms", budget}}, refresh);
  };
  const auto takes = [&](double ms) {
    return std::format("{:.2f} ms of a {}'s {:.2f}", ms, tally.presented() ? "frame" : "submit", frame);
  };
  const std::string cpu_takes =
      std::format("the CPU takes {}{}", takes(cpu),
                  sleeps ? std::format(" (its thread runs for only {:.2f})", tally.thread.median()) : "");
  // A thread that hardly runs may wait for the GPU where we cannot see it, or for another that is the real limit.
  const auto cpu_verdict = [&](const std::string& why) {
    if (gpu < share_in_doubt * frame || (!sleeps && tally.thread.count() > 0)) return verdict("CPU", why);
    return verdict("CPU-or-GPU", std::format("the GPU works for {}; the program may wait for it unseen", takes(gpu)));
  };

  if (frame <= 0) return verdict("unknown", "no frame was timed");
  if (gpu >= share_that_binds * frame) return verdict("GPU", "the GPU works for " + takes(gpu));
  if (cpu >= share_that_binds * frame) return cpu_verdict(cpu_takes);
  if (tally.gpu.count() == 0) return verdict("GPU-or-vsync", "the GPU was not timed, and " + cpu_takes);
  if (refresh) {
    return verdict("vsync", std::format("frames keep to {:.0f} Hz; the CPU takes {:.2f} ms and the GPU {:.2f}",
                                        1000 / *refresh, cpu, gpu));
  }
  if (display > std::max({cpu, gpu, rest})) {
    return verdict("present", std::format("with the GPU idle, acquiring and presenting take {}{}", takes(display),
                                          2 * tally.vsync_frames > tally.frames() ? "; that may be vsync" : ""));
  }
  if (rest > std::max(cpu, gpu)) return verdict("unknown", "with the GPU idle, the program waits for " + takes(rest));
  if (std::max(cpu, gpu) < frame / 2)
    return verdict("unknown", std::format("nothing takes half of the frame; {}, and the GPU {:.2f}", cpu_takes, gpu));
  if (gpu >= cpu) {
    return verdict("GPU", std::format("the GPU works for {}, and then waits for the CPU's {:.2f}", takes(gpu), cpu));
  }
  return cpu_verdict(std::format("{}, and then waits for the GPU's {:.2f}", cpu_takes, gpu));
}

}  // namespace gpuwhy::timing
