#include "compare/partners.h"

#include "compare/causes.h"
#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

// How far from where it is expected a draw's partner is looked for.
constexpr size_t partner_reach = 4;
constexpr size_t most_draws_at_a_pixel = 1024;

// Two are partners if each is the other's closest in state.
class StateMatcher {
 public:
  StateMatcher(Sides sides, Both<const Unit*> units) : sides_(sides), units_(units) {}

  Pairing run(Pairing given, Both<bool> changed) {
    if (!is_pair(given) || count(0) == count(1)) return given;
    given_ = given;
    const size_t longer = count(0) > count(1) ? 0 : 1;
    for (const size_t side : {longer, 1 - longer}) {
      if (!changed[side]) continue;
      Pairing pair = given;
      pair[1 - side] = closest(1 - side, pair);
      if (distance(pair) == 0 && pair != given) continue;
      Pairing back = pair;
      back[side] = closest(side, pair);
      if (side == longer && distance(back) < distance(pair)) pair[1 - side] = absent;
      return pair;
    }
    return given;
  }

 private:
  [[nodiscard]] size_t count(size_t side) const { return units_[side]->members.size(); }

  // The member of that side that is most like the pair's other one.
  size_t closest(size_t side, Pairing pair) {
    size_t best = pair[side];
    uint64_t least = distance(pair);
    const size_t from_start = best;
    const size_t from_end = pair[1 - side] + count(side) - count(1 - side);
    for (const size_t middle : {from_start, from_end}) {
      for (size_t step = 0; step <= 2 * partner_reach && least > 0; ++step) {
        pair[side] = middle + step - partner_reach;
        if (pair[side] >= count(side) || distance(pair) >= least) continue;
        least = distance(pair);
        best = pair[side];
      }
    }
    return best;
  }

  uint64_t distance(Pairing pair) {
    const bool alike = units_[0]->member_keys[pair[0]][1] == units_[1]->member_keys[pair[1]][1];
    if (!alike && pair != given_) return UINT64_MAX;
    Differences found({.has_addresses = true});
    found.add_state(state(0, pair[0]), state(1, pair[1]));
    return found.total + (alike ? 0 : 1);
  }

  const Json& state(size_t side, size_t place) {
    const auto [entry, added] = states_[side].try_emplace(place);
    if (added) {
      const EventId event = sides_[side]->own_event(units_[side]->members[place]);
      entry->second = state_of(*sides_[side], event).value_or(Json());
    }
    return entry->second;
  }

  Sides sides_;
  Both<const Unit*> units_;
  Pairing given_{};
  Both<std::map<size_t, Json>> states_;
};

// What one draw puts on one pixel.
struct Touch {
  size_t member = 0;
  uint64_t kind = 0;
  Json places = Json::array();  // of each fragment, its primitive and depth
  Json outputs = Json::array();
  bool wrote = false;
  size_t twin = absent;  // the other side's touch that is the same draw
};

std::optional<std::vector<Touch>> touches_at(Side& side, const Unit& unit, const Json& pixel) {
  std::map<EventId, size_t> members;
  for (size_t place = 0; const EventId event : unit.members) members[side.own_event(event)] = place++;
  if (members.empty()) return std::nullopt;
  const Result<Json> history = side.ask("history", {{"at", pixel_text(pixel)}, {"event", members.rbegin()->first}});
  if (!history || member(*history, "total") != member(*history, "fragments").size()) return std::nullopt;
  std::vector<Touch> touches;
  for (const Json& row : webgpu::items((*history)["fragments"])) {
    const auto found = members.find(row["event"].get<EventId>());
    if (found == members.end()) continue;
    if (touches.empty() || touches.back().member != found->second)
      touches.push_back({found->second, unit.member_keys[found->second][2]});
    touches.back().places.push_back({member(row, "primitive"), member(row, "instance"), member(row, "depth")});
    touches.back().outputs.push_back({member(row, "output"), member(row, "outputs")});
    touches.back().wrote |= member(row, "wrote") == true;
  }
  if (touches.size() > most_draws_at_a_pixel) return std::nullopt;
  return touches;
}

// Tells draws apart by what they put on a pixel that differs.
class FragmentMatcher {
 public:
  explicit FragmentMatcher(Both<std::vector<Touch>> touches) : touches_(std::move(touches)) {}

