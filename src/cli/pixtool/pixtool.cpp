#include "cli/pixtool/pixtool.h"

#include "base/text.h"
#include "base/tool.h"
#include "cli/pixtool/event_list.h"
#include "cli/render.h"
#include "ops/recordings/recordings.h"
#include "ops/table.h"

namespace gpuwhy::cli {
namespace pixtool {
namespace {

Json given(const std::optional<int64_t>& number) {
  return number ? Json(*number) : Json();
}

Json given(const std::optional<std::string>& text) {
  return text ? Json(*text) : Json();
}

Result<void> copy_whole(const Path& from, const Path& to) {
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(to));
  std::error_code error;
  copy_file(from, folder.path() / "copy", error);
  if (error) return write_failure(to, error.value());
  return replace_file(folder.path() / "copy", to);
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code ignored;
  return equivalent(a, b, ignored);
}

class Runner {
 public:
  Runner(const Chain& chain, const Console& console)
      : chain_(chain), console_(console), quiet_(lower_case(chain.options.last("output").value_or("")) == "quiet") {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  // A worker would keep a capture that is gone.
  ~Runner() {
    for (const std::string& file : taken_) {
      if (scratch_ && Path(file).parent_path() == scratch_->path())
        std::ignore = run_operation("close", {{"file", file}});
    }
  }

  Result<int> run_all() {
    for (const Step& step : chain_.steps) {
      if (const Result<void> done = run_step(step); !done) return fail("{}: {}", step.verb, done.error().message);
    }
    return has_failed_ ? 1 : 0;
  }

  std::string log;

 private:
  Result<void> run_step(const Step& step) {
    const std::string& verb = step.verb;
    if (verb == "launch" || verb == "attach") program_ = &step;
    if (verb == "set-gpu-capture-parameters") frames_ = step.number("frames");
    if (verb == "take-capture" || verb == "programmatic-capture") return take(step);
    if (verb == "open-capture") return open(step.argument);
    if (verb == "save-capture") return save(capture_, step.argument);
    if (verb == "save-all-captures") return save_all(step.argument);
    if (verb == "list-counters") return list_counters();
    if (verb == "run-debug-layer") return show("validate", Json::object());
    if (verb == "perform-single-playback")
      return show("replay", {{"loop", step.number("loop-count").value_or(step.has("loop") ? INT64_MAX : 1)}});
    if (&step == program_ || step.argument.empty()) return {};

    TRY(check_not_source(step.argument));
    if (verb == "save-event-list") return save_event_list(step);
    if (verb == "save-screenshot") return save_screenshot(step);
    if (verb == "save-resource") return save_resource(step);
    if (verb == "recapture-region") return recapture(step);
    return show("export", {{"format", "cpp"}, {"output", step.argument}, {"force", step.has("force")}});
  }

  Result<ops::Answer> run_operation(std::string_view name, const Json& arguments) {
    return ops::run(*ops::find_operation(name), arguments, front_);
  }

  Result<Json> ask_capture(std::string_view name, Json arguments) {
    arguments["file"] = capture_;
    return TRY(run_operation(name, arguments)).data;
  }

  // What was asked for is printed even with --output=quiet.
  Result<void> say(const std::function<void(Text&)>& write, bool is_answer = false) {
    Text uncoloured(false);
    write(uncoloured);
    log += uncoloured.str();
    Text text(console_.coloured);
    if (is_answer || !quiet_) write(text);
    return console_.print(text.str());
  }

  Result<void> say_wrote(const std::string& file) {
    return say([&](Text& out) { out.line("Wrote " + printable(file)); });
  }

  Result<void> show(std::string_view name, Json arguments) {
    arguments["file"] = capture_;
    const ops::Answer answer = TRY(run_operation(name, arguments));
    has_failed_ |= answer.failed;
    return say([&](Text& out) { render(name, answer.data, out); }, answer.failed);
  }

  Result<void> check_not_source(const Path& output) const {
    if (!is_same_file(output, capture_) && !is_same_file(output, source_)) return {};
    return fail("{} is the open capture itself; name another file", output.string());
  }

  // Straight to where it is to be saved, so that it is not lost if a verb between the two fails.
  Result<std::string> place_for_capture(const Step& step) {
    for (const Step* later = &step + 1; later != chain_.steps.data() + chain_.steps.size(); ++later) {
      if (later->verb == "save-capture") return later->argument;
      if (later->verb.ends_with("-capture")) break;
    }
    if (!scratch_) scratch_.emplace(TRY(TemporaryFolder::beside(temporary_root() / "capture")));
    return (scratch_->path() / std::format("capture-{}.gpuwhy", taken_.size() + 1)).string();
  }

  Result<Json> launch(const Step& step) {
    std::vector<std::string> command = split_command_line(program_->last("command-line").value_or(""));
    // On Windows a bare name may be in the working folder, and a path does not depend on the program's own.
    std::error_code ignored;
    const Path program = program_->argument;
    command.insert(command.begin(),
                   (is_regular_file(program, ignored) ? absolute(program, ignored) : program).string());
    Json arguments{{"output", TRY(place_for_capture(step))},
                   {"command", command},
                   {"cwd", given(program_->last("working-directory"))},
                   {"env", program_->all("setenv")},
                   {"gl", program_->has("gl")},
                   {"programmatic", step.verb == "programmatic-capture"}};
    if (step.verb == "take-capture" && !step.has("submit") && !step.has("submits"))
      arguments["frames"] = given(frames_);
    for (const char* flag : {"frame", "frames", "submit", "submits"}) {
      if (step.has(flag)) arguments[flag] = given(step.number(flag));
    }
    if (step.has("until-exit")) front_.progress("note: only the program's first capture is kept, and it is then ended");
    return TRY(run_operation("capture", arguments)).data;
  }

  Result<void> take(const Step& step) {
    const bool attached = program_->verb == "attach";
    if (attached && frames_ > 1)
      return fail(
          "an attached program's frames are chosen as it starts; give --frames to `gpuwhy capture --on-demand`");
    const Json summary =
        attached ? TRY(run_operation("trigger", {{"pid", program_->argument}})).data : TRY(launch(step));
    source_ = capture_ = taken_.emplace_back(summary.value("file", ""));
    rows_.reset();
    return say([&](Text& out) { render("capture", summary, out); });
  }

  Result<void> open(const std::string& file) {
    source_ = capture_ = file;
    rows_.reset();
    if (const auto recording = TRY(ops::recognise_recording(file))) source_ = recording->path;
    Json summary = TRY(ask_capture("info", Json::object()));
    if (!summary.contains("imported_from") || is_webgpu(summary)) return {};
    return fail("{} is a list of events, which cannot be replayed; read it with `gpuwhy events` or `gpuwhy profile`",
                file);
  }

  Result<void> save(Path from, const std::string& to) {
    if (const auto recording = TRY(ops::recognise_recording(from))) {
      TRY(check_not_source(to));
      from = TRY(ops::open_recording(*recording, {}, front_));
    }
    if (is_same_file(from, to)) return {};
    TRY(copy_whole(from, to));
    return say_wrote(to);
  }

  Result<void> save_all(const Path& folder) {
    std::error_code error;
    create_directories(folder, error);
    if (error) return write_failure(folder, error.value());
    for (size_t number = 1; const std::string& file : taken_)
      TRY(save(file, folder / std::format("capture-{}.gpuwhy", number++)));
    return {};
  }

  Result<const Rows*> rows() {
    if (!rows_) rows_ = TRY(rows_of(ask_));
    return &*rows_;
  }

  Result<void> list_counters() {
    std::vector<Text::Row> table;
    for (const Column& column : TRY(counter_columns(ask_))) table.push_back({printable(column.name), column.group});
    return say([&](Text& out) { out.table({"counter", "group"}, table); }, true);
  }

  Result<void> save_event_list(const Step& step) {
    TRY(write_file(step.argument, text_bytes(TRY(event_list_csv(ask_, *TRY(rows()), step, front_)))));
    return say_wrote(step.argument);
  }

  Result<void> save_screenshot(const Step& step) {
    // Another tool's file has no picture from the program, only from that tool's replay.
    const bool is_replay = TRY(ask_capture("info", Json::object())).contains("replayed_from");
    return show("image", {{"output", step.argument}, {"screenshot", !is_replay}});
  }

  Result<void> save_resource(const Step& step) {
    Json arguments{{"output", step.argument}, {"marker", given(step.last("marker"))}, {"depth", step.has("depth")}};
    if (!step.has("depth")) arguments["color"] = step.number("rtv").value_or(0);
    if (const auto id = step.number("global-id")) arguments["event"] = TRY(event_of(*TRY(rows()), *id));
    return show("image", std::move(arguments));
  }

  Result<void> recapture(const Step& step) {
    const Rows& all = *TRY(rows());
    const int64_t last = std::ranges::count_if(all, [](const Row& row) { return row.global_id != 0; });
    return show("trim", {{"output", step.argument},
                         {"start", TRY(event_of(all, step.number("start").value_or(1)))},
                         {"end", TRY(event_of(all, step.number("end").value_or(std::max<int64_t>(last, 1))))}});
  }

  const Chain& chain_;
  const Console& console_;
  bool quiet_;
  ops::Front front_{.progress = [this](std::string_view line) {
    // Each verb would repeat what the capture lacks.
    if (line.empty() || (line.starts_with("note: ") && log.contains(printable(line)))) return;
    log += printable(line) + '\n';
    if (!quiet_) console_.tell(line);
  }};
  Ask ask_ = std::bind_front(&Runner::ask_capture, this);
  const Step* program_ = nullptr;
  std::optional<int64_t> frames_;
  std::optional<TemporaryFolder> scratch_;
  std::vector<std::string> taken_;
  std::string capture_;
  Path source_;  // the same, without a trace's choice of frames
  std::optional<Rows> rows_;
  bool has_failed_ = false;
};

}  // namespace
}  // namespace pixtool

Result<int> run_pixtool(const std::vector<std::string>& words, const Console& console) {
  const pixtool::Chain chain = TRY(pixtool::parse_chain(words));
  if (!chain.help.empty()) return console.print(chain.help).transform([] { return 0; });
  std::optional<std::string> log_file = chain.options.last("log-file");
  if (lower_case(chain.options.last("log").value_or("")) == "off") log_file.reset();
  for (const pixtool::Step& step : chain.steps) {
    if (log_file && (step.argument == log_file || pixtool::is_same_file(step.argument, *log_file)))
      return fail("--log-file would overwrite the file of {}; name another", step.verb);
  }
  pixtool::Runner runner(chain, console);
  const Result<int> status = runner.run_all();
  if (!status) runner.log += printable(status.error().message) + '\n';
  const Result<void> logged = log_file ? write_file(*log_file, text_bytes(runner.log)) : Result<void>();
  return status && !logged ? std::unexpected(logged.error()) : status;
}

}  // namespace gpuwhy::cli
