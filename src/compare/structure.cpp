#include "compare/structure.h"

namespace gpuwhy::compare {
namespace {

constexpr size_t most_draws_named = 8;

// Of the smaller set, so that a trimmed capture is like its original. Nothing if either is empty.
std::optional<double> shared_part(const std::set<uint64_t>& a, const std::set<uint64_t>& b) {
  if (a.empty() || b.empty()) return std::nullopt;
  const auto shared = std::ranges::count_if(a, [&](uint64_t key) { return b.contains(key); });
  return static_cast<double>(shared) / static_cast<double>(std::min(a.size(), b.size()));
}

// Null if the same work is there, in any order.
Json member_changes(Both<const Unit*> units, size_t level) {
  Both<std::vector<uint64_t>> strict;
  for (const size_t side : both_sides) {
    for (const Keys& keys : units[side]->member_keys) strict[side].push_back(keys[level]);
    std::ranges::sort(strict[side]);
  }
  if (strict[0] == strict[1]) return nullptr;
  Json changes{{"added", 0}, {"removed", 0}, {"changed", 0}, {"events", Json::array()}};
  for (const Pairing& step : align(units[0]->member_keys, units[1]->member_keys)) {
    if (is_pair(step) && units[0]->member_keys[step[0]][level] == units[1]->member_keys[step[1]][level]) continue;
    Json& count = changes[is_pair(step) ? "changed" : step[0] == absent ? "added" : "removed"];
    count = count.get<int64_t>() + 1;
    if (changes["events"].size() == most_draws_named) continue;
    Json pair;
    for (const size_t side : both_sides)
      pair[side_names[side]] = step[side] != absent ? Json(units[side]->members[step[side]]) : Json();
    changes["events"].push_back(std::move(pair));
  }
  return changes;
}

}  // namespace

double similarity_of(Both<const Outline*> outlines) {
  const auto& [a, b] = outlines;
  const std::optional<double> programs = shared_part(a->programs, b->programs);
  const std::optional<double> markers = shared_part(a->markers, b->markers);
  // Any two programs may draw a triangle into a window of the same size.
  if (markers == 0.0 && programs != 1.0) return 0;
  if (!markers && programs == 0.0 && a->executable != b->executable) return 0;
  double sum = 0;
  double weights = 0;
  for (const auto& [part, weight] :
       {std::pair(programs, 2.0), std::pair(markers, 2.0), std::pair(shared_part(a->calls, b->calls), 1.0),
        std::pair(shared_part(a->targets, b->targets), 1.0)}) {
    sum += part.value_or(0) * weight;
    weights += part ? weight : 0;
  }
  return weights > 0 ? sum / weights : static_cast<double>(a->units.empty() == b->units.empty());
}

Json brief_pass(const capture::Pass& pass) {
  return {{"event", pass.first_event},
          {"name", pass.name},
          {"path", pass.path},
          {"type", pass.type},
          {"draws", pass.draws}};
}

PassChanges compare_passes(Both<const Outline*> outlines, std::span<const Pairing> path) {
  PassChanges changes;
  for (const Pairing& step : path) {
    Both<const Unit*> units{};
    Both<const capture::Pass*> passes{};
    for (const size_t side : both_sides) {
      if (step[side] == absent) continue;
      units[side] = &outlines[side]->units[step[side]];
      if (const std::optional<capture::Pass>& pass = units[side]->pass) passes[side] = &*pass;
    }
    if (passes[0] == nullptr || passes[1] == nullptr) {
      if (passes[0] != nullptr) changes.removed.push_back(brief_pass(*passes[0]));
      if (passes[1] != nullptr) changes.added.push_back(brief_pass(*passes[1]));
      continue;
    }
    changes.pairs.push_back(passes);
    Json members = member_changes(units, outlines[0]->has_arguments == outlines[1]->has_arguments ? 0 : 1);
    if (members.is_null()) continue;
    changes.changed.push_back({{"a", brief_pass(*passes[0])}, {"b", brief_pass(*passes[1])}});
    changes.changed.back().update(members);
  }
  std::ranges::sort(changes.pairs, {}, [](const auto& pair) { return pair[0]->id; });
  changes.reordered = !std::ranges::is_sorted(changes.pairs, {}, [](const auto& pair) { return pair[1]->id; });
  return changes;
}

}  // namespace gpuwhy::compare
