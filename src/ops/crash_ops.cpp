// Watching a program for a crash or a hang, and reporting one.

#include <chrono>

#include "crash/record.h"
#include "crash/report.h"
#include "launch/capture_run.h"
#include "launch/watch_setup.h"
#include "ops/crash_files.h"
#include "ops/table.h"
#include "watch/watchdog.h"

namespace gpuwhy::ops {
namespace {

constexpr double default_watch_seconds = 15;

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts))};
}

Result<void> keep_failing_frame(const Request& request, const Path& folder, const journal::Control& control,
                                crash::Crash& crash) {
  const std::optional<Path> journal = launch::latest_journal(folder);
  if (!journal && control.outcome == journal::Outcome::failed)
    return fail("{}", std::string_view(control.text.data(), ::strnlen(control.text.data(), control.text.size())));
  if (!journal) return fail("nothing had been submitted since the last frame ended, or since --capture-from");
  const Path output = request.args.text("output").value_or("");
  const import::JournalImport job{*journal, folder / "capture", output, request.args.texts("command"), true};
  TRY(make_crash_capture(job, crash));
  return replace_file(job.output, output);
}

Result<void> write_crash(const Request& request, const Path& folder, const journal::Control* control,
                         crash::Crash& crash) {
  crash.about["program"]["command"] = request.args.texts("command");
  crash.about["time"] = utc_text(std::chrono::system_clock::now());
  crash.about["capture"] = false;
  // The recorder lies under the capture layer, and counts that one's submits too.
  for (crash::CommandBuffer& buffer : crash.buffers) buffer.submit = control != nullptr ? -1 : buffer.submit;
  if (control != nullptr) {
    const Result<void> kept = keep_failing_frame(request, folder, *control, crash);
    if (kept) return {};
    crash.about["capture"] = false;
    crash.notes.push_back(std::format("The failing frame was not captured: {}.", kept.error().message));
  }
  return write_file(request.args.text("output").value_or(""), text_bytes(write_record(crash)));
}

Result<Answer> watch_program(const Request& request) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output, recording_name_for(output)));
  const bool captures = args.has("capture") || args.has("capture_from");
  launch::WatchSetup setup = TRY(launch::set_up_watch(
      {.command = args.texts("command"),
       .cwd = args.text("cwd"),
       .environment = args.texts("env"),
       .gl = args.has("gl"),
       .precise = args.has("precise"),
       .capture_from = captures ? std::optional<uint64_t>(args.integer("capture_from").value_or(0)) : std::nullopt,
       .stdout_to_stderr = request.front.owns_stdout,
       .folder = folder.path()}));

  Json answer{{"status", 0},        {"file", nullptr},  {"cause", nullptr},
              {"verdict", nullptr}, {"capture", false}, {"notes", Json::array()}};
  const auto report = [&](crash::Crash crash) -> Result<void> {
    if (const Result<void> written = write_crash(request, folder.path(), setup.control.get(), crash); !written)
      return fail("{} But {}", crash.verdict, written.error().message);
    request.front.progress(std::format("wrote {}", output.string()));
    answer.update({{"file", output.string()},
                   {"cause", crash.cause},
                   {"verdict", crash.verdict},
                   {"capture", crash.about["capture"]},
                   {"notes", crash.notes}});
    return {};
  };
  const int status = TRY(watch::run_watched({std::move(setup.command), folder.path(),
                                             args.number("hang_timeout").value_or(default_watch_seconds),
                                             request.front.progress, report}));
  answer["status"] = status;
  if (std::error_code ignored; answer["file"].is_null() && exists(output, ignored))
    request.front.progress(std::format("nothing went wrong on the GPU; {} is from an earlier run", output.string()));
  return Answer{.data = std::move(answer), .status = status};
}

