// Making a capture, and saying what one holds.

#include "base/interrupt.h"
#include "import/journal_import.h"
#include "launch/capture_run.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

Result<Json> summary_of(const capture::Capture& capture) {
  std::error_code ignored;
  Json summary{{"file", capture.path().string()},
               {"bytes", std::filesystem::file_size(capture.path(), ignored)},
               {"format_version", capture.version()}};
  const Json stored = TRY(capture.meta("summary"));
  if (!stored.is_object())
    return fail("{} is damaged (it has no summary); copy it again from its source, or capture again",
                capture.path().string());
  summary.update(stored);
  return summary;
}

Result<journal::Trigger> trigger_in(const Args& args) {
  for (const std::string_view by_frame : {"frame", "frames"}) {
    TRY(args.at_most_one({by_frame, "submit"}));
    TRY(args.at_most_one({by_frame, "submits"}));
  }
  const bool submits = args.has("submit") || args.has("submits");
  return journal::Trigger{submits ? journal::Unit::submit : journal::Unit::frame,
                          static_cast<uint64_t>(args.integer(submits ? "submit" : "frame").value_or(0)),
                          static_cast<uint64_t>(args.integer(submits ? "submits" : "frames").value_or(1))};
}

Result<Answer> make_capture(const Request& request) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  const journal::Trigger trigger = TRY(trigger_in(args));
  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  const launch::CaptureRun run = TRY(launch::run_under_layer({.command = args.texts("command"),
                                                              .cwd = args.text("cwd"),
                                                              .environment = args.texts("env"),
                                                              .trigger = trigger,
                                                              .keep_running = args.has("keep_running"),
                                                              .stdout_to_stderr = request.front.owns_stdout,
                                                              .timeout_seconds = args.number("timeout"),
                                                              .folder = folder.path(),
                                                              .progress = request.front.progress}));
  const Path unfinished = folder.path() / "capture";
  TRY(import::import_journal(run.journal, unfinished, output, args.texts("command")));
  TRY(replace_file(unfinished, output));
  return Answer{TRY(summary_of(TRY(capture::Capture::open(output))))};
}

Result<Answer> info(const Request& request) {
  return Answer{TRY(summary_of(request.workspace->capture()))};
}

}  // namespace

Operations capture_operations() {
  return {
      {.name = "capture",
       .summary = "Capture frames of a Vulkan program",
       .details = "Runs the program under gpuwhy's layer, captures, and ends it. The program may be a script: the "
                  "first process "
                  "to reach the frame is captured. An existing output file is replaced only by a complete one.",
       .returns = "the keys of `info`",
       .params =
           {{.name = "output",
             .type = Type::path,
             .value = "FILE",
             .help = "the capture to write",
             .required = true,
             .letter = 'o'},
            {"frame", Type::integer, "N", "the first presented frame to capture, from 0 (default: 0)"},
            {.name = "frames", .type = Type::integer, .value = "K", .help = "how many frames (default: 1)", .least = 1},
            {"submit", Type::integer, "N", "for a program that never presents: the first queue submit call, from 0"},
            {.name = "submits",
             .type = Type::integer,
             .value = "K",
             .help = "how many submit calls (default: 1)",
             .least = 1},
            {"keep_running", Type::flag, "", "leave the program running afterwards"},
            {"cwd", Type::path, "DIR", "the program's working folder"},
            {"env", Type::texts, "NAME=VALUE", "a variable for the program"},
            {"timeout", Type::number, "SECONDS", "give up after this long"},
            {.name = "command",
             .type = Type::command,
             .value = "PROGRAM",
             .help = "the program and its arguments, after `--`",
             .required = true}},
       .handler = make_capture},
      {.name = "info",
       .summary = "Summarise a capture: device, counts, memory, and what it lacks",
       .returns = "`file`, `bytes`, `format_version`, `api`, `program`, `command[]`, `device`, `first_frame` or "
                  "`first_submit`, `counts` "
                  "(`events`, `draws`, `dispatches`, `passes`, `frames`, ...), `memory`, `device_addresses`, "
                  "`hidden_extensions[]`, `lacks[]`",
       .needs = Needs::capture,
       .handler = info},
  };
}

}  // namespace gpuwhy::ops
