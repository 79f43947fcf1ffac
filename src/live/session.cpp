#include "live/session.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/tool.h"
#include "capture/timing_views.h"
#include "import/journal_import.h"
#include "launch/control_file.h"
#include "launch/demand.h"
#include "launch/device_choice.h"
#include "launch/drivers.h"
#include "launch/process_tree.h"
#include "timing/file.h"

namespace gpuwhy::live {
namespace {

using journal::Outcome;

constexpr int step_ms = 20;

class Session : public Watched {
 public:
  Session(SessionOptions options, TemporaryFolder folder) : options_(std::move(options)), folder_(std::move(folder)) {}

  Result<void> start() {
    monitor_ = TRY(Monitor::create(folder_.path(), options_.monitor));
    monitor_->receiver = [this](uint32_t device, const timing::Frame& frame) { take(device, frame); };
    if (options_.recording) writer_.emplace(TRY(timing::FileWriter::create(draft(), *options_.recording)));
    const launch::Installation installation = launch::Installation::find();
    launch::Command command{options_.command, launch::Environment::current(), options_.cwd, options_.stdout_to_stderr};
    launch::Environment& environment = command.environment;
    for (const std::string& assignment : options_.environment) TRY(environment.assign(assignment));
    use_drivers_for_program(installation, environment);
    if (options_.gl) use_zink(TRY(probe_devices(environment)), environment);
    keep_validation_log(environment);
    TRY(monitor_->enable_timer(environment));
    if (options_.monitor.has_capture_layer) {
      control_ = TRY(launch::create_control(folder_.path(), {.on_demand = true, .any_unit = true}));
      TRY(enable_layer(installation, environment));
      environment.set(journal::folder_variable, folder_.path());
    }
    if (options_.hitch) monitor_->board().first_hitch_frame = options_.hitch->first_frame;
    await_hitch();
    if (options_.holds_output) command.log = folder_.path() / "output";
    tree_.emplace(TRY(launch::ProcessTree::start(command)));
    // Only now, or the keeper would hold its address for good.
    listener_.emplace(TRY(launch::DemandListener::open()));
    if (control_) options_.tell(std::format("{} is running as process {}", program(), tree_->first()));
    return {};
  }

  Result<bool> step() override {
    tree_->wait(step_ms);
    monitor_->pump();
    if (write_error_) return std::unexpected(*write_error_);
    if (listener_ && listener_->was_asked()) capture();
    if (control_) take_capture();
    const double seconds = static_cast<double>(feed::clock_ns() - started_) / 1e9;
    return tree_->running() && InterruptGuard::check() && !has_enough() &&
           seconds < options_.seconds.value_or(INFINITY);
  }

  Json snapshot() override { return monitor_->snapshot(); }
  void show_in_hud(const View& view) override { monitor_->hud_view = view; }

  void capture() override {
    if (!control_) {
      return answer(fail("the program runs without the capture layer; start it with `top`, or `record --on-demand`"));
    }
    is_wanted_ = true;
    control_->demanded = true;
  }

  Result<Json> finish() override {
    // Ctrl-C reaches the program too, and its death is then no news.
    const std::optional<Ending> ending = !tree_->running() && InterruptGuard::check() ? tree_->ending() : std::nullopt;
    tree_.reset();
    monitor_->finish();
    guard_.reset();
    if (control_) take_capture();
    listener_.reset();
    release_output();
    const std::optional<uint32_t> main = main_device();
    if (!main) return nothing_timed(ending);
    TRY(drop_extra_submits(*main));

    std::vector<std::string> notes = monitor_->notes();
    for (Hitch& hitch : hitches_) {
      const Result<Json> kept = keep(hitch.journal);
      if (kept) captures_.back().update({{"hitch_frame", hitch.frame}, {"hitch_ms", hitch.ms}});
      if (!kept)
        notes.push_back(std::format("the hitch at {} was not captured: {}", hitch.frame, kept.error().message));
    }
    if (const feed::Board& board = monitor_->board(); board.hitch_ns != 0) {
      notes.push_back(std::format("the program ended before the frame after the hitch at {} was captured",
                                  board.hitch_frame.load()));
    } else if (options_.hitch && hitches_.empty()) {
      notes.push_back(std::format("no frame from {} on was captured for taking more than {} ms",
                                  options_.hitch->first_frame, options_.hitch->ms));
    }
    Json answer = writer_ ? about_recording(*main) : monitor_->snapshot();
    answer["ending"] = ending ? ending->describe() : "was stopped";
    answer["status"] = ending ? Json(ending->signal != 0 ? 128 + ending->signal : ending->status) : Json();
    answer["captures"] = captures_;
    answer["notes"] = notes;
    answer.update(monitor_->wholeness());
    answer["leaks"] = monitor_->leaks(ending && ending->signal == 0);
    if (!writer_) return answer;
    if (write_error_) return std::unexpected(*write_error_);
    TRY(writer_->finish(answer));
    writer_.reset();
    TRY(replace_file(draft(), *options_.recording));
    return answer;
  }

