#include "live/remote.h"

#include <fstream>
#include <thread>

#include "base/interrupt.h"
#include "base/text.h"
#include "import/journal_import.h"
#include "launch/demand.h"
#include "launch/process_tree.h"

namespace gpuwhy::live {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longest_start = 3s;
constexpr auto longest_wait_for_frame = 30s;
// The other gpuwhy answers nobody while it imports a capture.
constexpr double longest_silence_seconds = 120;

// Whoever may see that a process has the board mapped may also enter its folder.
std::optional<Path> feed_folder_above(pid_t process) {
  const std::string ending = std::format("/{}", feed::board_name);
  for (; process > 1; process = launch::parent_of(process).value_or(0)) {
    std::ifstream maps(std::format("/proc/{}/maps", process));
    for (std::string line; std::getline(maps, line);) {
      if (!line.ends_with(ending)) continue;
      Path folder = Path(replaced(line.substr(line.find('/')), "\\012", "\n")).parent_path();
      if (Channel::connect(folder / feed::viewers_socket_name)) return folder;
    }
  }
  return std::nullopt;
}

class Attached : public Watched {
 public:
  Attached(pid_t process, Remote remote, Json first, std::optional<double> seconds, Tell tell)
      : process_(process),
        remote_(std::move(remote)),
        last_(std::move(first)),
        seconds_(seconds),
        tell_(std::move(tell)) {}

  Result<bool> step() override {
    std::this_thread::sleep_for(20ms);
    if (Clock::now() - asked_ > 250ms) {
      Result<Json> next = remote_.statistics();
      has_ended_ = !next;
      if (next) last_ = *std::move(next);
      asked_ = Clock::now();
    }
    return !has_ended_ && InterruptGuard::check() &&
           std::chrono::duration<double>(Clock::now() - started_).count() < seconds_.value_or(INFINITY);
  }

  Json snapshot() override { return last_; }

  void capture() override {
    const Result<std::string> told = launch::demand_capture(process_, longest_silence_seconds, tell_);
    if (!told) return tell_("no capture: " + told.error().message);
    Json summary = Json::parse(*told);
    const std::string unit = summary.contains("first_frame") ? "frame" : "submit";
    const int64_t number = summary["first_" + unit];
    captures_.push_back({{"file", summary["file"]}, {"unit", unit}, {"frame", number}});
    tell_(std::format("captured {} {} to {}", unit, number, summary["file"].get<std::string>()));
  }

  Result<Json> finish() override {
    last_["ending"] = has_ended_ ? "has ended" : "runs on";
    last_["captures"] = captures_;
    return last_;
  }

 private:
  InterruptGuard guard_;
  pid_t process_;
  Remote remote_;
  Json last_;
  std::optional<double> seconds_;
  Tell tell_;
  Json captures_ = Json::array();
  Clock::time_point started_ = Clock::now();
  Clock::time_point asked_ = started_;
  bool has_ended_ = false;
};

}  // namespace

// A script may ask as soon as it has started the program in the background.
Result<Remote> Remote::find(pid_t process) {
  for (const auto deadline = Clock::now() + longest_start; Clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
    if (!launch::parent_of(process)) return fail("there is no process {}; give the id that gpuwhy printed", process);
    if (const std::optional<Path> folder = feed_folder_above(process)) return Remote(process, *folder);
  }
  return fail(
      "process {} is not being timed for this user; start it with `gpuwhy top`, `record` or `capture --on-demand`",
      process);
}

std::unexpected<Error> Remote::gone() const {
  return fail("process {} has ended; start it again", process_);
}

Result<Json> Remote::statistics(uint32_t ms) const {
  const std::optional<Channel> channel = Channel::connect(folder_ / feed::viewers_socket_name);
  if (!channel) return gone();
  channel->send(ms, {});
  const auto answer = channel->receive(longest_silence_seconds + ms / 1000.0);
  if (!answer && answer.error() == Channel::Lapse::silent)
    return fail("the gpuwhy that times process {} does not answer; see whether it is stopped", process_);
  if (!answer) return gone();
  return Json::parse(answer->body);
}

Result<Locks> Remote::put(const feed::Question& question) const {
  using State = feed::Mailbox::State;
  const feed::Shared<feed::Board> board = TRY(feed::open_shared<feed::Board>(folder_ / feed::board_name));
  if (!board->has_capture_layer)
    return fail("process {} runs without the capture layer; start it with `top`, or `record --on-demand`", process_);
  Locks locks = TRY(Locks::open(folder_ / "askers"));
  locks.lock(0);
  feed::Mailbox& mailbox = board->mailbox;
  const auto is_there = [&] { return Channel::connect(folder_ / feed::viewers_socket_name).has_value(); };
  // An asker that was interrupted may have left its question.
  for (State seen = mailbox.state; seen == State::taken || !mailbox.state.compare_exchange_strong(seen, State::empty);
       seen = mailbox.state) {
    if (!is_there()) return gone();
    std::this_thread::sleep_for(20ms);
  }
  WireWriter bytes;
  vulkan::record::put(bytes, question);
  TRY(TRY(File::create(folder_ / feed::question_name)).append(bytes.bytes()));

  const InterruptGuard guard;
  mailbox.state = State::asked;
  const auto deadline = Clock::now() + longest_wait_for_frame;
  for (int round = 1; mailbox.state != State::answered; ++round) {
    if (mailbox.state == State::failed)
      return fail("{}",
                  std::string_view(mailbox.failure.data(), ::strnlen(mailbox.failure.data(), mailbox.failure.size())));
    State waiting = State::asked;
    if ((Clock::now() > deadline || !InterruptGuard::check()) &&
        mailbox.state.compare_exchange_strong(waiting, State::empty)) {
      TRY(InterruptGuard::check());
      return fail("the program ended no frame in {} s at which it could answer; make it draw, and ask again",
                  longest_wait_for_frame.count());
    }
    if (round % 100 == 0 && !is_there()) return gone();
    std::this_thread::sleep_for(2ms);
  }
  return locks;
}

Result<Remote::Contents> Remote::ask(const feed::Question& question) const {
  const Locks lock = TRY(put(question));
  const std::string text = TRY(read_file(folder_ / feed::answer_name));
  std::error_code ignored;
  std::filesystem::remove(folder_ / feed::answer_name, ignored);
  WireReader in(text_bytes(text));
  Contents contents;
  vulkan::record::get(in, contents.reply);
  const ByteView bytes = in.sized();
  if (in.failed()) return fail("the program's answer is damaged; ask again");
  contents.bytes.assign(bytes.begin(), bytes.end());
  return contents;
}

Result<void> Remote::save_objects(const Path& capture) const {
  const Locks lock = TRY(put({.kind = feed::Question::Kind::objects}));
  return import::import_journal({folder_ / feed::answer_name, capture, capture, Json::array()});
}

Result<std::unique_ptr<Watched>> attach(pid_t process, std::optional<double> seconds, Tell tell) {
  Remote remote = TRY(Remote::find(process));
  Json first = TRY(remote.statistics());
  return std::make_unique<Attached>(process, std::move(remote), std::move(first), seconds, std::move(tell));
}

}  // namespace gpuwhy::live
