#include "launch/shortfall.h"

namespace gpuwhy::launch {
namespace {

using journal::Control;

bool counts_frames(const Control& control) {
  return control.trigger.unit == journal::Unit::frame;
}

const char* unit(const Control& control) {
  return counts_frames(control) ? "frame" : "submit";
}

uint64_t reached(const Control& control) {
  return counts_frames(control) ? control.most_frames : control.most_submits;
}

std::string counted(uint64_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// "presented 3 frames", "made 1 submit"
std::string progress(const Control& control) {
  return (counts_frames(control) ? "presented " : "made ") + counted(reached(control), unit(control));
}

bool only_submits(const Control& control) {
  return counts_frames(control) && control.most_frames == 0 && control.most_submits > 0;
}

}  // namespace

std::unexpected<Error> ended_too_soon(std::string_view program, const Ending& ending, const Control& control) {
  const std::string ended = std::format("{} {}", program, ending.describe());
  const char* const run_alone = "check that it runs without gpuwhy";
  if (control.instances == 0) {
    return fail("{} and never used Vulkan; {}", ended,
                ending.clean() ? "make it choose its Vulkan renderer, or check the layer with `gpuwhy doctor`"
                               : "check that it runs without gpuwhy, and that `gpuwhy doctor` finds a device");
  }
  if (control.devices == 0) {
    return fail("{} and made no Vulkan device; see its own messages, and which devices `gpuwhy doctor` finds", ended);
  }
  if (only_submits(control) && ending.clean()) {
    return fail("{} and never presented a frame, but made {}; capture those with --submit N, where N is at most {}",
                ended, counted(control.most_submits, "submit"), control.most_submits - 1);
  }

  // A capture begins as the frame before it ends, so a program that then quits in good order never had that frame.
  const uint64_t first = control.trigger.first;
  const uint64_t done = reached(control);
  if (control.begun > 0 && !ending.clean()) {
    return fail("{} in the middle of the capture, having {}; {}, and if it does, report this as a bug", ended,
                progress(control), run_alone);
  }
  if (done > first && done - first < control.trigger.count) {
    return fail("{} in the middle of the capture, having {}; ask for fewer with --{}s {}", ended, progress(control),
                unit(control), done - first);
  }
  if (done > first) {
    return fail("{} before the capture could {}, having {}; try an earlier --{}", ended,
                control.begun > 0 ? "finish" : "begin", progress(control), unit(control));
  }
  const std::string before = std::format("{} before {} {}, having {}", ended, unit(control), first, progress(control));
  if (done > 0) return fail("{}; they count from 0, so choose --{} {} or lower", before, unit(control), done - 1);
  if (only_submits(control)) {
    return fail("{} but made {}; {}, or capture those with --submit N", before, counted(control.most_submits, "submit"),
                run_alone);
  }
  return fail("{}; {}", before, ending.clean() ? "give it something to draw or compute" : run_alone);
}

std::unexpected<Error> timed_out(std::string_view program, double seconds, const Control& control) {
  const std::string start = std::format("timed out after {} s: {}", seconds, program);
  if (control.instances == 0) {
    return fail("{} had not used Vulkan; make it choose its Vulkan renderer, or allow a longer --timeout", start);
  }
  if (control.devices == 0) return fail("{} had made no Vulkan device; allow a longer --timeout", start);
  if (only_submits(control)) {
    return fail("{} had never presented a frame, but had made {}; capture those with --submit N", start,
                counted(control.most_submits, "submit"));
  }
  if (control.begun > 0) {
    return fail("{} was in the middle of the capture, having {}; allow a longer --timeout", start, progress(control));
  }
  return fail("{} had {}; choose an earlier --{} than {}, or allow a longer --timeout", start, progress(control),
              unit(control), control.trigger.first);
}

std::optional<std::string> submit_hint(std::string_view program, const Control& control) {
  if (!only_submits(control)) return std::nullopt;
  return std::format("{} has made {} but presented no frame; if it never does, press Ctrl-C and use --submit N",
                     program, counted(control.most_submits, "submit"));
}

}  // namespace gpuwhy::launch
