// Detours from a replay, which leave seeking as it was.

#include "replay/pass_pieces.h"
#include "replay/seeker.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using capture::EventId;

// Renderings come only as the pieces of one that is suspended.
bool prepares_draws(Call call) {
  return sets_state(call) || begins_subpass(call) || call == Call::vkCmdBeginRendering ||
         call == Call::vkCmdEndRendering || call == Call::vkCmdBeginConditionalRenderingEXT ||
         call == Call::vkCmdEndConditionalRenderingEXT;
}

}  // namespace

Result<const Survey*> Replayer::survey() {
  if (seeker_ == nullptr) seeker_ = TRY(Seeker::create(*this));
  return &seeker_->survey();
}

Result<void> Replayer::redraw(const Redraw& redraw) {
  const auto here = static_cast<Position>(played_);
  const SurveyedPass* pass = TRY(survey())->pass_cut_at(here);
  if (pass == nullptr) {
    return fail("event {} is not inside a pass; check the program with the validation layer",
                std::to_underlying(redraw.last));
  }
  if (redraw.has_side_effects || !can_split(pass->begun.pass()->layout))
    seeker_->spoil(here, std::to_underlying(redraw.last));

  Player player(*setup_, *objects_, *rays_, transfer_->batch(), player_->paused({}));
  playing_ = true;
  TRY(player.resume_within(redraw.area));
  const Result<void> done = capture_.each_step(
      EventId{std::to_underlying(played_) + 1}, redraw.last, [&](const capture::Step& step) -> Result<void> {
        if (!step.batch || step.payload.empty()) return {};
        const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
        const std::optional<Call> call = peek_call(bytes);
        const auto play = [&] { return player.command(bytes, false); };
        if (call && is_draw(*call)) return redraw.at_draw(step.id, play);
        return call && prepares_draws(*call) ? play() : Result<void>{};
      });
  player.pause();
  if (!done) TRY(transfer_->flush());
  playing_ = false;
  progress_("");
  return done;
}

Result<void> Replayer::try_out(EventId event, const std::function<Result<void>()>& prepare) {
  return try_out(EventId{std::to_underlying(event) - 1}, event, event, prepare);
}

Result<void> Replayer::try_out(EventId from, EventId stop, EventId last, const std::function<Result<void>()>& prepare) {
  TRY(seek(from));
  seeker_->spoil(std::to_underlying(from), std::to_underlying(last));
  TRY(prepare());
  transfer_->batch().barrier();
  return play_to(stop);
}

Result<void> Replayer::detour(EventId first, EventId last, const CommandHook& hook) {
  TRY(seek(EventId{std::to_underlying(first) - 1}));
  seeker_->spoil(std::to_underlying(first) - 1, std::to_underlying(last));
  const CommandHook usual = std::exchange(command_hook_, hook);
  Result<void> played = play_to(last);
  command_hook_ = usual;
  return played;
}

}  // namespace gpuwhy::replay
