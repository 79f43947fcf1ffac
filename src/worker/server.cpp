#include "worker/server.h"

#include <chrono>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <thread>

namespace gpuwhy::worker {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longest_idle = 5min;
constexpr auto beat = 100ms;
constexpr auto between_lines = 2s;
constexpr double request_seconds = 10;

// Watches a job from another thread. A call into a driver cannot be interrupted, so this ends the whole process when
// the job stalls or its client has gone.
class Watchdog {
 public:
  Watchdog(const Channel& client, double hang_seconds)
      : thread_([this, &client, hang_seconds](const std::stop_token& stop) { watch(stop, client, hang_seconds); }) {
    // A job may fork, and its child would wait for ever for a lock that a starting thread holds.
    started_.wait();
  }

  void note(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    alive_ = Clock::now();
    if (!line.empty()) line_ = line;
  }

 private:
  void watch(const std::stop_token& stop, const Channel& client, double hang_seconds) {
    std::condition_variable_any stopping;
    std::unique_lock lock(mutex_);
    started_.count_down();
    for (auto told = Clock::now(); !stopping.wait_for(lock, stop, beat, [&] { return stop.stop_requested(); });) {
      const auto now = Clock::now();
      if (client.is_closed()) exit_daemon();
      if (now - alive_ > std::chrono::duration<double>(hang_seconds)) {
        client.send(refusal, std::format("the replay made no progress for {} s and was ended; if the frame is that "
                                         "slow and has not hung the GPU, allow a longer --hang-timeout",
                                         hang_seconds));
        exit_daemon();
      }
      const bool tell = now - told > between_lines && !line_.empty();
      if (tell) told = now;
      client.send(working, tell ? std::exchange(line_, {}) : "");
    }
  }

  std::mutex mutex_;
  Clock::time_point alive_ = Clock::now();
  std::string line_;
  std::latch started_{1};
  std::jthread thread_;
};

Result<std::string> run_watched(const Channel& client, Message message, Service& service, bool& thrown) try {
  const ClientSurroundings surroundings(client, message, crash);
  message.descriptors.clear();
  const auto terms = load<Terms>(message.body.data());
  Watchdog watchdog(client, terms.hang_seconds);
  return service.run(std::string_view(message.body).substr(sizeof terms), terms.spare_bytes,
                     [&](std::string_view line) { watchdog.note(line); });
} catch (const std::bad_alloc&) {
  thrown = true;
  return fail("the replay ran out of memory; close other programs, or set a lower --memory");
} catch (const std::exception& exception) {
  thrown = true;
  return fail("the replay failed: {}; the file may be damaged, and if it is not, please report this", exception.what());
}

}  // namespace

void serve(const Listener& listener, Key key, const Path& file, const std::string& identity, Service& service) {
  for (auto used = Clock::now();;) {
    const std::optional<Channel> client = listener.accept(1);
    const Result<Roster> roster = Roster::open();
    if (!roster) return;
    if (!client) {
      if (!std::filesystem::exists(roster->socket_of(key))) return;
      const bool useless = Clock::now() - used > longest_idle || file_identity(file) != identity;
      if (useless && roster->try_turn(key)) return roster->forget(key);
      continue;
    }
    auto message = client->receive(request_seconds);
    if (!message || message->tag != request || message->body.size() < sizeof(Terms)) continue;

    client->send(working, "");
    bool thrown = false;
    Result<std::string> result = run_watched(*client, *std::move(message), service, thrown);
    const bool changed = file_identity(file) != identity;
    if (changed) result = fail("{} changed while it was being read; run the command again", file.string());
    // The client still has the turn, so the roster is right before the next one looks at it.
    const bool stays = !thrown && !changed && service.is_worth_keeping();
    const uint64_t spare = stays ? service.spare_bytes_used() : 0;
    const uint64_t resident = resident_bytes();
    const uint64_t needed = roster->holding_of(key).value_or(Holding{}).needed_bytes;
    if (stays) roster->record(key, {std::max(needed, resident - std::min(spare, resident)), spare, file});
    if (!stays) roster->forget(key);
    client->send(result ? answer : refusal, result ? *result : result.error().message);
    if (!stays) return;
    used = Clock::now();
  }
}

}  // namespace gpuwhy::worker
