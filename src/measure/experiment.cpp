#include "measure/experiment.h"

namespace gpuwhy::measure {

Result<void> Experiment::enter(EventId event) {
  const replay::SurveyedPass* pass = TRY(replayer_.survey())->pass_cut_at(std::to_underlying(event));
  if (pass == nullptr)
    return fail("event {} is in no render pass; choose one from `gpuwhy passes FILE`", std::to_underlying(event));
  const capture::EventFilter feedback{.first = static_cast<EventId>(pass->first),
                                      .last = static_cast<EventId>(pass->last),
                                      .name = "vkCmdBeginTransformFeedbackEXT"};
  if (TRY(replayer_.capture().events(feedback, {.limit = 1})).total > 0)
    return fail("the pass uses transform feedback, during which its draws cannot be changed; choose another pass");
  variants_.trim();
  plan_ = TRY(probe::Prober::of(replayer_).plan_of(*pass));
  return {};
}

const probe::PlannedDraw* Experiment::draw_at(EventId event) const {
  const auto found = std::ranges::lower_bound(plan_->draws, event, {}, &probe::PlannedDraw::event);
  return found != plan_->draws.end() && found->event == event ? &*found : nullptr;
}

Result<void> Experiment::bind(const probe::PlannedDraw& draw, const probe::Changes& changes, bool one_pixel) {
  const probe::Variant& variant = *TRY(variants_.find(*draw.setup, changes, address_));
  const VkRect2D corner{draw.setup->pass.area.offset, {1, 1}};
  variants_.bind(variant, *draw.setup, one_pixel ? std::optional(corner) : std::nullopt);
  replayer_.report_progress("");
  return {};
}

replay::Replayer::CommandHook Experiment::changing(const probe::Changes& changes, bool one_pixel) {
  // A draw needs no new binding if the one just before it had the same state.
  auto previous = std::make_shared<const probe::PlannedDraw*>();
  return [=, this](const capture::Step& step, const replay::Redraw::Draw& record) -> Result<void> {
    const probe::PlannedDraw* draw = draw_at(step.id);
    if (draw == nullptr) return record();
    const probe::PlannedDraw* last = std::exchange(*previous, draw);
    if (last == nullptr || last + 1 != draw || last->run != draw->run) TRY(bind(*draw, changes, one_pixel));
    return record();
  };
}

replay::Replayer::CommandHook Experiment::without_draws() {
  return [this](const capture::Step& step, const replay::Redraw::Draw& record) {
    return draw_at(step.id) != nullptr ? Result<void>{} : record();
  };
}

}  // namespace gpuwhy::measure
