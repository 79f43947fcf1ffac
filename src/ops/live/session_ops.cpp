// Starting a program under the timer.

#include "live/remote.h"
#include "live/session.h"
#include "ops/live/live.h"
#include "ops/live/questions.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace {

// The first frames compile shaders and fill caches.
constexpr int64_t default_first_hitch = 5;

Params timing_params() {
  return {{.name = "frames", .type = Type::integer, .value = "N", .help = "stop after this many frames", .least = 1},
          {"duration", Type::number, "SECONDS", "stop after this long"},
          {"budget", Type::number, "MS", "what a frame may take (default: 16.7, or the display's period)"},
          {"hud", Type::flag, "", "draw the table and the timeline over the program's window"},
          {"no_statistics", Type::flag, "", "count no vertices, primitives or invocations"},
          {"passes_only", Type::flag, "", "take no timestamps inside render passes, which cost more on a tiling GPU"},
          {"gl", Type::flag, "", "run an OpenGL program over Zink"},
          {"cwd", Type::path, "DIR", "the program's working folder"},
          {"env", Type::texts, "NAME=VALUE", "a variable for the program"}};
}

Param program_param(bool required) {
  return {.name = "command",
          .type = Type::command,
          .value = "PROGRAM",
          .help = "the program and its arguments, after `--`",
          .required = required};
}

live::SessionOptions session_in(const Args& args, const Front& front) {
  return {.command = args.texts("command"),
          .cwd = args.text("cwd"),
          .environment = args.texts("env"),
          .gl = args.has("gl"),
          .stdout_to_stderr = front.owns_stdout,
          .monitor = {.statistics = !args.has("no_statistics"),
                      .markers_in_passes = !args.has("passes_only"),
                      .hud = args.has("hud"),
                      .budget_ms = args.number("budget")},
          .frames = args.integer("frames"),
          .seconds = args.number("duration"),
          .tell = front.progress};
}

Result<Json> to_the_end(live::Watched& watched) {
  while (TRY(watched.step())) continue;
  return watched.finish();
}

Result<Answer> top(const Request& request) {
  const std::unique_ptr<live::Watched> watched = TRY(start_top(request.args, request.front, false));
  watched->show_in_hud(view_in(request.args));
  return Answer{TRY(to_the_end(*watched))};
}

Result<Answer> record(const Request& request) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  live::SessionOptions options = session_in(args, request.front);
  options.recording = options.capture_name = output;
  options.monitor.has_capture_layer = args.has("on_demand") || args.has("capture_hitch");
  if (const std::optional<double> ms = args.number("capture_hitch")) {
    options.hitch = {*ms, static_cast<uint64_t>(args.integer("hitch_from").value_or(default_first_hitch)),
                     static_cast<uint64_t>(args.integer("hitches").value_or(1))};
  } else if (args.has("hitch_from") || args.has("hitches")) {
    return fail("--hitch-from and --hitches are for --capture-hitch; give that too");
  }
  const std::unique_ptr<live::Watched> watched = TRY(live::start_session(std::move(options)));
  Json answer{{"file", output.string()}};
  answer.update(TRY(to_the_end(*watched)));
  std::error_code ignored;
  answer["bytes"] = file_size(output, ignored);
  return Answer{std::move(answer)};
}

}  // namespace

live::View view_in(const Args& args) {
  using Sort = live::View::Sort;
  const std::string sort = args.text("sort").value_or(args.has("flat") ? "time" : "order");
  return {args.has("flat"), args.has("hide_zero"),
          sort == "time"   ? Sort::time
          : sort == "name" ? Sort::name
                           : Sort::order,
          args.text("filter").value_or(""), args.integer("depth")};
}

Result<std::unique_ptr<live::Watched>> start_top(const Args& args, const Front& front, bool holds_output) {
  if (const std::optional<int64_t> process = args.integer("pid")) {
    for (const Param& param : timing_params() + Params{{"output"}, {"no_capture"}, program_param(false)}) {
      if (param.name != "duration" && args.has(param.name))
        return fail("{} is for a program that `top` starts; leave it out, or leave out PID", param.spelling());
    }
    return live::attach(static_cast<pid_t>(*process), args.number("duration"), front.progress);
  }
  if (!args.has("command")) return fail("PROGRAM is missing; give it after `--`, or give the PID of one that runs");
  TRY(args.at_most_one({"output", "no_capture"}));
  live::SessionOptions options = session_in(args, front);
  options.holds_output = holds_output;
  options.monitor.has_capture_layer = !args.has("no_capture");
  options.first_capture = args.text("output");
  options.capture_name = options.first_capture.value_or(Path(options.command.front()).filename().concat(".gpuwhy"));
  return live::start_session(std::move(options));
}

