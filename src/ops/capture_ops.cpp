// Making a capture, and saying what one holds.

#include "base/interrupt.h"
#include "import/exports/source.h"
#include "import/journal_import.h"
#include "launch/capture_run.h"
#include "launch/demand.h"
#include "ops/live/live.h"
#include "ops/table.h"
#include "ops/webgpu/pages.h"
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
  for (const std::string_view other : {"label", "frames", "submits"}) TRY(args.at_most_one({"programmatic", other}));
  if (args.text("label") == "") return fail("--label is empty; give a label's name, or a glob");

  const bool frames = args.has("frame") || args.has("frames");
  const bool submits = args.has("submit") || args.has("submits");
  journal::Trigger trigger{submits ? journal::Unit::submit : journal::Unit::frame,
                           static_cast<uint64_t>(args.integer(submits ? "submit" : "frame").value_or(0)),
                           static_cast<uint64_t>(args.integer(submits ? "submits" : "frames").value_or(1))};
  if (args.has("label")) trigger.cue = journal::Cue::label;
  if (args.has("programmatic")) trigger.cue = journal::Cue::program;
  trigger.on_demand = args.has("on_demand");
  trigger.any_unit = !frames && !submits && (trigger.on_demand || trigger.cue != journal::Cue::none);
  return trigger;
}

// Only a complete capture may take the place of an earlier one.
Path place_for_partial(const Path& output) {
  std::error_code ignored;
  if (!exists(output, ignored)) return output;
  return Path(output).replace_extension(".partial" + output.extension().string());
}

// Gives where it went, or nothing if it is not worth keeping.
Result<std::optional<Path>> keep_partial(const launch::CaptureRun& run, const import::JournalImport& job) {
  TRY(import::import_journal(job));
  // A capture begins as the frame before it ends, so a program that then quits in good order leaves an empty one.
  Json summary = TRY(summary_of(TRY(capture::Capture::open(job.output))));
  if (run.ended_cleanly && summary["counts"]["submits"] == 0) return std::nullopt;
  Path place = place_for_partial(job.shown);
  TRY(replace_file(job.output, place));
  return place;
}

// Gives the capture's summary.
Result<Json> run_and_import(const Request& request, const std::function<bool()>& demanded) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  const journal::Trigger trigger = TRY(trigger_in(args));
  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  const Companion timer = TRY(companion_for_capture(args, folder.path()));
  const auto poll = [&] {
    timer.pump();
    return demanded && demanded();
  };
  const launch::CaptureRun run = TRY(launch::run_under_layer({.command = args.texts("command"),
                                                              .cwd = args.text("cwd"),
                                                              .environment = timer.environment,
                                                              .trigger = trigger,
                                                              .label = args.text("label").value_or(""),
                                                              .demanded = poll,
                                                              .gpu = args.text("gpu"),
                                                              .gl = args.has("gl"),
                                                              .callstacks = args.has("callstacks"),
                                                              .validate = args.has("validate"),
                                                              .keep_running = args.has("keep_running"),
                                                              .stdout_to_stderr = request.front.owns_stdout,
                                                              .timeout_seconds = args.number("timeout"),
                                                              .folder = folder.path(),
                                                              .progress = request.front.progress}));
  import::JournalImport job{run.journal, folder.path() / "capture", output, args.texts("command"),
                            run.cut_short.has_value()};
  if (const Path bundled = launch::Installation::find().bundled_addr2line(); !bundled.empty()) job.addr2line = bundled;
  if (run.cut_short) {
    const std::optional<Path> kept = keep_partial(run, job).value_or(std::nullopt);
    if (!kept) return std::unexpected(*run.cut_short);
    return fail("{}; what was captured until then is in {}", run.cut_short->message, kept->string());
  }
  TRY(import::import_journal(job));
  TRY(replace_file(job.output, output));
  return summary_of(TRY(capture::Capture::open(output)));
}

Params page_capture_params() {
  return Params{{"url", Type::text, "URL", "capture this WebGPU page, and no program"},
                {"attach", Type::text, "PORT", "open it in the browser that has this debugging port"}} +
         web::browser_params() + web::payload_params();
}

Result<Answer> make_capture(const Request& request) {
  if (request.args.has("url")) {
    TRY(web::capture_url(request.args, request.front));
    return Answer{TRY(summary_of(TRY(capture::Capture::open(request.args.text("output").value_or("")))))};
  }
  for (const Param& param : page_capture_params()) {
    if (request.args.has(param.name)) return fail("{} is for a page; give --url too", param.spelling());
  }
  if (!request.args.has("command"))
    return fail("PROGRAM is missing; give the program and its arguments, after `--`, or a page with --url");
  if (!request.args.has("on_demand")) return Answer{TRY(run_and_import(request, {}))};
  launch::DemandListener listener = TRY(launch::DemandListener::open());
  const Result<Json> summary = run_and_import(request, [&] { return listener.was_asked(); });
  listener.answer(summary.transform([&](Json told) {
    // Whoever asked may be working in another folder.
    std::error_code ignored;
    told["file"] = std::filesystem::absolute(told["file"].get<std::string>(), ignored).string();
    return json_text(told);
  }));
  return Answer{TRY(summary)};
}

