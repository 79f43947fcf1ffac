#include "watch/stall.h"

#include "watch/queue_progress.h"

namespace gpuwhy::watch {
namespace {

// A close look reads every command in flight, so it is taken only now and then, and only of a batch that lingers.
constexpr double looks_in_limit = 8;
constexpr double longest_between_looks = 1;
constexpr double busy_ticks_a_second = 10;  // of a hundred

}  // namespace

void StallClock::look_closely(const LiveRecord& record) {
  last_look_ = clock_;
  for (const QueueProgress& progress : QueueProgress::of_all(record)) {
    Queue& queue = queues_[progress.batches().front()->details.queue];
    queue.working = progress.is_working();
    if (std::exchange(queue.position, progress.position()) != progress.position())
      queue.since = last_progress_ = clock_;
  }
}

double StallClock::stuck_seconds(const LiveRecord& record, double elapsed_seconds, uint64_t processor_ticks) {
  clock_ += elapsed_seconds;
  std::map<uint64_t, Queue> busy;
  for (const LiveBatch& batch : record.batches()) {
    if (batch.finished || busy.contains(batch.details.queue)) continue;
    const auto known = queues_.find(batch.details.queue);
    const bool lingers = known != queues_.end() && known->second.head == batch.number;
    busy[batch.details.queue] = lingers ? known->second : Queue{.head = batch.number, .since = clock_};
    if (!lingers) last_progress_ = clock_;
  }
  if (busy.size() < queues_.size()) last_progress_ = clock_;
  queues_ = std::move(busy);

  const flight::Facts& facts = record.facts();
  const std::array state{facts.main_wait.since, facts.submits, facts.host_signals};
  const bool computes = static_cast<double>(processor_ticks - host_ticks_) > busy_ticks_a_second * limit_;
  if (std::exchange(host_state_, state) != state || !queues_.empty() || computes)
    std::tie(host_since_, host_ticks_) = std::pair(clock_, processor_ticks);
  // A wait of the host's may be for work that we do not see.
  if (queues_.empty()) return facts.main_wait.since != 0 && facts.unwatched_batches == 0 ? clock_ - host_since_ : 0;

  const double period = std::min(limit_ / looks_in_limit, longest_between_looks);
  const auto is_due = [&](const auto& entry) {
    const double stuck = clock_ - entry.second.since;
    return stuck >= limit_ || (stuck >= period && clock_ - last_look_ >= period);
  };
  if (std::ranges::any_of(queues_, is_due) && clock_ - last_look_ >= period / 2) look_closely(record);
  // A queue that waits is stuck only if no other is getting on, which might yet signal it.
  double since = last_progress_;
  for (const auto& [handle, queue] : queues_) since = queue.working ? std::min(since, queue.since) : since;
  return std::max(last_look_ - since, 0.0);
}

}  // namespace gpuwhy::watch
