#include "measure/stopwatch.h"

#include <numeric>

#include "measure/queries.h"

namespace gpuwhy::measure {
namespace {

// A stamp waits for all that came before it, so an item's time is from the last stamp to its own.
struct Interval {
  size_t item;
  uint32_t from;
  uint32_t to;
};

// Lavapipe takes a timestamp only when it rasterises the draws that follow, unless another timestamp comes first.
uint32_t stamp_now(Queries& queries, uint32_t views) {
  const uint32_t query = queries.stamp(views);
  queries.stamp(views);
  return query;
}

}  // namespace

Spread Spread::of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const size_t count = samples.size();
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples.front(), samples.back(),
          static_cast<uint32_t>(count)};
}

double Lap::ms(std::pair<size_t, size_t> places) const {
  return elapsed_[places.second - first_place_] - elapsed_[places.first - first_place_];
}

Spread spread_of(std::span<const Lap> laps, std::pair<size_t, size_t> places) {
  std::vector<double> samples;
  for (const Lap& lap : laps) samples.push_back(lap.ms(places));
  return Spread::of(std::move(samples));
}

Result<std::vector<Lap>> Stopwatch::laps(EventId first, EventId last, Grain grain, uint32_t repeats,
                                         const replay::Replayer::CommandHook& change) {
  const replay::Device& device = replayer_.device();
  if (device.timestamp_bits() == 0)
    return fail("{} has no timestamps on the queue that draws; choose another device with --gpu", device.name());
  const uint64_t mask = UINT64_MAX >> (64 - std::min(device.timestamp_bits(), 64U));
  const double ms_per_tick = device.properties().limits.timestampPeriod / 1e6;

  const std::span<const Item> items = schedule_.between(first, last);
  const auto is_stamped = [&](const Item& item) {
    return item.activity != Activity::marker && (grain == Grain::items || !item.in_pass || item.id == last);
  };
  // Each batch starts with a stamp too. There are no more of those that matter than there are items.
  size_t slots = 0;
  for (const Item& item : items) slots += is_stamped(item) ? 4 * item.views : 0;
  Queries queries(replayer_);
  TRY(queries.create({.queryType = VK_QUERY_TYPE_TIMESTAMP}, slots + 4));

  std::vector<Lap> laps;
  for (uint32_t run = 0; run <= repeats; ++run) {
    TRY(queries.reset());
    std::vector<Interval> intervals;
    std::optional<uint32_t> previous;
    std::optional<int64_t> batch;
    size_t next = 0;
    TRY(replayer_.detour(
        first, last, [&](const capture::Step& step, const replay::Redraw::Draw& record) -> Result<void> {
          if (std::exchange(batch, step.batch) != step.batch) previous.reset();
          while (next < items.size() && items[next].id < step.id) ++next;
          const bool timed =
              next < items.size() && items[next].id == step.id && items[next].activity != Activity::marker;
          if (timed && !previous) {
            TRY(replayer_.restate());
            previous = stamp_now(queries, items[next].activity == Activity::group ? 1 : items[next].views);
          }
          TRY(change ? change(step, record) : record());
          if (timed && is_stamped(items[next])) {
            intervals.push_back({next, *previous, stamp_now(queries, items[next].views)});
            previous = intervals.back().to;
          }
          return {};
        }));
    if (run == 0) continue;
    const std::vector<uint64_t> ticks = TRY(queries.results());
    Lap& lap = laps.emplace_back();
    lap.first_place_ = schedule_.places(first, last).first;
    lap.elapsed_.resize(items.size() + 1);
    for (const auto& [item, from, to] : intervals) {
      // The clock may wrap. A difference of over half its range is a later stamp that was taken a moment earlier.
      const uint64_t passed = (ticks[to] - ticks[from]) & mask;
      lap.elapsed_[item + 1] = passed <= mask / 2 ? static_cast<double>(passed) * ms_per_tick : 0;
    }
    std::partial_sum(lap.elapsed_.begin(), lap.elapsed_.end(), lap.elapsed_.begin());
  }
  return laps;
}

Result<Spread> Stopwatch::time(EventId first, EventId last, uint32_t repeats,
                               const replay::Replayer::CommandHook& change) {
  return spread_of(TRY(laps(first, last, Grain::passes, repeats, change)), schedule_.places(first, last));
}

}  // namespace gpuwhy::measure
