#include "compare/divergence.h"

#include <numeric>
#include <ranges>

#include "compare/witness.h"

namespace gpuwhy::compare {
namespace {

using Masks = std::vector<Mask>;
using Why = Divergence::Kind;

constexpr int runs_for_stability = 2;

bool any(const Masks& masks) {
  return std::ranges::any_of(masks, [](const Mask& mask) { return compare::any(mask); });
}

// Looks into one pair of units whose hashes differ.
class Search {
 public:
  Search(Sides sides, Both<const Unit*> units, SearchMeans means)
      : sides_(sides), units_(units), has_addresses_(means.has_addresses), repeatable_(means.repeatable) {}

  // Nothing if the units themselves make no difference.
  Result<std::optional<Divergence>> run(const std::vector<Both<Output>>& outputs) {
    for (const auto& [a, b] : outputs) {
      if (!a.region.has_shape_of(b.region)) {
        if (a.undefined || b.undefined) continue;
        return Divergence{.kind = Why::shape,
                          .units = units_,
                          .positions = {units_[0]->first, units_[1]->first},
                          .regions = {a.region, b.region}};
      }
      // A depth or a stencil that the pass discards has still decided its colours.
      if (a.role == Output::Role::attachment || a.hash != b.hash) watch({a, b});
    }
    lay_path();
    after_ = TRY(read_both(path_.size()));
    masks_ = differences(after_[0], after_[1], nullptr);
    if (!any(masks_)) return at_ending();
    TRY(drop_unstable(after_[0]));
    if (!any(masks_)) return std::nullopt;

    const Both<Snapshot> before = TRY(read_both(0));
    const Masks inherited = differences(before[0], before[1], nullptr);
    Masks cleared = differences(before[0], before[1], &masks_);
    for (size_t index = 0; index < cleared.size(); ++index) {
      if (!watched_[index][0].cleared && !watched_[index][1].cleared) cleared[index].clear();
    }
    if (any(cleared)) return found(Why::clear, 0, before, cleared);
    if (!any(inherited)) return bisect(nullptr);
    return despite(inherited, before, after_);
  }

  std::vector<std::string> doubts;

 private:
  void watch(const Both<Output>& pair) {
    watched_.push_back(pair);
    for (const size_t side : both_sides) regions_[side].push_back(pair[side].region);
  }

  void lay_path() {
    path_ = align(units_[0]->member_keys, units_[1]->member_keys);
    positions_.push_back({units_[0]->start(), units_[1]->start()});
    for (const Pairing& step : path_) {
      Both<EventId> next = positions_.back();
      for (const size_t side : both_sides) {
        if (step[side] != absent) next[side] = units_[side]->members[step[side]];
      }
      positions_.push_back(next);
    }
  }

  // After that many steps of the path.
  Result<Both<Snapshot>> read_both(size_t steps, const Rerun* second = nullptr) {
    Snapshot a = TRY(sides_[0]->read(positions_[steps][0], regions_[0]));
    Snapshot b = TRY(sides_[1]->read(positions_[steps][1], regions_[1], second));
    return Both<Snapshot>{std::move(a), std::move(b)};
  }

  [[nodiscard]] Masks differences(const Snapshot& a, const Snapshot& b, const Masks* within) const {
    Masks masks;
    for (size_t index = 0; index < a.size(); ++index)
      masks.push_back(differing(regions_[0][index], a[index], b[index], within ? &(*within)[index] : nullptr));
    return masks;
  }

  // Threads that race fill a buffer in another order each time.
  Result<void> drop_unstable(const Snapshot& first) {
    const auto races = [&](size_t index) {
      return watched_[index][0].role == Output::Role::storage && compare::any(masks_[index]);
    };
    const Rerun plain{*units_[0]};
    for (int run = 0; run < runs_for_stability && repeatable_; ++run) {
      if (std::ranges::none_of(std::views::iota(size_t{0}, masks_.size()), races)) break;
      const Snapshot again = TRY(sides_[0]->read(positions_.back()[0], regions_[0], &plain));
      for (size_t index = 0; index < masks_.size(); ++index) {
        if (!races(index) || again[index] == first[index]) continue;
        masks_[index].clear();
        doubts.emplace_back("writes other values each time that it is replayed, so those were not compared");
      }
    }
    return {};
  }

  Result<std::optional<Divergence>> at_ending() {
    if (!units_[0]->is_render_pass()) return std::nullopt;
    positions_.push_back({units_[0]->last, units_[1]->last});
    const Both<Snapshot> ended = TRY(read_both(path_.size() + 1));
    Masks masks = differences(ended[0], ended[1], nullptr);
    for (size_t index = 0; index < masks.size(); ++index) {
      if (watched_[index][0].undefined || watched_[index][1].undefined) masks[index].clear();
    }
    if (!any(masks)) return std::nullopt;
    return found(Why::ending, path_.size() + 1, ended, masks);
  }

