#include "probe/thread_search.h"

namespace gpuwhy::probe {
namespace {

using interpreter::Outcome;
using interpreter::Store;

constexpr uint64_t most_runs = 8192;
constexpr uint64_t most_instructions = 100'000'000;

// Of a thread, or of a store: a texel's coordinates, or an offset and two zeros.
using Coordinates = std::array<int64_t, 3>;

Coordinates coordinates_of(const TexelAddress& at) {
  return {at.x, at.y, int64_t{at.z} + at.subresource.layer};
}

Coordinates coordinates_of(const Site& target) {
  if (!target.texel) return {static_cast<int64_t>(target.offset), 0, 0};
  return {target.texel->pixel->x, target.texel->pixel->y,
          int64_t{target.texel->slice} + target.texel->subresource.layer};
}

// Nothing for a store to another resource.
std::optional<Coordinates> coordinates_of(const Store& store, const Site& target, const WorkHost& host) {
  if (store.out_of_bounds) return std::nullopt;
  if (store.to != Store::To::image) {
    if (target.texel || WorkHost::buffer_named(store.buffer) != target.buffer) return std::nullopt;
    const bool reaches = std::ranges::any_of(
        store.scalars, [&](const Store::Scalar& part) { return target.offset - part.offset < part.size; });
    return Coordinates{static_cast<int64_t>(reaches ? target.offset : store.offset), 0, 0};
  }
  const BoundImage* bound = host.image_at(store.descriptor);
  if (bound == nullptr || bound->resource != target.resource()) return std::nullopt;
  if (bound->is_buffer) return Coordinates{static_cast<int64_t>(bound->offset_of(store.texel.x)), 0, 0};
  const TexelAddress at = bound->address_of(store.texel);
  return at.subresource.mip == target.texel->subresource.mip ? std::optional(coordinates_of(at)) : std::nullopt;
}

class ThreadSearch {
 public:
  ThreadSearch(ShaderRunner& runner, const Grid& grid, const Site& target)
      : runner_(runner), grid_(grid), target_(target) {}

  Result<std::optional<FoundThread>> run() {
    const Coordinates group{grid_.size[0], grid_.size[1], grid_.size[2]};
    std::vector<Coordinates> guesses{coordinates_of(target_)};
    TRY(visit(guesses[0]));
    // In the second, only one thread of each workgroup stores.
    for (const Coordinates& stride : {Coordinates{1, 1, 1}, group}) {
      if (const std::optional<Coordinates> guess = TRY(extrapolate(stride))) {
        TRY(visit(*guess));
        guesses.insert(guesses.begin(), *guess);
      }
    }
    for (Coordinates corner : guesses) {
      for (size_t axis = 0; axis < 3; ++axis) corner[axis] -= corner[axis] % group[axis];
      TRY(visit_all(corner, group));
    }
    const auto count = [&](size_t axis) { return static_cast<int64_t>(grid_.count(axis)); };
    TRY(visit_all({}, {count(0), count(1), count(2)}));
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_over() const { return found_ || seen_.size() >= most_runs || spent_ >= most_instructions; }

  [[nodiscard]] bool has(const Coordinates& thread) const {
    return std::ranges::all_of(std::array<size_t, 3>{0, 1, 2},
                               [&](size_t axis) { return static_cast<uint64_t>(thread[axis]) < grid_.count(axis); });
  }

  // Threads count from the dispatch's first. Gives the place of its first store to the resource.
  Result<std::optional<Coordinates>> visit(const Coordinates& thread) {
    if (const auto known = seen_.find(thread); known != seen_.end()) return known->second;
    if (is_over() || !has(thread)) return std::nullopt;
    Thread id{};
    for (size_t axis = 0; axis < 3; ++axis) id[axis] = grid_.first(axis) + thread[axis];
    Subject subject = TRY(thread_subject(runner_, grid_, id));
    Outcome outcome = TRY(runner_.run_untraced(subject));
    spent_ += outcome.instructions;
    std::optional<Coordinates>& first = seen_[thread];
    for (const Store& store : outcome.stores) {
      if (!first) first = coordinates_of(store, target_, runner_.host());
    }
    if (const std::optional<size_t> store = store_to(target_, outcome, runner_.host()))
      found_ = {id, std::move(subject), std::move(outcome), *store};
    return first;
  }

  Result<void> visit_all(const Coordinates& corner, const Coordinates& size) {
    if (!has(corner)) return {};
    for (int64_t z = 0; z < size[2] && !is_over(); ++z) {
      for (int64_t y = 0; y < size[1] && !is_over(); ++y) {
        for (int64_t x = 0; x < size[0] && !is_over(); ++x) TRY(visit({corner[0] + x, corner[1] + y, corner[2] + z}));
      }
    }
    return {};
  }

  // Takes the place of a store to be linear in the thread's id.
  Result<std::optional<Coordinates>> extrapolate(const Coordinates& stride) {
    struct Move {
      size_t axis;
      size_t along;  // the coordinate that changes most
      Coordinates by;
    };
    const std::optional<Coordinates> start = TRY(visit({}));
    if (!start) return std::nullopt;
    std::vector<Move> moves;
    for (size_t axis = 0; axis < 3; ++axis) {
      Coordinates next{};
      next[axis] = stride[axis];
      const std::optional<Coordinates> there = TRY(visit(next));
      if (!there || there == start) continue;
      Move& move = moves.emplace_back(axis);
      for (size_t index = 0; index < 3; ++index) {
        move.by[index] = (*there)[index] - (*start)[index];
        if (std::abs(move.by[index]) > std::abs(move.by[move.along])) move.along = index;
      }
    }
    std::ranges::sort(moves, std::greater(), [](const Move& move) { return std::abs(move.by[move.along]); });
    Coordinates left = coordinates_of(target_);
    for (size_t index = 0; index < 3; ++index) left[index] -= (*start)[index];
    Coordinates guess{};
    for (const Move& move : moves) {
      const int64_t most = static_cast<int64_t>(grid_.count(move.axis) - 1) / stride[move.axis];
      const int64_t times = std::clamp<int64_t>(left[move.along] / move.by[move.along], 0, most);
      guess[move.axis] = times * stride[move.axis];
      for (size_t index = 0; index < 3; ++index) left[index] -= times * move.by[index];
    }
    return guess;
  }

  ShaderRunner& runner_;
  const Grid& grid_;
  const Site& target_;
  std::map<Coordinates, std::optional<Coordinates>> seen_;
  uint64_t spent_ = 0;
  std::optional<FoundThread> found_;
};

}  // namespace

std::optional<size_t> store_to(const Site& target, const Outcome& outcome, const WorkHost& host) {
  for (size_t index = outcome.stores.size(); index-- > 0;) {
    const Store& store = outcome.stores[index];
    const bool replaced = store.overwritten && !store.atomic && store.scalars.size() <= 1;
    if (!replaced && coordinates_of(store, target, host) == coordinates_of(target)) return index;
  }
  return std::nullopt;
}

Result<std::optional<FoundThread>> find_thread(ShaderRunner& runner, const Site& target) {
  const Grid grid = TRY(Grid::of(runner));
  if (grid.is_empty() || TRY(runner.is_skipped())) return std::nullopt;
  return ThreadSearch(runner, grid, target).run();
}

}  // namespace gpuwhy::probe
