#include "compare/sweep.h"

#include <deque>

namespace gpuwhy::compare {
namespace {

constexpr size_t most_units_in_a_job = 256;
constexpr size_t most_sweep_notes = 8;
constexpr size_t most_look_alikes = 64;

std::vector<Both<Output>> pair_outputs(Both<const Outputs*> outputs) {
  Both<std::vector<Keys>> keys;
  for (const size_t side : both_sides) {
    for (const Output& one : outputs[side]->list)
      keys[side].push_back({key_of({one.place, one.region.size, one.region.format}), key_of({one.place})});
  }
  std::vector<Both<Output>> pairs;
  for (const Pairing& one : align(keys[0], keys[1])) {
    if (is_pair(one)) pairs.push_back({outputs[0]->list[one[0]], outputs[1]->list[one[1]]});
  }
  return pairs;
}

class Sweeper {
 public:
  Sweeper(Sides sides, Both<const Outline*> outlines) : sides_(sides), outlines_(outlines) {}

  Result<Sweep> run() {
    for (Side* side : sides_)
      has_addresses_ |= TRY(TRY(side->replayed())->meta("summary")).value("device_addresses", Json()) != false;
    has_two_workers_ = TRY(sides_[0]->replayed())->path() != TRY(sides_[1]->replayed())->path();
    sweep_.path = align_with_moves(outlines_[0]->keys, outlines_[1]->keys);
    for (size_t index = 0; index < sweep_.path.size() && !sweep_.divergence; ++index) {
      while (TRY(give_to_look_alike(index))) {
      }
      const Pairing step = sweep_.path[index];
      if (is_pair(step)) {
        TRY(compare_units(step));
        continue;
      }
      const size_t side = step[0] != absent ? 0 : 1;
      for (const Output& one : TRY(outputs_at(side, step[side]))->list)
        sweep_.lone_writers[side].emplace(one.region.resource, &outlines_[side]->units[step[side]]);
    }
    if (doubted_ > most_sweep_notes)
      sweep_.notes.push_back(std::format("{} more passes were not compared in full", doubted_ - most_sweep_notes));
    return std::move(sweep_);
  }

 private:
  // Jobs double in length, so that an early difference costs little and a late one few of them.
  [[nodiscard]] std::span<const Unit> next_job(size_t side) const {
    const std::span<const Unit> rest = std::span(outlines_[side]->units).subspan(outputs_[side].size());
    return rest.first(std::min({rest.size(), outputs_[side].size() + 2, most_units_in_a_job}));
  }

  Result<const Outputs*> outputs_at(size_t side, size_t unit) {
    while (unit >= outputs_[side].size()) {
      Both<std::vector<Outputs>> done;
      if (side == 0 && has_two_workers_ && !next_job(1).empty()) {
        done = TRY(outputs_of_both(sides_, {next_job(0), next_job(1)}));
      } else {
        done[side] = TRY(sides_[side]->outputs_of(next_job(side)));
      }
      for (const size_t each : both_sides) std::ranges::move(done[each], std::back_inserter(outputs_[each]));
    }
    return &outputs_[side][unit];
  }

  Result<bool> wrote_the_same(Pairing pair) {
    if (!is_pair(pair)) return false;
    const Outputs* a = TRY(outputs_at(0, pair[0]));
    const Outputs* b = TRY(outputs_at(1, pair[1]));
    return std::ranges::equal(a->list, b->list, {}, &Output::hash, &Output::hash);
  }

  [[nodiscard]] uint64_t strict_key(size_t side, size_t unit) const { return outlines_[side]->keys[unit][0]; }

  // The passes of several lights, or the blits of several textures, differ only in what they write. If one of a pair
  // wrote just what a later look-alike of its partner did, those two belong together.
  Result<bool> give_to_look_alike(size_t index) {
    std::vector<Pairing>& path = sweep_.path;
    if (!is_pair(path[index]) || TRY(wrote_the_same(path[index]))) return false;
    size_t tried = 0;
    for (size_t later = index + 1; later < path.size() && tried < most_look_alikes; ++later) {
      for (const size_t side : both_sides) {
        const size_t unit = path[later][side];
        if (unit == absent || strict_key(side, unit) != strict_key(side, path[index][side])) continue;
        ++tried;
        Pairing better = path[index];
        better[side] = unit;
        if (!TRY(wrote_the_same(better)) || TRY(wrote_the_same(path[later]))) continue;
        std::swap(path[index][1 - side], path[later][1 - side]);
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool is_ambiguous(Pairing pair) const {
    const auto count = [&](size_t side) {
      return std::ranges::count(outlines_[side]->keys, strict_key(side, pair[side]),
                                [](const Keys& keys) { return keys[0]; });
    };
    return count(0) != count(1);
  }

  Result<void> compare_units(Pairing step) {
    const Both<const Unit*> units{&outlines_[0]->units[step[0]], &outlines_[1]->units[step[1]]};
    const Both<const Outputs*> outputs{TRY(outputs_at(0, step[0])), TRY(outputs_at(1, step[1]))};
    const std::vector<Both<Output>> pairs = pair_outputs(outputs);
    std::vector<std::string> doubts;
    bool differs = false;
    for (const auto& [a, b] : pairs) {
      if (a.undefined != b.undefined)
        doubts.push_back(
            std::format("discards a target in {} alone, so that was not compared", a.undefined ? "A" : "B"));
      if (a.undefined || b.undefined) continue;
      differs |= a.hash != b.hash;
      if (a.hash != b.hash) continue;
      sweep_.lone_writers[0].erase(a.region.resource);
      sweep_.lone_writers[1].erase(b.region.resource);
    }
    if (differs) {
      Finding found =
          TRY(search_units(sides_, units, pairs, {has_addresses_, outputs[0]->repeatable && outputs[1]->repeatable}));
      std::ranges::move(found.doubts, std::back_inserter(doubts));
      sweep_.divergence = std::move(found.divergence);
      sweep_.ambiguous = sweep_.divergence && is_ambiguous(step);
    }
    for (const size_t side : both_sides) {
      if (outputs[side]->list.size() > pairs.size())
        doubts.push_back(std::format("may write something in {} alone, which was not compared", side == 0 ? "A" : "B"));
    }
    if (!outputs[0]->complete || !outputs[1]->complete)
      doubts.emplace_back("may write more than 256 MiB through addresses or arrays, and the rest was not compared");
    if (doubts.empty() || ++doubted_ > most_sweep_notes) return {};
    sweep_.notes.push_back(std::format("the work at event {} of A {}",
                                       std::to_underlying(sides_[0]->own_event(units[0]->first)), doubts[0]));
    return {};
  }

  Sides sides_;
  Both<const Outline*> outlines_;
  bool has_addresses_ = false;
  bool has_two_workers_ = false;
  Both<std::deque<Outputs>> outputs_;
  size_t doubted_ = 0;
  Sweep sweep_;
};

}  // namespace

Result<Sweep> find_divergence(Sides sides, Both<const Outline*> outlines) {
  return Sweeper(sides, outlines).run();
}

}  // namespace gpuwhy::compare