Result<Answer> trigger(const Request& request) {
  const auto process = static_cast<pid_t>(request.args.integer("pid").value_or(0));
  const std::string told = TRY(launch::demand_capture(process, request.args.number("timeout"), request.front.progress));
  return Answer{Json::parse(told)};
}

Result<Answer> info(const Request& request) {
  Json summary = TRY(summary_of(request.workspace->capture()));
  // An export is answered from its import, of which the user need know nothing.
  if (const auto source = TRY(import::recognise_export(request.args.text("file").value_or("")))) {
    uint64_t bytes = 0;
    std::error_code ignored;
    for (const Path& file : source->files) bytes += file_size(file, ignored);
    summary["file"] = source->path.string();
    summary["bytes"] = bytes;
  }
  return Answer{std::move(summary)};
}

}  // namespace

Operations capture_operations() {
  return {
      {.name = "capture",
       .summary = "Capture frames of a Vulkan program or a WebGPU page",
       .details = "Runs the program under gpuwhy's layer, captures, and ends it. The program may be a script: the "
                  "first process to reach the frame is captured. With `--on-demand`, `--label` or `--programmatic`, "
                  "`--frame` and `--submit` mean not before. If the program dies during the capture, what there is of "
                  "it is kept. An existing output file is replaced only by a complete one.",
       .returns = "the keys of `info`",
       .params =
           Params{
               {.name = "output",
                .type = Type::path,
                .value = "FILE",
                .help = "the capture to write",
                .required = true,
                .letter = 'o'},
               {"frame", Type::integer, "N", "the first presented frame to capture, from 0 (default: 0)"},
               {.name = "frames",
                .type = Type::integer,
                .value = "K",
                .help = "how many frames (default: 1)",
                .least = 1},
               {"submit", Type::integer, "N", "for a program that never presents: the first queue submit call, from 0"},
               {.name = "submits",
                .type = Type::integer,
                .value = "K",
                .help = "how many submit calls (default: 1)",
                .least = 1},
               {"on_demand", Type::flag, "", "wait for `gpuwhy trigger`; `gpuwhy top` can attach meanwhile"},
               {"hud", Type::flag, "", "draw the passes' times over the program's window meanwhile"},
               {"label", Type::text, "GLOB", "begin at the first submit that holds a debug label of this name or path"},
               {"programmatic", Type::flag, "", "capture what the program marks, with gpuwhy.h or RenderDoc's API"},
               {"callstacks", Type::flag, "", "keep where the program recorded each command"},
               {"validate", Type::flag, "", "run it under the validation layer, and keep the messages for `validate`"},
               {"gl", Type::flag, "", "run an OpenGL program over Zink"},
               {"gpu", Type::text, "NAME", "show the program only this device, by any part of its name"},
               {"keep_running", Type::flag, "", "leave the program running afterwards"},
               {"cwd", Type::path, "DIR", "the program's working folder"},
               {"env", Type::texts, "NAME=VALUE", "a variable for the program"},
               {"timeout", Type::number, "SECONDS", "give up after this long"},
               {.name = "command",
                .type = Type::command,
                .value = "PROGRAM",
                .help = "the program and its arguments, after `--`"}} +
           page_capture_params(),
       .handler = make_capture},
      {.name = "trigger",
       .summary = "Capture the next frame of a program started with `capture --on-demand`",
       .details = "Returns when the capture is written, or has failed. Of a program that never presents, the next "
                  "submit is captured.",
       .returns = "the keys of `info`",
       .params = {{.name = "pid",
                   .type = Type::integer,
                   .value = "PID",
                   .help = "the id of the program, of any process that it started, or of the gpuwhy that started it",
                   .positional = true,
                   .required = true,
                   .least = 1,
                   .most = INT32_MAX},
                  {"timeout", Type::number, "SECONDS", "stop waiting after this long"}},
       .handler = trigger},
      {.name = "info",
       .summary = "Summarise a capture: device, counts, memory, and what it lacks",
       .returns = "`file`, `bytes`, `format_version`, `api`, `program`, `command[]`, `device`, `first_frame` or "
                  "`first_submit`, `counts` (`events`, `draws`, `dispatches`, `passes`, `frames`, ...), `memory`, "
                  "`device_addresses`, `callstacks`, `validation_messages`, `hidden_extensions[]`, `complete` (false "
                  "if the program ended "
                  "during the capture), `lacks[]`; for an export, `imported_from`, `timed_by`, `notes[]`",
       .needs = Needs::capture,
       .handler = info},
  };
}

}  // namespace gpuwhy::ops
