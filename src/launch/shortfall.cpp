#include "launch/shortfall.h"

namespace gpuwhy::launch {
namespace {

using journal::Control;
using journal::Cue;

bool counts_frames(const Control& control) {
  return control.trigger.unit == journal::Unit::frame && (!control.trigger.any_unit || control.most_frames > 0);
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

// What a capture that has not begun still waits for, and what to do about that. Nothing if that is only its number.
std::optional<std::string> missing_cue(const Control& control) {
  const journal::Trigger& trigger = control.trigger;
  if (trigger.on_demand && !control.demanded) return "no trigger came; run `gpuwhy trigger PID` while it runs";
  if (trigger.first > 0 && reached(control) <= trigger.first) return std::nullopt;
  if (trigger.cue == Cue::program && control.cues == 0) {
    return "it asked for no capture; have it call gpuwhy_begin_capture(), or turn on its RenderDoc support";
  }
  if (trigger.cue == Cue::program) {
    return "no capture that it asked for was completed; submit work between its marks, or present after TriggerCapture";
  }
  if (control.begun > 0) return std::nullopt;
  if (trigger.cue == Cue::label && control.cues == 0) {
    return "it submitted no debug label; turn on its labels, or capture with --frame or --submit";
  }
  if (trigger.cue == Cue::label) {
    return std::format("no debug label matched `{}`; list them with `gpuwhy events --kind marker` on another capture",
                       control.label.data());
  }
  if (trigger.on_demand) return "it drew nothing after the trigger; trigger it while it draws";
  return std::nullopt;
}

}  // namespace

std::unexpected<Error> ended_too_soon(std::string_view program, const Ending& ending, const Control& control,
                                      bool over_zink) {
  const std::string ended = std::format("{} {}", program, ending.describe());
  const char* const run_alone = "check that it runs without gpuwhy";
  const char* const hidden = "if it does, it may need a feature that gpuwhy hides (see docs/compatibility.md)";
  if (control.devices == 0 && over_zink) {
    return fail(
        "{} and did not get OpenGL from Zink; see its own messages, and check that it has a display (`xvfb-run` gives "
        "one) and Mesa's OpenGL",
        ended);
  }
  if (control.instances == 0) {
    return fail("{} and never used Vulkan; {}", ended,
                ending.clean()
                    ? "make it choose its Vulkan renderer, add --gl for OpenGL, or check the layer with `gpuwhy doctor`"
                    : "check that it runs without gpuwhy, and that `gpuwhy doctor` finds a device");
  }
  if (control.devices == 0) {
    return fail("{} and made no Vulkan device; see which devices `gpuwhy doctor` finds, and {}; {}", ended, run_alone,
                hidden);
  }
  if (only_submits(control) && ending.clean()) {
    return fail("{} and never presented a frame, but made {}; capture those with --submit N, where N is at most {}",
                ended, counted(control.most_submits, "submit"), control.most_submits - 1);
  }
  if (control.begun > 0 && !ending.clean()) {
    return fail("{} in the middle of the capture, having {}; {}, and if it does, report this as a bug", ended,
                progress(control), run_alone);
  }
  if (const auto missing = missing_cue(control))
    return fail("{}, having {}, and {}", ended, progress(control), *missing);
  if (control.begun > 0 && (control.trigger.on_demand || control.trigger.cue != Cue::none)) {
    return fail("{} in the middle of the capture, having {}; capture earlier, or fewer {}s", ended, progress(control),
                unit(control));
  }

  // A capture begins as the frame before it ends, so a program that then quits in good order never had that frame.
  const uint64_t first = control.trigger.first;
  const uint64_t done = reached(control);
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
  if (ending.clean()) return fail("{}; give it something to draw or compute", before);
  return fail("{}; {}; {}", before, run_alone, hidden);
}

std::unexpected<Error> timed_out(std::string_view program, double seconds, const Control& control) {
  const std::string start = std::format("timed out after {} s: {}", seconds, program);
  if (control.instances == 0) {
    return fail(
        "{} had not used Vulkan; make it choose its Vulkan renderer, add --gl for OpenGL, or allow a longer --timeout",
        start);
  }
  if (control.devices == 0) return fail("{} had made no Vulkan device; allow a longer --timeout", start);
  if (only_submits(control)) {
    return fail("{} had never presented a frame, but had made {}; capture those with --submit N", start,
                counted(control.most_submits, "submit"));
  }
  if (control.begun > 0) {
    return fail("{} was in the middle of the capture, having {}; allow a longer --timeout", start, progress(control));
  }
  if (const auto missing = missing_cue(control)) return fail("{} had {}, and {}", start, progress(control), *missing);
  return fail("{} had {}; choose an earlier --{} than {}, or allow a longer --timeout", start, progress(control),
              unit(control), control.trigger.first);
}

std::optional<std::string> submit_hint(std::string_view program, const Control& control) {
  // With a window, it is only slow to load.
  if (!only_submits(control) || control.swapchains > 0) return std::nullopt;
  return std::format("{} has made {} but presented no frame; if it never does, press Ctrl-C and use --submit N",
                     program, counted(control.most_submits, "submit"));
}

}  // namespace gpuwhy::launch