 private:
  struct Count {
    uint64_t frames = 0;
    uint64_t submits = 0;
    auto operator<=>(const Count&) const = default;
  };
  struct Hitch {
    uint64_t frame = 0;
    double ms = 0;
    Result<Path> journal;
  };

  [[nodiscard]] Path draft() const { return folder_.path() / "recording"; }
  [[nodiscard]] std::string program() const { return Path(options_.command.front()).filename(); }

  [[nodiscard]] std::optional<uint32_t> main_device() const {
    if (counts_.empty()) return std::nullopt;
    return std::ranges::max_element(counts_, {}, [](const auto& one) { return one.second; })->first;
  }

  [[nodiscard]] bool has_enough() const {
    return options_.frames && std::ranges::any_of(counts_, [&](const auto& one) {
             return (monitor_->counts_submits(one.first) ? one.second.submits : one.second.frames) >= *options_.frames;
           });
  }

  void take(uint32_t device, const timing::Frame& frame) {
    if (has_enough() && (!frame.presented || counts_[device].frames >= *options_.frames)) return;
    ++(frame.presented ? counts_[device].frames : counts_[device].submits);
    if (!writer_ || write_error_) return;
    if (const Result<void> added = writer_->add(device, frame); !added) write_error_ = added.error();
  }

  // Submits are kept without limit for as long as a first frame may yet come.
  Result<void> drop_extra_submits(uint32_t device) {
    Count& count = counts_[device];
    if (!writer_ || write_error_ || !options_.frames || count.frames > 0 || count.submits <= *options_.frames)
      return {};
    count.submits = *options_.frames;
    return writer_->keep_first(device, count.submits);
  }

  [[nodiscard]] std::unexpected<Error> nothing_timed(const std::optional<Ending>& ending) const {
    const std::string how = ending ? ending->describe() : "was stopped";
    if (!monitor_->devices().empty())
      return fail("{} {} before it submitted any work; check that it draws without gpuwhy", program(), how);
    return fail("{} {} and created no Vulkan device; {}", program(), how,
                options_.gl ? "check that it runs over Zink" : "if it uses OpenGL, add --gl");
  }

  [[nodiscard]] Json about_recording(uint32_t main) {
    Json devices = monitor_->devices();
    for (uint32_t index = 0; index < devices.size(); ++index) {
      const Count count = counts_[index];
      devices[index]["unit"] = count.frames > 0 ? "frame" : "submit";
      devices[index]["frames"] = count.frames > 0 ? count.frames : count.submits;
    }
    return {{"kind", capture::timing_kind},
            {"program", devices[main]["program"]},
            {"command", options_.command},
            {"device", devices[main]},
            {"unit", devices[main]["unit"]},
            {"frames", devices[main]["frames"]},
            {"budget_ms", options_.monitor.budget_ms ? Json(*options_.monitor.budget_ms) : Json()},
            {"main_device", main},
            {"devices", devices}};
  }

  void await_hitch() {
    if (options_.hitch && hitches_.size() < options_.hitch->most_captures)
      monitor_->board().hitch_limit_ns = static_cast<uint64_t>(std::clamp(options_.hitch->ms * 1e6, 1.0, 1e18));
  }