Result<Answer> report_crash(const Request& request) {
  const Args& args = request.args;
  const Path path = args.text("file").value_or("");
  Json answer{{"file", path.string()}};
  answer.update(crash::report(TRY(load_crash(path)), {.expand_markers = args.has("expand_markers"),
                                                      .marker_source = args.has("marker_src"),
                                                      .timeline = args.has("va_timeline"),
                                                      .all_resources = args.has("all_resources"),
                                                      .implicit_resources = args.has("implicit_resources"),
                                                      .internal_barriers = args.has("internal_barriers"),
                                                      .host = args.has("host")}));
  std::error_code error;
  const auto written = last_write_time(path, error);
  answer.emplace("time", nullptr);
  answer["file_time"] = error ? Json() : Json(utc_text(std::chrono::file_clock::to_sys(written)));
  return Answer{std::move(answer)};
}

}  // namespace

Operations crash_operations() {
  return {
      {.name = "watch",
       .summary = "Run a program under the flight recorder, and write a report if it crashes or hangs",
       .details = "The file is written if the program loses its device, faults, hangs or is killed, and otherwise "
                  "nothing is left. A hung program is ended. The exit status is the program's, 128 plus its signal, or "
                  "124 after a hang.",
       .returns = "`status`, `file` (null if nothing went wrong), `cause`, `verdict`, `capture`, `notes[]`",
       .params = {{.name = "output",
                   .type = Type::path,
                   .value = "FILE",
                   .help = "the crash record to write",
                   .required = true,
                   .letter = 'o'},
                  {"hang_timeout", Type::number, "SECONDS", "how long the GPU may make no progress (default: 15)"},
                  {"precise", Type::flag, "", "mark every draw and copy, and run them one at a time"},
                  {"capture", Type::flag, "", "make the file a capture of the failing frame too; this is slow"},
                  {"capture_from", Type::integer, "N", "the same, but at full speed until frame N"},
                  {"gl", Type::flag, "", "run an OpenGL program over Zink"},
                  {"cwd", Type::path, "DIR", "the program's working folder"},
                  {"env", Type::texts, "NAME=VALUE", "a variable for the program"},
                  {.name = "command",
                   .type = Type::command,
                   .value = "PROGRAM",
                   .help = "the program and its arguments, after `--`",
                   .required = true}},
       .handler = watch_program},
      {.name = "crash",
       .summary = "Say what crashed or hung the GPU, from a file of `watch` or an AMD .rgd dump",
       .details = "A cause is hang, page-fault, device-lost, killed or cpu-crash.",
       .returns =
           "`file`, `cause`, `verdict`, `certainty`, `complete`; `in_progress[]` with `path`, `name`, `kind`, "
           "`command_buffer`, `pipeline` (`name`, `destroyed`, `shaders[]`) and, in a capture, `event`; "
           "`in_progress_total`; `page_fault` (or null) with `address` as hexadecimal text, `precision`, "
           "`access`, `verdict`, `timeline[]` and `resources[]` (`name`, `type`, `destroyed`, `relation`, `size`, "
           "`address`, `flags[]`, `usage[]`, `details`, `allocation`, `timeline[]`); `hang` (`kind`, `seconds`), "
           "`signal` or `device_lost`; `source`, `time` (which a dump lacks), `file_time`, `program`, `api`, `system`, "
           "`driver`, `gpu`, "
           "`breadcrumbs`; `command_buffers[]` with `id`, `name`, `queue`, `status` and `tree[]` (`depth`, "
           "`status`, `kind`, `name`, `collapsed`); `resources[]`, `host`, `notes[]`",
       .params = {{"file", Type::path, "FILE", "the crash record or dump", true, true},
                  {"expand_markers", Type::flag, "", "show the whole tree, not only what is in progress"},
                  {"marker_src", Type::flag, "", "say who made each marker"},
                  {"va_timeline", Type::flag, "", "list all that happened at the faulting address, in order"},
                  {"all_resources", Type::flag, "", "list every resource"},
                  {"implicit_resources", Type::flag, "", "list the heaps and allocations at the address too"},
                  {"internal_barriers", Type::flag, "", "show the barriers that AMD's driver added"},
                  {"host", Type::flag, "", "show the host's name and processes, if the dump has them"}},
       .handler = report_crash},
  };
}

}  // namespace gpuwhy::ops
