#include "compare/align.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace gpuwhy::compare {
namespace {

// Each round of anchors reads its stretch again, so their number is bounded.
constexpr int most_anchor_rounds = 8;

class Aligner {
 public:
  Aligner(std::span<const Keys> a, std::span<const Keys> b) : lists_{a, b} {}

  // Of the items from `from` up to `to`.
  void run(Pairing from, Pairing to, size_t level, int round) {
    if (level == key_levels || from[0] == to[0] || from[1] == to[1]) return leave(from, to);
    for (; from[0] < to[0] && from[1] < to[1] && equal(from, level); from = next(from)) path.push_back(from);
    const size_t end = to[0];
    while (from[0] < to[0] && from[1] < to[1] && equal({to[0] - 1, to[1] - 1}, level)) to = {to[0] - 1, to[1] - 1};

    std::vector<Pairing> pairs = round < most_anchor_rounds ? anchors(from, to, level) : std::vector<Pairing>();
    const bool anchored = !pairs.empty();
    // Stretches of one length more likely changed in place than shifted.
    if (!anchored && !fits_in_place(from, to, level)) pairs = nearest(from, to, level);
    const auto between = [&](Pairing until) {
      run(from, until, anchored ? level : level + 1, anchored ? round + 1 : 0);
    };
    for (const Pairing& pair : pairs) {
      between(pair);
      path.push_back(pair);
      from = next(pair);
    }
    between(to);
    for (; to[0] < end; to = next(to)) path.push_back(to);
  }

  std::vector<Pairing> path;

 private:
  static Pairing next(Pairing pair) { return {pair[0] + 1, pair[1] + 1}; }

  [[nodiscard]] uint64_t key(size_t side, size_t place, size_t level) const { return lists_[side][place][level]; }

  [[nodiscard]] bool equal(Pairing pair, size_t level) const {
    return key(0, pair[0], level) != 0 && key(0, pair[0], level) == key(1, pair[1], level);
  }

  [[nodiscard]] bool fits_in_place(Pairing from, Pairing to, size_t level) const {
    if (to[0] - from[0] != to[1] - from[1] || level + 1 == key_levels) return false;
    while (from[0] < to[0] && equal(from, level + 1)) from = next(from);
    return from == to;
  }

  void leave(Pairing from, Pairing to) {
    for (size_t place = from[0]; place < to[0]; ++place) path.push_back({place, absent});
    for (size_t place = from[1]; place < to[1]; ++place) path.push_back({absent, place});
  }

  // The longest run of unique keys that both sides have in the same order.
  [[nodiscard]] std::vector<Pairing> anchors(Pairing from, Pairing to, size_t level) const {
    struct Seen {
      Both<size_t> count{};
      size_t in_b = 0;
    };
    std::unordered_map<uint64_t, Seen> seen;
    for (const size_t side : {0, 1}) {
      for (size_t place = from[side]; place < to[side]; ++place) {
        Seen& one = seen[key(side, place, level)];
        ++one.count[side];
        one.in_b = place;
      }
    }
    std::vector<Pairing> unique;
    std::vector<size_t> before;
    std::vector<size_t> ends;  // of the best run of each length
    for (size_t place = from[0]; place < to[0]; ++place) {
      const Seen& one = seen[key(0, place, level)];
      if (key(0, place, level) == 0 || one.count != Both<size_t>{1, 1}) continue;
      const auto end = std::ranges::lower_bound(ends, one.in_b, {}, [&](size_t index) { return unique[index][1]; });
      before.push_back(end == ends.begin() ? absent : *(end - 1));
      (end == ends.end() ? ends.emplace_back() : *end) = unique.size();
      unique.push_back({place, one.in_b});
    }
    std::vector<Pairing> longest;
    for (size_t index = ends.empty() ? absent : ends.back(); index != absent; index = before[index])
      longest.push_back(unique[index]);
    std::ranges::reverse(longest);
    return longest;
  }

  // At each mismatch, skips on the side where that meets the other's key sooner.
  [[nodiscard]] std::vector<Pairing> nearest(Pairing from, Pairing to, size_t level) const {
    Both<std::unordered_map<uint64_t, std::vector<size_t>>> places;
    for (const size_t side : {0, 1}) {
      for (size_t place = from[side]; place < to[side]; ++place) places[side][key(side, place, level)].push_back(place);
      places[side][0].clear();
    }
    const auto distance_on = [&](size_t side) {
      const std::vector<size_t>& all = places[side][key(1 - side, from[1 - side], level)];
      const auto found = std::ranges::lower_bound(all, from[side]);
      return found != all.end() ? *found - from[side] : absent;
    };
    std::vector<Pairing> pairs;
    while (from[0] < to[0] && from[1] < to[1]) {
      const Both<size_t> distance{distance_on(0), distance_on(1)};
      if (distance[0] == 0) {
        pairs.push_back(from);
        from = next(from);
      } else if (distance[0] == absent || distance[1] == absent) {
        from = {from[0] + (distance[1] == absent ? 1 : 0), from[1] + (distance[0] == absent ? 1 : 0)};
      } else {
        const bool tied = distance[0] == distance[1];
        const size_t side = (tied ? to[0] - from[0] < to[1] - from[1] : distance[1] < distance[0]) ? 1 : 0;
        from[side] += distance[side];
      }
    }
    return pairs;
  }

  Both<std::span<const Keys>> lists_;
};

}  // namespace

std::vector<Pairing> align(std::span<const Keys> a, std::span<const Keys> b) {
  Aligner aligner(a, b);
  aligner.run({0, 0}, {a.size(), b.size()}, 0, 0);
  return std::move(aligner.path);
}

std::vector<Pairing> align_with_moves(std::span<const Keys> a, std::span<const Keys> b) {
  std::vector<Pairing> path = align(a, b);
  // A looser key may have paired two items that each have a better partner elsewhere.
  std::vector<size_t> partners(a.size(), absent);
  std::vector<bool> taken(b.size());
  const auto pair = [&](size_t own, size_t other) {
    partners[own] = other;
    taken[other] = true;
  };
  const auto keep = [&](const auto& is_good) {
    for (const Pairing& step : path) {
      if (is_pair(step) && partners[step[0]] == absent && !taken[step[1]] && is_good(step)) pair(step[0], step[1]);
    }
  };
  for (const size_t level : {0, 1}) {
    keep([&](const Pairing& step) { return a[step[0]][level] == b[step[1]][level]; });
    std::unordered_map<uint64_t, std::deque<size_t>> left;
    for (size_t place = 0; place < b.size(); ++place) {
      if (!taken[place] && b[place][level] != 0) left[b[place][level]].push_back(place);
    }
    for (size_t place = 0; place < a.size(); ++place) {
      const auto found = left.find(a[place][level]);
      if (partners[place] != absent || found == left.end() || found->second.empty()) continue;
      pair(place, found->second.front());
      found->second.pop_front();
    }
  }
  keep([](const Pairing&) { return true; });
  std::vector<Pairing> moved;
  for (const Pairing& step : path) {
    if (step[0] != absent) moved.push_back({step[0], partners[step[0]]});
    if (step[1] != absent && !taken[step[1]]) moved.push_back({absent, step[1]});
  }
  return moved;
}

}  // namespace gpuwhy::compare