  std::optional<Partners> run() {
    match([](const Touch& a, const Touch& b) { return a.places == b.places && a.outputs == b.outputs; });
    match([](const Touch& a, const Touch& b) { return a.places == b.places; });
    match([](const Touch& a, const Touch& b) { return a.outputs == b.outputs; });
    const auto& [a, b] = touches_;
    for (const Touch& own : a) {
      if (own.twin == absent || (!own.wrote && !b[own.twin].wrote)) continue;
      const Touch& other = b[own.twin];
      if (own.places != other.places || own.outputs != other.outputs) return Partners{{own.member, other.member}};
    }
    for (const size_t side : both_sides) {
      for (const Touch& own : touches_[side]) {
        if (own.twin != absent || !own.wrote) continue;
        Pairing lone{absent, absent};
        lone[side] = own.member;
        return Partners{lone};
      }
    }
    return swapped();
  }

 private:
  void match(const std::function<bool(const Touch&, const Touch&)>& fits) {
    auto& [a, b] = touches_;
    for (size_t own = 0; own < a.size(); ++own) {
      for (size_t other = 0; other < b.size() && a[own].twin == absent; ++other) {
        if (b[other].twin != absent || a[own].kind != b[other].kind || !fits(a[own], b[other])) continue;
        a[own].twin = other;
        b[other].twin = own;
      }
    }
  }

  // Of the last draws that wrote, as earlier ones may be covered.
  [[nodiscard]] std::optional<Partners> swapped() const {
    const auto& [a, b] = touches_;
    const auto counts = [&](const Touch& own) { return own.twin != absent && (own.wrote || b[own.twin].wrote); };
    for (size_t later = a.size(); later-- > 0;) {
      for (size_t earlier = later; counts(a[later]) && earlier-- > 0;) {
        if (!counts(a[earlier]) || a[earlier].twin < a[later].twin) continue;
        return Partners{{a[later].member, b[a[later].twin].member}, {a[earlier].member, b[a[earlier].twin].member}};
      }
    }
    return std::nullopt;
  }

  Both<std::vector<Touch>> touches_;
};

std::optional<Partners> partners_by_fragments(Sides sides, const Divergence& divergence) {
  const Json& pixel = member(divergence.output_at_end, "pixel");
  if (pixel.is_null() || !divergence.units[0]->is_render_pass()) return std::nullopt;
  Both<std::vector<Touch>> touches;
  for (const size_t side : both_sides) {
    std::optional<std::vector<Touch>> found = touches_at(*sides[side], *divergence.units[side], pixel);
    if (!found) return std::nullopt;
    touches[side] = *std::move(found);
  }
  return FragmentMatcher(std::move(touches)).run();
}

// For work that may have no partner, or one that misses the pixel.
Pairing step_with(Both<const Unit*> units, size_t side, size_t place) {
  const std::vector<Pairing> path = align_with_moves(units[0]->member_keys, units[1]->member_keys);
  return *std::ranges::find(path, place, [&](const Pairing& step) { return step[side]; });
}

}  // namespace

Partners find_partners(Sides sides, const Divergence& divergence) {
  Pairing given = divergence.members;
  Both<bool> changed = divergence.changed;
  bool by_fragments = false;
  // Two that both changed the texels stand at the same place, and need no more looking.
  const bool is_plain = is_pair(given) && changed[0] == changed[1];
  if (std::optional<Partners> found = is_plain ? std::nullopt : partners_by_fragments(sides, divergence)) {
    found->by_fragments = found->members != given;
    if (is_pair(found->members)) return *found;
    const size_t side = found->members[0] != absent ? 0 : 1;
    by_fragments = found->members[side] != given[side];
    if (by_fragments) given = found->members;
    changed = {side == 0, side == 1};
  }
  if (!is_pair(given))
    given = given[0] != absent ? step_with(divergence.units, 0, given[0]) : step_with(divergence.units, 1, given[1]);
  const Pairing members = StateMatcher(sides, divergence.units).run(given, changed);
  return {.members = members, .sure = members == divergence.members, .by_fragments = by_fragments};
}

}  // namespace gpuwhy::compare