  // A hitch's journal is imported at the end, as that work would itself cause hitches.
  void take_capture() {
    const Outcome outcome = control_->outcome;
    if (outcome != Outcome::captured && outcome != Outcome::failed) return;
    const std::string text(control_->text.data(), ::strnlen(control_->text.data(), control_->text.size()));
    Result<Path> journal = folder_.path() / Path(text).filename();
    if (outcome == Outcome::failed) journal = std::unexpected(Error{text});
    const uint64_t hitch_ns = monitor_->board().hitch_ns.exchange(0);
    control_->demanded = false;
    control_->outcome = Outcome::waiting;
    if (hitch_ns != 0) {
      const Hitch& hitch = hitches_.emplace_back(monitor_->board().hitch_frame, timing::in_ms(hitch_ns), journal);
      options_.tell(std::format("frame {} took {:.1f} ms", hitch.frame, hitch.ms));
      await_hitch();
    } else if (std::exchange(is_wanted_, false) || !journal) {
      answer(keep(journal));
    }
  }

  [[nodiscard]] Path place_for(std::string_view unit, int64_t number) const {
    if (options_.first_capture && captures_.empty()) return *options_.first_capture;
    std::error_code ignored;
    for (int copy = 1;; ++copy) {
      Path path = Path(options_.capture_name)
                      .replace_extension(
                          std::format(".{}-{}{}.gpuwhy", unit, number, copy > 1 ? std::format("-{}", copy) : ""));
      if (!exists(path, ignored)) return path;
    }
  }

  // Gives the capture's summary.
  Result<Json> keep(const Result<Path>& journal) {
    if (!journal) return std::unexpected(journal.error());
    const TemporaryFolder beside = TRY(TemporaryFolder::beside(options_.capture_name));
    const import::JournalImport job{*journal, beside.path() / "capture", options_.capture_name, options_.command};
    const Result<void> imported = import::import_journal(job);
    std::error_code ignored;
    std::filesystem::remove(*journal, ignored);
    TRY(imported);
    Json summary = TRY(TRY(capture::Capture::open(job.output)).meta("summary"));
    const std::string unit = summary.contains("first_frame") ? "frame" : "submit";
    const int64_t number = summary["first_" + unit];
    const Path place = place_for(unit, number);
    TRY(replace_file(job.output, place));
    captures_.push_back({{"file", place.string()}, {"unit", unit}, {"frame", number}});
    summary["file"] = absolute(place, ignored).string();
    summary["bytes"] = file_size(place, ignored);
    return summary;
  }

  void answer(const Result<Json>& summary) {
    if (summary) {
      const Json& last = captures_.back();
      options_.tell(std::format("captured {} {} to {}", last["unit"].get<std::string>(), last["frame"].get<int64_t>(),
                                last["file"].get<std::string>()));
    } else {
      options_.tell("no capture: " + summary.error().message);
    }
    if (!listener_) return;
    listener_->answer(summary.transform([](const Json& told) { return json_text(told); }));
    listener_.reset();
    if (Result<launch::DemandListener> next = launch::DemandListener::open()) listener_.emplace(*std::move(next));
  }

  void release_output() const {
    const Result<File> log = File::open(folder_.path() / "output");
    std::array<uint8_t, 1 << 16> part{};
    for (uint64_t at = 0, got = 0; log && (got = log->read_at(at, part).value_or(0)) > 0; at += got)
      std::fwrite(part.data(), 1, got, stderr);
  }

  SessionOptions options_;
  std::optional<InterruptGuard> guard_{std::in_place};
  TemporaryFolder folder_;
  std::unique_ptr<Monitor> monitor_;
  launch::MappedControl control_;
  std::optional<timing::FileWriter> writer_;
  std::optional<Error> write_error_;
  std::optional<launch::DemandListener> listener_;
  std::optional<launch::ProcessTree> tree_;
  uint64_t started_ = feed::clock_ns();
  std::map<uint32_t, Count> counts_;  // by device
  bool is_wanted_ = false;
  std::vector<Hitch> hitches_;
  Json captures_ = Json::array();
};

}  // namespace

Result<std::unique_ptr<Watched>> start_session(SessionOptions options) {
  if (options.first_capture) TRY(TemporaryFolder::beside(*options.first_capture));
  TemporaryFolder folder = TRY(TemporaryFolder::beside(options.recording.value_or(temporary_root() / "gpuwhy-top")));
  auto session = std::make_unique<Session>(std::move(options), std::move(folder));
  TRY(session->start());
  return session;
}

}  // namespace gpuwhy::live