Result<Companion> companion_for_capture(const Args& args, const Path& folder) {
  Companion companion{args.texts("env")};
  // The validation layer's messages would be about the timer's commands too.
  TRY(args.at_most_one({"hud", "validate"}));
  if (!args.has("hud") && (!args.has("on_demand") || args.has("validate"))) return companion;
  // With --keep-running the program goes on after us, and nothing would take the HUD away.
  TRY(args.at_most_one({"hud", "keep_running"}));
  const std::shared_ptr<live::Monitor> monitor =
      TRY(live::Monitor::create(folder, {.hud = args.has("hud"), .has_capture_layer = true}));
  launch::Environment environment = launch::Environment::current();
  for (const std::string& assignment : companion.environment) TRY(environment.assign(assignment));
  TRY(monitor->enable_timer(environment));
  return Companion{environment.assignments(), [monitor] { monitor->pump(); }};
}

Operations live_operations() {
  Param process = process_param();
  process.positional = true;
  return {
      {.name = "top",
       .summary = "Show the GPU's time for each pass and marker of a running program",
       .details =
           "Times are means over the last second. In a terminal, the last line lists the keys. Elsewhere the table "
           "is printed once a second, and with `--json` only at the end. With PID it attaches to a program that "
           "runs under `top`, `record` or `capture --on-demand`. Quitting ends a program that `top` started.",
       .returns = "the keys of `frame-stats --pid`; `ending`, `status`, `captures[]` and `leaks[]` as for `record`",
       .params =
           Params{process,
                  {.name = "output",
                   .type = Type::path,
                   .value = "FILE",
                   .help = "the first capture to write (default: PROGRAM.frame-N.gpuwhy)",
                   .letter = 'o'},
                  {"flat", Type::flag, "", "begin with a flat list, slowest first"},
                  {.name = "sort", .value = "KEY", .help = "what to sort by", .choices = {"order", "time", "name"}},
                  {.name = "depth",
                   .type = Type::integer,
                   .value = "N",
                   .help = "show this many levels of the tree",
                   .least = 1},
                  {"filter", Type::text, "TEXT", "only what has this in its path"},
                  {"hide_zero", Type::flag, "", "leave out what takes no time"},
                  {"no_capture", Type::flag, "", "leave out the capture layer, and so its cost"}} +
           timing_params() + Params{program_param(false)},
       .handler = top},
      {.name = "record",
       .summary = "Write a timing capture: the CPU's and the GPU's times in every frame of a run",
       .details =
           "It ends with the program, or at Ctrl-C, and keeps what it has if the program crashes. `profile`, `sql`, "
           "`info` and `export --format perfetto` read the file. A full capture goes beside it, as "
           "NAME.frame-N.gpuwhy.",
       .returns = "`file`, `bytes`, `kind` (timing), `program`, `command[]`, `device`, `devices[]`, `unit` (frame or "
                  "submit), `frames`, `ending`, `status` (the program's; null if we ended it), `captures[]` (`file`, "
                  "`frame`, `hitch_frame`, `hitch_ms`), `has_all_times`, `has_all_markers`, `notes[]`; `leaks[]` "
                  "(`type`, `name`, `holds`, `count`, `bytes`, "
                  "`first_frame`), which is null if the program had no chance to clean up",
       .params = Params{{.name = "output",
                         .type = Type::path,
                         .value = "FILE",
                         .help = "the timing capture to write",
                         .required = true,
                         .letter = 'o'},
                        {"capture_hitch", Type::number, "MS", "capture in full the frame after one that takes longer"},
                        {"hitch_from", Type::integer, "N", "ignore hitches before this frame (default: 5)"},
                        {.name = "hitches",
                         .type = Type::integer,
                         .value = "K",
                         .help = "how many hitches to capture (default: 1)",
                         .least = 1},
                        {"on_demand", Type::flag, "", "let `trigger` capture, and `read-buffer` and the like ask"}} +
                 timing_params() + Params{program_param(true)},
       .handler = record},
      live_objects_operation(),
  };
}

}  // namespace gpuwhy::ops