  // For outputs that differed already.
  Result<std::optional<Divergence>> despite(const Masks& inherited, const Both<Snapshot>& before,
                                            const Both<Snapshot>& after) {
    Rerun equalled{*units_[1]};
    bool can_equal = repeatable_;
    for (size_t index = 0; index < inherited.size(); ++index) {
      if (!compare::any(inherited[index])) continue;
      equalled.regions.push_back(regions_[1][index]);
      Bytes& bytes = equalled.contents.emplace_back(before[1][index]);
      std::copy_n(before[0][index].begin(), std::min(bytes.size(), before[0][index].size()), bytes.begin());
      // Another run's addresses would lead nowhere.
      can_equal = can_equal && !(has_addresses_ && regions_[1][index].is_buffer());
    }
    const Masks all = masks_;
    if (can_equal) {
      masks_ = differences(after[0], TRY(sides_[1]->read(positions_.back()[1], regions_[1], &equalled)), &all);
      if (any(masks_)) return bisect(&equalled);
    }
    const Json old = TRY(witness(before, inherited));
    const auto with_old = [&](std::optional<Divergence> one) {
      if (one) one->before = old;
      return one;
    };
    masks_ = all;
    if (!can_equal) {
      for (size_t index = 0; index < all.size(); ++index) {
        for (size_t at = 0; at < all[index].size(); ++at)
          masks_[index][at] = inherited[index][at] != 0 ? 0 : all[index][at];
      }
      if (any(masks_)) return bisect(nullptr).transform(with_old);
      masks_ = all;
    }

    const auto is_touched = [&](const Both<Snapshot>& now) {
      return any(differences(before[0], now[0], &masks_)) || any(differences(before[1], now[1], &masks_));
    };
    if (!is_touched(after)) {
      if (!can_equal)
        doubts.emplace_back("leaves a difference that was there before it, which it may also write itself");
      return std::nullopt;
    }
    const size_t steps = TRY(first_step([&](size_t at) { return read_both(at).transform(is_touched); }));
    const Both<Snapshot> now = TRY(read_both(steps));
    const Masks differs = differences(now[0], now[1], &masks_);
    return found(can_equal ? Why::inherited : Why::work, steps, any(differs) ? now : after,
                 any(differs) ? differs : masks_)
        .transform(with_old);
  }

  // `holds` is false after no steps, and true after all.
  Result<size_t> first_step(const std::function<Result<bool>(size_t steps)>& holds) const {
    size_t low = 0;
    size_t high = path_.size();
    while (high - low > 1) {
      const size_t middle = std::midpoint(low, high);
      (TRY(holds(middle)) ? high : low) = middle;
    }
    return high;
  }

  Result<std::optional<Divergence>> bisect(const Rerun* equalled) {
    const auto differ = [&](const Both<Snapshot>& now) { return any(differences(now[0], now[1], &masks_)); };
    const size_t steps = TRY(first_step([&](size_t at) -> Result<bool> {
      Both<Snapshot> now = TRY(read_both(at));
      // The experiment plays from the unit's start each time. From where all is equal without it, it is not needed.
      if (now[0] == now[1]) equalled = nullptr;
      if (equalled != nullptr) now[1] = TRY(sides_[1]->read(positions_[at][1], regions_[1], equalled));
      return differ(now);
    }));
    const Both<Snapshot> earlier = TRY(read_both(steps - 1, equalled));
    const Both<Snapshot> now = TRY(read_both(steps, equalled));
    const Masks masks = differences(now[0], now[1], &masks_);
    if (!any(masks)) {
      doubts.emplace_back("gives other results each time that it is replayed, so it was not compared");
      return std::nullopt;
    }
    std::optional<Divergence> one = TRY(found(Why::work, steps, now, masks));
    one.value().output_at_end = TRY(witness(after_, masks));
    for (const size_t side : both_sides) one.value().changed[side] = any(differences(earlier[side], now[side], &masks));
    return one;
  }

  static size_t first_of(const Masks& masks) {
    return std::ranges::find_if(masks, [](const Mask& mask) { return compare::any(mask); }) - masks.begin();
  }

  Result<Json> witness(const Both<Snapshot>& now, const Masks& masks) const {
    const size_t index = first_of(masks);
    return witness_of(sides_, {regions_[0][index], regions_[1][index]}, {now[0][index], now[1][index]}, masks[index]);
  }

  Result<std::optional<Divergence>> found(Why kind, size_t steps, const Both<Snapshot>& now, const Masks& masks) const {
    return Divergence{.kind = kind,
                      .units = units_,
                      .members = steps >= 1 && steps <= path_.size() ? path_[steps - 1] : Pairing{absent, absent},
                      .positions = positions_[steps],
                      .cleared = {watched_[first_of(masks)][0].cleared, watched_[first_of(masks)][1].cleared},
                      .regions = {regions_[0][first_of(masks)], regions_[1][first_of(masks)]},
                      .output = TRY(witness(now, masks))};
  }

  Sides sides_;
  Both<const Unit*> units_;
  bool has_addresses_;
  bool repeatable_;
  std::vector<Both<Output>> watched_;
  Both<std::vector<Region>> regions_;
  std::vector<Pairing> path_;
  std::vector<Both<EventId>> positions_;  // after each number of steps
  Both<Snapshot> after_;                  // all steps
  Masks masks_;                           // what differs at the end, and is looked for
};

}  // namespace

Result<Finding> search_units(Sides sides, Both<const Unit*> units, const std::vector<Both<Output>>& outputs,
                             SearchMeans means) {
  Search search(sides, units, means);
  std::optional<Divergence> divergence = TRY(search.run(outputs));
  return Finding{std::move(divergence), std::move(search.doubts)};
}

}  // namespace gpuwhy::compare
