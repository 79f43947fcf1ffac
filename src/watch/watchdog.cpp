#include "watch/watchdog.h"

#include <csignal>
#include <list>

#include "base/interrupt.h"
#include "watch/diagnosis.h"
#include "watch/machine.h"
#include "watch/stall.h"

namespace gpuwhy::watch {
namespace {

constexpr int poll_ms = 50;
// A longer step is ours: we were stopped along with the program, or the machine slept.
constexpr double longest_step_seconds = 0.5;
constexpr double seconds_to_suspect = 1;
constexpr double seconds_before_hint = 5;
constexpr std::chrono::seconds time_to_quit{30};
constexpr int shell_status_base = 128;

std::vector<Path> records_in(const Path& folder) {
  std::vector<Path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    if (file->path().extension() == flight::record_extension) paths.push_back(file->path());
  }
  return paths;
}

std::optional<LiveRecord> open_record(const Path& path) {
  Result<File> file = File::open(path);
  return file ? LiveRecord::open(*std::move(file)) : std::nullopt;
}

struct WatchedDevice {
  Path path;
  LiveRecord record;
  StallClock clock;
  Witnessed seen;
  bool flushed = false;
  bool gone = false;
};

class Watchdog {
 public:
  Watchdog(const WatchRequest& request, launch::ProcessTree tree)
      : request_(request), tree_(std::make_unique<launch::ProcessTree>(std::move(tree))) {}

  Result<int> run() {
    double orphan_seconds = 0;
    for (flight::Time last = flight::now();;) {
      tree_->wait(poll_ms);
      const flight::Time time = flight::now();
      const double step = std::min(static_cast<double>(time - std::exchange(last, time)) / 1e9, longest_step_seconds);
      // First, since Ctrl-C reaches the program too, and its death is then no news.
      if (!InterruptGuard::check()) return end_interrupted();
      const std::optional<Ending> ending = tree_->ending();
      const bool over = !tree_->running() || (ending && !ending->clean());
      look(step);
      if (over) return end_with(ending.value_or(Ending{}));

      for (WatchedDevice& device : devices_) {
        if (device.record.facts().loss.time != 0 && !reported_) TRY(report(diagnose(&device.record, device.seen)));
        if (!device.gone && device.seen.stuck_seconds >= request_.hang_seconds) return end_hung(device);
      }
      const double before = std::exchange(orphan_seconds, orphan_seconds + (ending ? step : 0));
      if (before <= seconds_before_hint && orphan_seconds > seconds_before_hint)
        request_.progress("the program has exited; watching the processes that it left running, until Ctrl-C");
    }
  }

 private:
  void look(double step) {
    const std::vector<Path> paths = records_in(request_.folder);
    devices_.remove_if([&](const WatchedDevice& device) { return !std::ranges::contains(paths, device.path); });
    for (const Path& path : paths) {
      if (std::ranges::contains(devices_, path, &WatchedDevice::path)) continue;
      if (auto record = open_record(path))
        devices_.emplace_back(path, *std::move(record), StallClock(request_.hang_seconds));
    }
    for (WatchedDevice& device : devices_) {
      if (!device.gone) look_at(device, step);
    }
    forget_the_dead();
  }

  void look_at(WatchedDevice& device, double step) const {
    const auto [state, ticks] = look_at_process(device.record.facts().process);
    device.record.refresh();
    device.gone = state == ProcessState::gone;
    if (device.record.facts().loss.time != 0) device.seen.stuck_seconds = 0;
    if (device.gone || device.record.facts().loss.time != 0) return;
    const bool paused = state == ProcessState::paused;
    if (paused && !device.seen.was_paused) request_.progress("the program is paused, which does not count as a hang");
    device.seen.was_paused = paused;
    device.seen.stuck_seconds = device.clock.stuck_seconds(device.record, paused ? 0 : step, ticks);
    const bool suspect = device.seen.stuck_seconds >= seconds_to_suspect;
    if (suspect && !device.flushed) device.record.flush_to_disk();
    device.flushed = suspect;
  }

