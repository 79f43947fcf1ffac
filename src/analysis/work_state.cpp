#include "analysis/work_state.h"

namespace gpuwhy::analysis {

using namespace vulkan;

Result<ObjectId> follow_commands(const capture::Capture& capture, EventId event, BoundState& state) {
  const std::optional<capture::StateMark> mark = TRY(capture.state_mark_before(event));
  if (!mark) return fail("the capture holds no state for event {}; capture again", std::to_underlying(event));
  Arena arena;
  const auto apply = [&](EventId id, ByteView payload) -> Result<void> {
    arena.reset();
    if (!payload.empty()) state.apply(TRY(call_in(payload, arena)), id);
    return {};
  };
  for (const EventId setter : mark->setters) TRY(apply(setter, TRY(capture.payload(setter))));
  TRY(capture.each_step(EventId{std::to_underlying(mark->after) + 1}, EventId{std::to_underlying(event) - 1},
                        [&](const capture::Step& step) { return apply(step.id, step.payload); }));
  return vulkan_id(mark->command_buffer);
}

Result<void> fill_sets(Catalog& catalog, const BindPoint& point, EventId event) {
  const capture::Capture& capture = catalog.objects.capture();
  std::map<capture::Change, Bytes> changes;
  std::vector<ObjectId> pending;
  std::unordered_set<ObjectId> needed;
  const auto need = [&](ObjectId set) {
    if (set != ObjectId::none && needed.insert(set).second) pending.push_back(set);
  };
  std::unordered_map<ObjectId, std::vector<ObjectId>> sources;  // of the sets that are not needed so far
  for (const BoundSet& set : point.sets) need(set.id);

  Arena arena;
  while (!pending.empty()) {
    const ObjectId set = pending.back();
    pending.pop_back();
    for (const capture::Change& change : TRY(capture.changes_before(event, stored_id(set)))) {
      const auto [entry, added] = changes.try_emplace(change);
      if (!added) continue;
      entry->second = TRY(capture.payload(change));
      arena.reset();
      const auto* update = TRY(call_in(entry->second, arena)).as<args::vkUpdateDescriptorSets>();
      if (update == nullptr) continue;
      for (const auto& copy : items(update->pDescriptorCopies, update->descriptorCopyCount))
        sources[id_in(copy.dstSet)].push_back(id_in(copy.srcSet));
    }
    if (const auto copied = sources.extract(set)) std::ranges::for_each(copied.mapped(), need);
  }
  // The graph ignores updates of the sets that it lacks.
  for (const ObjectId set : needed) catalog.objects.load(set);
  for (const auto& [change, payload] : changes) {
    arena.reset();
    catalog.objects.graph().update(TRY(call_in(payload, arena)));
  }
  return {};
}

Result<std::unique_ptr<WorkState>> WorkState::at(const capture::Capture& capture, EventId event) {
  auto work = std::make_unique<WorkState>(capture);
  work->event = event;
  TRY(follow_commands(capture, event, work->state));
  work->call = TRY(call_in(TRY(capture.payload(event)), work->arena));
  work->point = &work->state.point_of(work->call->call());
  work->program = work->state.program_at(*work->point);
  TRY(fill_sets(work->catalog, *work->point, event));
  TRY(work->catalog.objects.check());
  if (work->program == nullptr) {
    return fail("event {} has no pipeline or shader bound; check the program with the validation layer",
                std::to_underlying(event));
  }
  return work;
}

}  // namespace gpuwhy::analysis
