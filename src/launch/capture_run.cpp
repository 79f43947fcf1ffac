#include "launch/capture_run.h"

#include <chrono>
#include <cstring>

#include "base/interrupt.h"
#include "launch/control_file.h"
#include "launch/device_choice.h"
#include "launch/drivers.h"
#include "launch/manifests.h"
#include "launch/process_tree.h"
#include "launch/shortfall.h"

namespace gpuwhy::launch {
namespace {

using journal::Control;
using journal::Outcome;

constexpr int poll_ms = 5;

void put_text(Control::Text& field, std::string_view text) {
  field[text.copy(field.data(), field.size() - 1)] = '\0';
}

Result<void> choose_route(const CaptureRequest& request, Environment& environment, Control& control) {
  if (!request.gpu && !request.gl) return {};
  std::vector<Device> devices = TRY(probe_devices(environment));
  if (request.gpu) {
    devices = {TRY(choose_device(devices, *request.gpu))};
    put_text(control.device, devices.front().name);
  }
  if (request.gl) use_zink(devices, environment);
  return {};
}

Result<void> choose_validation(const CaptureRequest& request, const Installation& installation,
                               Environment& environment, Control& control) {
  const bool enabled = keep_validation_log(environment);
  control.messages = enabled || request.validate;
  if (!request.validate) return {};
  TRY(offer_validation_layer_to_program(installation, request.folder, environment));
  if (!enabled) environment.append("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
  // Or it would have said all that it will long before the captured frame.
  environment.set("VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT", "0");
  return {};
}

Result<Command> prepare(const CaptureRequest& request, const Installation& installation, Control& control) {
  if (request.label.size() >= control.label.size()) return fail("--label is too long; shorten it with a *");
  put_text(control.label, request.label);
  put_text(control.end_label, request.end_label);
  control.callstacks = request.callstacks;

  Environment environment = Environment::current();
  for (const std::string& assignment : request.environment) TRY(environment.assign(assignment));
  // Drivers first, or a probe's own instance would count as the program's.
  use_drivers_for_program(installation, environment);
  TRY(choose_route(request, environment, control));
  if (request.trigger.cue == journal::Cue::program) TRY(enable_in_app_calls(installation, environment));
  TRY(choose_validation(request, installation, environment, control));
  TRY(enable_layer(installation, environment));
  environment.set(journal::folder_variable, request.folder);
  return Command{.arguments = request.command,
                 .environment = std::move(environment),
                 .cwd = request.cwd,
                 .stdout_to_stderr = request.stdout_to_stderr,
                 .log = request.log};
}

bool is_decided(const Control& control) {
  const Outcome outcome = control.outcome;
  return outcome == Outcome::captured || outcome == Outcome::failed;
}

// Waits until the layer has captured or given up.
Result<void> await_outcome(const CaptureRequest& request, Control& control, ProcessTree& tree) {
  const std::string program = Path(request.command.front()).filename();
  const auto start = std::chrono::steady_clock::now();
  bool hinted_submits = false;
  bool hinted_orphans = false;
  if (request.trigger.on_demand && request.progress) {
    request.progress(std::format("{} is running; capture it with `gpuwhy trigger {}`", program, tree.first()));
  }
  while (true) {
    if (request.demanded && request.demanded()) control.demanded = true;
    tree.wait(poll_ms);
    // First, since Ctrl-C reaches the program too, and its death is then no news.
    TRY(InterruptGuard::check());
    if (is_decided(control)) return {};
    if (!tree.running()) return ended_too_soon(program, tree.ending().value_or(Ending{}), control, request.gl);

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

// Several devices may have been captured at once. The last to be used is likeliest to be why the program ended.
std::optional<Path> latest_journal(const Path& folder) {
  std::optional<Path> latest;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    if (file->path().extension() != journal::journal_extension) continue;
    if (!latest || file->last_write_time(error) > last_write_time(*latest, error)) latest = file->path();
  }
  return latest;
}

Result<CaptureRun> run_under_layer(const CaptureRequest& request, const Installation& installation) {
  const InterruptGuard guard;
  const MappedControl control = TRY(create_control(request.folder, request.trigger));
  const Command command = TRY(prepare(request, installation, *control));
  TRY(InterruptGuard::check());
  Result<void> decided;
  bool ended_cleanly = false;
  {
    ProcessTree tree = TRY(ProcessTree::start(command));
    decided = await_outcome(request, *control, tree);
    ended_cleanly = !tree.running() && tree.ending().value_or(Ending{}).clean();
    if (decided && request.keep_running) tree.release();
  }
  TRY(InterruptGuard::check());
  // A program that we ended for taking too long may have finished the capture on its way out.
  if (!decided && control->outcome != Outcome::captured) {
    const std::optional<Path> journal = control->begun > 0 ? latest_journal(request.folder) : std::nullopt;
    if (!journal) return std::unexpected(decided.error());
    return CaptureRun{*journal, decided.error(), ended_cleanly};
  }

  const std::string text(control->text.data(), ::strnlen(control->text.data(), control->text.size()));
  if (control->outcome == Outcome::failed) return std::unexpected(Error{text});
  const Path journal = request.folder / Path(text).filename();
  if (!is_file(journal)) {
    return fail("the layer's journal {} has disappeared; keep the program from removing files there", journal.string());
  }
  return CaptureRun{.journal = journal};
}

}  // namespace gpuwhy::launch
