// A trace is replayed from its start, until the chosen frames have been captured.

#include <fstream>

#include "base/interrupt.h"
#include "capture/capture.h"
#include "import/recordings/gfxr.h"
#include "launch/control_file.h"
#include "launch/environment.h"
#include "ops/recordings/tool_replay.h"

namespace gpuwhy::ops {
namespace {

using import::GfxrTrace;
using journal::Unit;
using Words = std::vector<std::string>;

// A trace that never presents is counted in submits.
struct Choice {
  Unit unit;
  ToolRecording::Range held;
  ToolRecording::Range taken;

  [[nodiscard]] const char* noun() const { return unit == Unit::frame ? "frame" : "submit"; }
};

Result<Choice> choice_in(const ToolRecording& recording, const GfxrTrace& trace) {
  Choice choice{Unit::submit, {0, trace.submits - 1}, {0, trace.submits - 1}};
  if (const uint64_t last = trace.first_frame + trace.frames - 1; trace.frames > 0)
    choice = {Unit::frame, {trace.first_frame, last}, {last, last}};
  choice.taken = recording.chosen.value_or(choice.taken);
  if (choice.taken.first >= choice.held.first && choice.taken.last <= choice.held.last) return choice;
  return fail("{0} holds {1}s {2} to {3}, by the program's count from 0; choose among those, as in {0}@{3}",
              recording.path.string(), choice.noun(), choice.held.first, choice.held.last);
}

Words replay_command(const Words& flags, const std::string& file) {
  // The layer hides the extensions that gpuwhy cannot replay, which a program often enables and does not use.
  Words command{"gfxrecon-replay", "--remove-unsupported"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(file);
  return command;
}

struct Loading {
  uint64_t frames = 0;
  uint64_t submits = 0;
};

// Nothing marks where the tool has loaded a trimmed trace's state. So that part is played alone, and counted.
Result<Loading> count_loading(const ToolReplay& replay, uint64_t state_bytes, const Words& flags,
                              const std::string& name) {
  const Path state = replay.draft.parent_path() / "state.gfxr";
  const File from = TRY(File::open(replay.recording.path));
  File to = TRY(File::create(state));
  Bytes piece(size_t{1} << 20);
  for (uint64_t at = 0; at < state_bytes; at += piece.size()) {
    const auto wanted = std::span(piece).first(std::min<uint64_t>(piece.size(), state_bytes - at));
    TRY(to.append(wanted.first(TRY(from.read_at(at, wanted)))));
  }
  const Result<Path> run =
      replay.capture({.command = replay_command(flags, state), .trigger = {.first = UINT32_MAX}}, name);
  std::error_code ignored;
  remove(state, ignored);
  const Path folder = replay.draft.parent_path() / name;
  if (!run && !read_file(folder.string() + ".log").value_or("").contains("Finished loading state"))
    return std::unexpected(run.error());
  const launch::MappedControl control = TRY(launch::open_control(folder));
  return Loading{control->most_frames, control->most_submits};
}

Result<Path> capture_choice(const ToolReplay& replay, const GfxrTrace& trace, const Choice& choice, const Words& flags,
                            const std::string& name) {
  const uint64_t skipped = choice.taken.first - choice.held.first;
  const bool begins_at_state = choice.unit == Unit::submit || skipped == 0;
  const Loading loading =
      trace.state_bytes ? TRY(count_loading(replay, *trace.state_bytes, flags, name + "-state")) : Loading{};
  journal::Trigger trigger{choice.unit, skipped + (choice.unit == Unit::frame ? loading.frames : loading.submits),
                           choice.taken.last - choice.taken.first + 1};
  if (trace.state_bytes && begins_at_state && choice.unit == Unit::frame) {
    trigger.cue = journal::Cue::submit;
    trigger.first_submit = loading.submits;
  }
  return replay.capture({.command = replay_command(flags, replay.file()), .trigger = trigger}, name);
}

Result<bool> is_on_traced_device(const Path& draft, const GfxrTrace& trace) {
  Json summary = TRY(TRY(capture::Capture::open(draft)).meta("summary"));
  const std::pair<uint32_t, uint32_t> device{summary["device"]["vendor_id"], summary["device"]["device_id"]};
  return trace.devices.empty() || std::ranges::contains(trace.devices, device);
}

std::vector<std::string> notes_on(const GfxrTrace& trace, const Choice& choice, bool rebinds) {
  std::vector<std::string> notes{
      std::format("the trace holds {0}s {1} to {2}; FILE@N opens {0} N, and FILE@N-M several", choice.noun(),
                  choice.held.first, choice.held.last),
      "this is GFXReconstruct's replay, on the device named here; the swapchain and a few objects are its own, and "
      "the program draws to images that stand in for the swapchain's"};
  if (rebinds) notes.emplace_back("GFXReconstruct placed all resources afresh, so the allocations are its own too");
  if (trace.is_cut_short) notes.emplace_back("the trace is cut short or damaged after those");
  return notes;
}

}  // namespace

Result<void> import_gfxr(const ToolReplay& replay) {
  const std::string shown = replay.recording.path.string();
  std::ifstream file(replay.recording.path, std::ios::binary);
  const GfxrTrace trace = TRY(import::scan_gfxr(file, shown));
  const Choice choice = TRY(choice_in(replay.recording, trace));
  replay.front.progress(
      std::format("replaying {} through GFXReconstruct up to {} {}, which only the first command does", shown,
                  choice.noun(), choice.taken.last));
  const Json source{{"tool", "GFXReconstruct"},
                    {std::format("first_{}", choice.noun()), choice.held.first},
                    {std::format("last_{}", choice.noun()), choice.held.last}};

  // Some drivers cannot present without a window. Another GPU has other types of memory, so the tool must then place
  // the resources itself.
  const launch::Environment environment = launch::Environment::current();
  const bool has_display = !environment.get("DISPLAY").empty() || !environment.get("WAYLAND_DISPLAY").empty();
  std::optional<Error> first_failure;
  for (const std::string window : {"headless", "auto"}) {
    for (const std::string memory : {"none", "rebind"}) {
      if (window == "auto" && !has_display) continue;
      const Result<Path> journal =
          capture_choice(replay, trace, choice, {"--wsi", window, "-m", memory}, window + memory);
      TRY(InterruptGuard::check());
      if (!journal) {
        first_failure = first_failure.value_or(journal.error());
        continue;
      }
      TRY(replay.finish(*journal, TRY(import::without_gfxreconstruct(*journal, choice.taken.first)), source,
                        notes_on(trace, choice, memory == "rebind")));
      if (memory == "rebind" || TRY(is_on_traced_device(replay.draft, trace))) return {};
      std::error_code ignored;
      remove(replay.draft, ignored);
    }
  }
  return std::unexpected(first_failure.value_or(Error{}));
}

}  // namespace gpuwhy::ops
