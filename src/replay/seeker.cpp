#include "replay/seeker.h"

#include <chrono>

#include "replay/pass_pieces.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using capture::EventId;

// Play goes in pieces, each sized by how long the last one took. The longest bounds what a driver holds for them.
constexpr uint64_t first_piece = 256;
constexpr uint64_t shortest_piece = 4;
constexpr uint64_t longest_piece = 16384;

EventId event_at(Position position) {
  return EventId{static_cast<int64_t>(position)};
}

}  // namespace

Seeker::Seeker(Replayer& replayer, Survey survey)
    : replayer_(replayer),
      survey_(std::move(survey)),
      checkpoints_(*replayer.setup_, survey_, replayer.transfer().batch()) {
  checkpoints_.set_budget(replayer.policy_.budget_bytes);
}

Result<std::unique_ptr<Seeker>> Seeker::create(Replayer& replayer) {
  TRY(replayer.restart());
  replayer.playing_ = true;
  Setup& setup = *replayer.setup_;
  Survey survey = TRY(Survey::take(replayer.capture(), setup, *replayer.placement_,
                                   replayer.objects_->initial_updates(), replayer.progress_));
  for (const auto& [id, layouts] : setup.first_layouts) {
    Image& image = *TRY(replayer.image(id));
    image.layouts = layouts;
    image.displaced = setup.displaced_at_first.contains(id);
    image.set_discarded(image.whole(), image.displaced);
  }
  replayer.go_on_from(EventId{0}, {.earlier_queries = setup.query_results});
  replayer.playing_ = false;
  return std::unique_ptr<Seeker>(new Seeker(replayer, std::move(survey)));
}

// Ending a pass early still runs its resolves and the clears of its later subpasses. An attachment that only those
// would change has, at `target`, the value that it had before the pass, so play stops there.
Result<Position> Seeker::stop_for(Position target, const Interest& interest) const {
  const SurveyedPass* pass = survey_.pass_cut_at(target);
  if (pass == nullptr) return target;
  const PassLayout& layout = pass->begun.pass()->layout;
  const size_t current = std::ranges::upper_bound(pass->later_subpasses, target) - pass->later_subpasses.begin();

  bool attached = false;
  bool written = false;
  bool resolved_later = false;
  for (uint32_t index = 0; index < layout.attachments.size(); ++index) {
    const AttachedImage one = pass->begun.attached(index);
    if (one.image == nullptr || one.image->id != interest.image ||
        !std::ranges::contains(one.image->subresources(one.range), interest.subresource)) {
      continue;
    }
    attached = true;
    for (size_t number = 0; const Subpass& subpass : layout.subpasses) {
      const bool resolves = std::ranges::contains(subpass.resolves, index);
      written |= (uses_attachment(subpass, index) && number <= current) || (resolves && number < current);
      resolved_later |= resolves && number >= current;
      ++number;
    }
  }
  if (written && resolved_later) {
    return fail(
        "image {} is also a resolve target of this pass, which ending the pass early would overwrite; choose an event "
        "before or after the pass",
        std::to_underlying(interest.image));
  }
  return attached && !written ? pass->first - 1 : target;
}

Result<void> Seeker::seek(Position target, const std::optional<Interest>& interest) {
  if (interest) target = TRY(stop_for(target, *interest));
  TRY(go_near(target));
  TRY(play_to(target));
  return replayer_.transfer().flush();
}

void Seeker::spoil(Position first, Position last) {
  spoiled_ =
      spoiled_ ? std::pair(std::min(first, spoiled_->first), std::max(last, spoiled_->second)) : std::pair(first, last);
}

Result<void> Seeker::go_near(Position target) {
  const Position here = position();
  // No checkpoint holds what the capture never writes, and verifying may have filled that with another pattern.
  const bool exact = replayer_.pattern_ == 0;
  const bool can_go_on = exact && !spoiled_ && (here == target || (here < target && survey_.next_pause(here) == here));
  const Checkpoint* nearest = checkpoints_.last_up_to(target);
  if (!exact || (!can_go_on && nearest == nullptr)) {
    TRY(replayer_.restart());
    spoiled_.reset();
    unsaved_seconds_ = 0;
  }
  if (nearest != nullptr && (!can_go_on || nearest->position > position())) return restore(*nearest);
  return position() == 0 ? save() : Result<void>{};
}

Result<void> Seeker::restore(const Checkpoint& checkpoint) {
  const Position from = position();
  replayer_.playing_ = true;
  const auto [first, last] = std::exchange(spoiled_, std::nullopt).value_or(std::pair(from, from));
  checkpoints_.restore(checkpoint, std::min({from, first, checkpoint.position}),
                       std::max({from, last, checkpoint.position}));
  replayer_.go_on_from(event_at(checkpoint.position), checkpoint.paused);

  // Descriptors cannot be copied back, but their updates can be made again.
  const auto& updates = survey_.descriptor_updates;
  const auto after = [&](Position at) {
    return std::ranges::upper_bound(updates, at, {}, [](const auto& update) { return update.first; });
  };
  const auto end = after(checkpoint.position);
  for (auto update = after(from) <= end ? after(from) : updates.begin(); update != end; ++update) {
    TRY(replayer_.objects_->update_sets(update->second));
  }
  unsaved_seconds_ = 0;
  replayer_.playing_ = false;
  return {};
}

Result<void> Seeker::save() {
  replayer_.playing_ = true;
  TRY(checkpoints_.save(position(), replayer_.player_->paused(survey_.copied_pools),
                        std::exchange(unsaved_seconds_, 0)));
  replayer_.playing_ = false;
  return {};
}

Result<void> Seeker::play_to(Position target) {
  const std::optional<uint64_t> fixed = replayer_.policy_.every_events;
  const bool saves = checkpoints_.has_room_for_one();
  for (uint64_t piece = fixed.value_or(saves ? first_piece : longest_piece); position() < target;) {
    const Position stop = std::min(survey_.next_pause(position() + piece), target);
    const SurveyedPass* cut = survey_.pass_cut_at(stop);
    const auto start = std::chrono::steady_clock::now();
    TRY(replayer_.play_to(event_at(stop), cut != nullptr ? std::optional(event_at(cut->first)) : std::nullopt));
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    unsaved_seconds_ += seconds;
    if (!saves || survey_.next_pause(stop) != stop) continue;

    const double spacing = fixed ? 0 : checkpoints_.spacing_seconds(stop);
    if (unsaved_seconds_ >= spacing) TRY(save());
    if (fixed) continue;
    const double scale = std::clamp(1.2 * spacing / seconds, 0.25, 4.0);
    piece = std::clamp(static_cast<uint64_t>(static_cast<double>(piece) * scale), shortest_piece, longest_piece);
  }
  return {};
}

}  // namespace gpuwhy::replay
