#include "launch/capture_run.h"

#include <chrono>
#include <cstring>

#include "base/interrupt.h"
#include "launch/control_file.h"
#include "launch/drivers.h"
#include "launch/manifests.h"
#include "launch/process_tree.h"
#include "launch/shortfall.h"

namespace gpuwhy::launch {
namespace {

using journal::Control;
using journal::Outcome;

constexpr int poll_ms = 5;

Result<Command> command_for(const CaptureRequest& request, const Installation& installation) {
  Environment environment = Environment::current();
  for (const std::string& assignment : request.environment) TRY(environment.assign(assignment));
  // Drivers first, or the probe's own instance would count as the program's.
  use_drivers_for_program(installation, environment);
  TRY(enable_layer(installation, environment));
  environment.set(journal::folder_variable, request.folder);
  return Command{.arguments = request.command,
                 .environment = std::move(environment),
                 .cwd = request.cwd,
                 .stdout_to_stderr = request.stdout_to_stderr};
}

bool is_decided(const Control& control) {
  const Outcome outcome = control.outcome;
  return outcome == Outcome::captured || outcome == Outcome::failed;
}

// Waits until the layer has captured or given up.
Result<void> await_outcome(const CaptureRequest& request, const Control& control, ProcessTree& tree) {
  const std::string program = Path(request.command.front()).filename();
  const auto start = std::chrono::steady_clock::now();
  bool hinted_submits = false;
  bool hinted_orphans = false;
  while (true) {
    tree.wait(poll_ms);
    // First, since Ctrl-C reaches the program too, and its death is then no news.
    TRY(InterruptGuard::check());
    if (is_decided(control)) return {};
    if (!tree.running()) return ended_too_soon(program, tree.ending().value_or(Ending{}), control);

    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (request.timeout_seconds && seconds > *request.timeout_seconds) {
      return timed_out(program, *request.timeout_seconds, control);
    }
    if (!request.progress || seconds < request.hint_after_seconds) continue;
    if (const auto hint = submit_hint(program, control); hint && !std::exchange(hinted_submits, true)) {
      request.progress(*hint);
    }
    if (const auto& ending = tree.ending(); ending && !std::exchange(hinted_orphans, true)) {
      request.progress(std::format("{} {}; waiting for the processes that it left running, until Ctrl-C", program,
                                   ending->describe()));
    }
  }
}

}  // namespace

Result<CaptureRun> run_under_layer(const CaptureRequest& request, const Installation& installation) {
  const InterruptGuard guard;
  const Command command = TRY(command_for(request, installation));
  const MappedControl control = TRY(create_control(request.folder, request.trigger));
  TRY(InterruptGuard::check());
  {
    ProcessTree tree = TRY(ProcessTree::start(command));
    TRY(await_outcome(request, *control, tree));
    if (request.keep_running) tree.release();
  }
  TRY(InterruptGuard::check());

  const std::string text(control->text.data(), ::strnlen(control->text.data(), control->text.size()));
  if (control->outcome == Outcome::failed) return std::unexpected(Error{text});
  const Path journal = request.folder / Path(text).filename();
  if (!is_file(journal)) {
    return fail("the layer's journal {} has disappeared; keep the program from removing files there", journal.string());
  }
  return CaptureRun{.journal = journal};
}

}  // namespace gpuwhy::launch