  // A script may run any number of programs that exit without destroying their devices.
  void forget_the_dead() {
    const WatchedDevice* kept = most_telling(std::nullopt, true);
    const WatchedDevice* newest = nullptr;
    for (const WatchedDevice& device : devices_) newest = device.gone ? &device : newest;
    devices_.remove_if([&](const WatchedDevice& device) {
      if (!device.gone || &device == kept || newest == nullptr ||
          device.record.facts().process == newest->record.facts().process)
        return false;
      std::error_code ignored;
      return std::filesystem::remove(device.path, ignored);
    });
  }

  [[nodiscard]] const WatchedDevice* most_telling(const std::optional<Ending>& ending, bool only_dead) const {
    const auto rank = [&](const WatchedDevice& device) {
      const Evidence evidence = evidence_in(device.record, ending);
      const flight::Facts& facts = device.record.facts();
      // Work that an earlier program left in flight says nothing of a later one's end.
      return std::tuple(std::max(evidence, Evidence::work_in_flight), facts.process == tree_->first(), facts.process,
                        evidence);
    };
    const WatchedDevice* best = nullptr;
    for (const WatchedDevice& device : devices_) {
      if ((device.gone || !only_dead) && (best == nullptr || rank(device) >= rank(*best))) best = &device;
    }
    return best;
  }

  Result<void> report(crash::Crash crash) {
    return std::exchange(reported_, true) ? Result<void>() : request_.report(std::move(crash));
  }

  // The record is read first, since a program that is asked to end may clear up.
  Result<int> end_after(crash::Crash crash, int status) {
    tree_.reset();
    TRY(report(std::move(crash)));
    return status;
  }

  Result<int> end_hung(WatchedDevice& device) {
    device.seen.timed_out = true;
    request_.progress(std::format("nothing has moved for {:.1f} s; ending the program", device.seen.stuck_seconds));
    return end_after(diagnose(&device.record, device.seen), hang_status);
  }

  Result<int> end_interrupted() {
    const InterruptGuard::Seen seen = InterruptGuard::seen();
    const int status = shell_status_base + seen.signal;
    for (WatchedDevice& device : devices_) {
      device.seen.interrupted = true;
      const bool has_failed = evidence_in(device.record, std::nullopt) > Evidence::work_in_flight;
      if (has_failed || device.seen.stuck_seconds >= seconds_to_suspect)
        return end_after(diagnose(&device.record, device.seen), status);
    }
    // The program may have work to save. A terminal has told it already.
    if (!seen.from_terminal && !tree_->ending()) ::kill(tree_->first(), seen.signal);
    const auto deadline = std::chrono::steady_clock::now() + time_to_quit;
    while (tree_->running() && !tree_->ending() && InterruptGuard::seen().count == seen.count &&
           std::chrono::steady_clock::now() < deadline)
      tree_->wait(poll_ms);
    return status;
  }

  Result<int> end_with(const Ending& ending) {
    const int status = ending.signal != 0 ? shell_status_base + ending.signal : ending.status;
    const WatchedDevice* device = most_telling(ending, false);
    const bool has_failed = device != nullptr && evidence_in(device->record, ending) > Evidence::work_in_flight;
    const bool through_shell = device != nullptr && device->record.facts().process != tree_->first();
    if (!has_failed && signal_of(ending, through_shell) == 0) return status;
    Witnessed seen = device != nullptr ? device->seen : Witnessed{};
    seen.ending = ending;
    return end_after(diagnose(device != nullptr ? &device->record : nullptr, seen), status);
  }

  const WatchRequest& request_;
  std::unique_ptr<launch::ProcessTree> tree_;
  std::list<WatchedDevice> devices_;
  bool reported_ = false;
};

}  // namespace

Result<int> run_watched(const WatchRequest& request) {
  const InterruptGuard guard;
  return Watchdog(request, TRY(launch::ProcessTree::start(request.command))).run();
}

Result<crash::Crash> read_recording(const Path& folder) {
  std::optional<LiveRecord> best;
  const auto rank = [](const LiveRecord& one) {
    return std::pair(evidence_in(one, std::nullopt), one.facts().started);
  };
  for (const Path& path : records_in(folder)) {
    std::optional<LiveRecord> record = open_record(path);
    if (record && (!best || rank(*record) > rank(*best))) best.emplace(*std::move(record));
  }
  if (!best) {
    return fail("{} holds no flight record of this version of gpuwhy; give the file that `gpuwhy watch -o FILE` wrote",
                folder.string());
  }
  return diagnose(&*best, {});
}

}  // namespace gpuwhy::watch
