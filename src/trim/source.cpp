#include "trim/source.h"

#include "analysis/objects.h"

namespace gpuwhy::trim {

using namespace vulkan;

Result<ByteView> call_bytes(ByteView payload) {
  if (record::type_of(payload) != record::Type::call) return ByteView{};
  return TRY(record::read<record::EncodedCall>(payload)).bytes;
}

Result<Source> Source::load(const capture::Capture& capture) {
  Source source{capture, TRY(replay::Setup::load(capture))};
  Graph& graph = source.graph();
  source.execution = std::make_unique<Execution>(graph);
  source.frames = TRY(capture.frames()).items;
  for (capture::Object& row : TRY(capture.objects(std::nullopt, std::nullopt, {})).items) {
    const ObjectId id = replay::vulkan_id(row.id);
    source.rows[id] = std::move(row);
  }
  Arena arena;
  TRY(capture.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
    arena.reset();
    if (record::type_of(payload) == record::Type::call) graph.update(TRY(analysis::call_in(payload, arena)));
    return {};
  }));
  if (graph.all<AccelerationStructure>().empty()) return source;
  TRY(capture.each_data(capture::Role::initial, std::nullopt, [&](ByteView payload, ByteView) -> Result<void> {
    if (record::type_of(payload) != record::Type::initial_structure) return {};
    const ObjectId id = TRY(record::read<record::InitialStructure>(payload)).structure;
    if (auto* structure = graph.find<AccelerationStructure>(id)) graph.mark_built(*structure);
    return {};
  }));
  return source;
}

EventId Source::created(ObjectId id) const {
  const auto row = rows.find(id);
  return row != rows.end() ? row->second.created.value_or(EventId{0}) : EventId{0};
}

EventId Source::destroyed(ObjectId id) const {
  const auto row = rows.find(id);
  return row != rows.end() ? row->second.destroyed.value_or(analysis::never) : analysis::never;
}

Result<void> Source::follow(const capture::Step& step) {
  const ByteView bytes = TRY(call_bytes(step.payload));
  const std::optional<Call> kind = peek_call(bytes);
  const bool of_host =
      kind == Call::vkUpdateDescriptorSets || kind == Call::vkResetQueryPool || kind == Call::vkTransitionImageLayout;
  if (!of_host && (!kind || !Execution::follows(*kind))) return {};
  Arena arena;
  // Layouts are those of replay, but descriptors are copied as they were written.
  replay::IdMap ids;
  const CallRef call = TRY(decode(bytes, arena, kind == Call::vkUpdateDescriptorSets ? nullptr : &ids));
  if (of_host) graph().update(call);
  if (!of_host) execution->apply(call);
  const auto forget_results = [&](const auto* reset) {
    if (reset == nullptr) return;
    const ObjectId pool = id_in(reset->queryPool);
    const auto end = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{reset->firstQuery} + reset->queryCount, ~0U));
    auto& results = setup->query_results;
    results.erase(results.lower_bound({pool, reset->firstQuery}), results.lower_bound({pool, end}));
  };
  forget_results(call.as<args::vkResetQueryPool>());
  forget_results(call.as<args::vkCmdResetQueryPool>());
  return {};
}

}  // namespace gpuwhy::trim
