// A command's side of a job.

#include <chrono>
#include <thread>

#include "base/child.h"
#include "base/hash.h"
#include "worker/server.h"

namespace gpuwhy::worker {
namespace {

using namespace std::chrono_literals;

// A worker that lives sends word several times a second, whatever its job does.
constexpr double longest_silence_seconds = 20;
constexpr auto retry = 10ms;
constexpr auto patience = 2s;

Path resolved(const Path& file) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file), ignored);
}

template <class Attempt>
auto wait_for(Attempt attempt, const Progress& progress, std::string_view reason) {
  for (auto waited = 0ms;; waited += retry) {
    if (auto result = attempt()) return result;
    if (waited == patience) progress(reason);
    std::this_thread::sleep_for(retry);
  }
}

// Nothing if the worker has gone without taking the job, as one does whose last command was interrupted.
std::optional<Result<std::string>> await_answer(const Channel& channel, const Job& job, const Progress& progress) {
  const double silence = std::clamp(job.hang_seconds, 1.0, longest_silence_seconds);
  for (bool taken = false;; taken = true) {
    auto message = channel.receive(silence);
    if (!message && message.error() == Channel::Lapse::silent) {
      channel.end_listener();
      return fail("the replay worker did not respond for {} s and was ended; run the command again", silence);
    }
    if (!message && !taken) return std::nullopt;
    if (!message) {
      return fail(
          "the replay worker was killed before it answered, by `gpuwhy close` or as memory ran out; run the command "
          "again");
    }
    if (message->tag == answer) return std::move(message->body);
    if (message->tag == refusal) return std::unexpected(Error{std::move(message->body)});
    if (message->tag == crash) {
      return fail(
          "the replay {}; see whether the program is at fault with `gpuwhy replay --validate`, or try another "
          "--gpu",
          Ending{.signal = message->body.at(0)}.describe());
    }
    if (!message->body.empty()) progress(message->body);
  }
}

// With the worker's turn taken.
Result<Channel> send_job(const Job& job, const Roster& roster, Key key, const std::string& identity,
                         const Progress& progress) {
  const Path file = resolved(job.file);
  std::optional<Channel> channel = Channel::connect(roster.socket_of(key));
  if (!channel) roster.forget(key);
  const uint64_t needed = std::max(job.needed_bytes, roster.holding_of(key).value_or(Holding{}).needed_bytes);
  if (!channel && needed > job.budget_bytes) {
    progress(std::format("this capture needs about {} MiB, which is over the memory budget; replaying it alone",
                         needed >> 20));
  }
  const auto admit = [&] {
    return roster.admit(key, {needed, job.wanted_spare_bytes, file}, job.budget_bytes, channel.has_value());
  };
  const Terms terms{*wait_for(admit, progress, "waiting for other replays to free memory"), job.hang_seconds};

  if (!channel) {
    TRY(start_daemon(roster.socket_of(key), "gpuwhy-worker",
                     [&](const Listener& listener) { serve(listener, key, file, identity, *job.start().release()); }));
    channel = Channel::connect(roster.socket_of(key));
    if (!channel) return fail("the replay worker ended as it started; check the driver with `gpuwhy doctor`");
  }
  send_with_surroundings(*channel, request, std::string(as_text(bytes_of(terms))) + job.request);
  return *std::move(channel);
}

}  // namespace

Result<std::string> run(const Job& job, const Progress& progress) {
  const Roster roster = TRY(Roster::open());
  const std::string identity = file_identity(job.file);
  const Key key = hash64(text_bytes(resolved(job.file).string() + identity + inherited_identity() + job.variant));
  wait_for([&] { return roster.try_turn(key); }, progress, "waiting for another command on this capture");
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (auto result = await_answer(TRY(send_job(job, roster, key, identity, progress)), job, progress))
      return *std::move(result);
    roster.forget(key);
  }
  return fail("the replay worker ended as it started; check the driver with `gpuwhy doctor`");
}

Result<std::vector<Path>> close(const std::optional<Path>& file) {
  const Roster roster = TRY(Roster::open());
  std::vector<Path> closed;
  for (const Key key : roster.keys()) {
    const Path held = roster.holding_of(key).value_or(Holding{}).file;
    if ((!file || held == resolved(*file)) && roster.end(key)) closed.push_back(held);
  }
  return closed;
}

}  // namespace gpuwhy::worker
