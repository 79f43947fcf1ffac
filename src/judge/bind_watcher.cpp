#include "judge/bind_watcher.h"

#include "analysis/objects.h"
#include "analysis/settings.h"
#include "base/hash.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;
using analysis::Program;
using Kind = Lapse::Kind;

constexpr int64_t shortest_run = 20;
constexpr uint64_t most_vertices_of_a_small_draw = 3000;
constexpr int64_t fewest_needless_switches = 16;

size_t point_index(VkPipelineBindPoint point) {
  return point == VK_PIPELINE_BIND_POINT_GRAPHICS ? 0 : point == VK_PIPELINE_BIND_POINT_COMPUTE ? 1 : 2;
}

}  // namespace

void BindWatcher::forget(EventId event) {
  end_run();
  since_ = event;
  pipelines_ = {};
  vertices_.clear();
  indices_ = shaders_ = vertex_input_ = 0;
  settings_ = {};
}

const BindWatcher::Settings& BindWatcher::dynamic_in(ObjectId pipeline) {
  const auto [entry, added] = dynamic_.try_emplace(pipeline);
  if (!added) return entry->second;
  const std::vector<analysis::StaticSetting>& all = survey_.catalog.programs.pipeline(pipeline).settings;
  for (size_t index = 0; index < all.size(); ++index) entry->second.set(index, all[index].dynamic);
  return entry->second;
}

bool BindWatcher::bind_pipeline(const args::vkCmdBindPipeline& bind, EventId event) {
  const ObjectId id = id_in(bind.pipeline);
  const bool graphics = bind.pipelineBindPoint == VK_PIPELINE_BIND_POINT_GRAPHICS;
  BoundPipeline& bound = pipelines_[point_index(bind.pipelineBindPoint)];
  const bool restores = graphics && std::exchange(overridden_, false);
  if (bound.id == id && !restores) return true;
  if (!bound.used && bound.id != id) lapses_.add(Kind::unused_pipeline, Call::vkCmdBindPipeline, bound.event, bound.id);
  bound = {id, event, false};
  shaders_ = 0;
  if (!graphics) return false;
  const Settings& dynamic = dynamic_in(id);
  for (size_t index = 0; index < most_settings; ++index) {
    if (!dynamic[index]) settings_[index] = 0;
  }
  const Program& program = survey_.catalog.programs.pipeline(id);
  if (program.vertex_input) vertex_input_ = 0;
  if (!program.dynamic_strides) std::erase_if(vertices_, [](const auto& one) { return one.second.stride.has_value(); });
  return false;
}

bool BindWatcher::same_sets(const auto& bind, size_t point) {
  const std::vector<analysis::BoundSet>& bound = state_.bindings().points[point].sets;
  const analysis::PipelineLayout* layout = &survey_.catalog.layouts.find(id_in(bind.layout));
  std::span<const uint32_t> offsets = items(bind.pDynamicOffsets, bind.dynamicOffsetCount);
  for (uint64_t number = bind.firstSet; VkDescriptorSet set : items(bind.pDescriptorSets, bind.descriptorSetCount)) {
    if (number >= bound.size()) return false;
    const analysis::BoundSet& old = bound[number++];
    const size_t taken = std::min(old.dynamic_offsets.size(), offsets.size());
    if (old.id != id_in(set) || old.layout != layout || old.disturbed || old.event < since_ ||
        !std::ranges::equal(old.dynamic_offsets, offsets.first(taken))) {
      return false;
    }
    offsets = offsets.subspan(taken);
  }
  return bind.descriptorSetCount > 0 && offsets.empty();
}

bool BindWatcher::bind_vertices(const auto& bind, const VkDeviceSize* sizes, const VkDeviceSize* strides) {
  bool same = bind.bindingCount > 0;
  for (uint32_t index = 0; index < bind.bindingCount; ++index) {
    const VertexBinding now{
        {handle_value(bind.pBuffers[index]), bind.pOffsets[index], sizes != nullptr ? sizes[index] : VK_WHOLE_SIZE},
        strides != nullptr ? std::optional(strides[index]) : std::nullopt};
    const auto [old, added] = vertices_.try_emplace(bind.firstBinding + index, now);
    same &= !added && std::exchange(old->second, now) == now;
  }
  if (!same && strides != nullptr) vertex_input_ = 0;
  return same;
}

bool BindWatcher::set_state(Call call, uint64_t hash) {
  bool same = true;
  for (const size_t index : analysis::settings_set_by(call)) {
    same &= std::exchange(settings_.at(index), hash) == hash;
    overridden_ |= pipelines_[0].id != ObjectId::none && !dynamic_in(pipelines_[0].id)[index];
  }
  return same;
}

bool BindWatcher::repeats(CallRef call, ByteView payload, EventId event) {
  using namespace args;
  const auto same_as = [&](uint64_t& last) {
    const uint64_t hash = hash64(payload);
    return std::exchange(last, hash) == hash;
  };
  Kind kind = Kind::same_bind;
  bool same = false;
  bool ends_run = true;
  switch (call.call()) {
    case Call::vkCmdBindPipeline: same = bind_pipeline(call.get<vkCmdBindPipeline>(), event); break;
    case Call::vkCmdBindShadersEXT:
      same = same_as(shaders_);
      pipelines_ = {};
      break;
    case Call::vkCmdBindDescriptorSets: {
      const auto& bind = call.get<vkCmdBindDescriptorSets>();
      same = same_sets(bind, point_index(bind.pipelineBindPoint));
      ends_run = false;
      break;
    }
    case Call::vkCmdBindDescriptorSets2: {
      const auto& bind = *call.get<vkCmdBindDescriptorSets2>().pBindDescriptorSetsInfo;
      const bool graphics = (bind.stageFlags & VK_SHADER_STAGE_ALL_GRAPHICS) != 0;
      const bool compute = (bind.stageFlags & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
      same = (graphics || compute) && (!graphics || same_sets(bind, 0)) && (!compute || same_sets(bind, 1));
      ends_run = false;
      break;
    }
    case Call::vkCmdPushDescriptorSet:
    case Call::vkCmdPushDescriptorSet2: return false;
    case Call::vkCmdBindVertexBuffers:
      same = bind_vertices(call.get<vkCmdBindVertexBuffers>(), nullptr, nullptr);
      break;
    case Call::vkCmdBindVertexBuffers2: {
      const auto& bind = call.get<vkCmdBindVertexBuffers2>();
      same = bind_vertices(bind, bind.pSizes, bind.pStrides);
      break;
    }
    case Call::vkCmdBindIndexBuffer:
    case Call::vkCmdBindIndexBuffer2: same = same_as(indices_); break;
    case Call::vkCmdSetVertexInputEXT:
      kind = Kind::same_state;
      same = same_as(vertex_input_);
      if (!same) std::erase_if(vertices_, [](const auto& one) { return one.second.stride.has_value(); });
      break;
    default:
      kind = Kind::same_state;
      same = !analysis::settings_set_by(call.call()).empty() && set_state(call.call(), hash64(payload));
  }
  if (!same) {
    if (ends_run) end_run();
    return false;
  }
  ObjectId first{};
  analysis::each_handle(call, [&](std::string_view, VkObjectType type, ObjectId id) {
    if (first == ObjectId::none && type != VK_OBJECT_TYPE_PIPELINE_LAYOUT) first = id;
  });
  lapses_.add(kind, call.call(), event, first);
  return true;
}

void BindWatcher::draw(CallRef call, const Program& program, uint64_t images, bool blends, EventId event) {
  pipelines_[0].used = true;
  if (blends) {
    // Nothing may be moved across it.
    switches_.last = nullptr;
    if (!switches_.programs.empty()) switches_.programs = {};
  } else if (std::exchange(switches_.last, &program) != &program && !switches_.programs.insert(&program).second) {
    if (switches_.needless++ == 0) {
      switches_.first = event;
      switches_.pipeline = program.pipeline;
    }
    switches_.most_programs = std::max(switches_.most_programs, switches_.programs.size());
  }

  std::array<uint64_t, 5> key{};
  if (const auto* plain = call.as<args::vkCmdDraw>()) {
    key = {plain->vertexCount, plain->instanceCount, plain->firstVertex, 0, images};
  } else if (const auto* indexed = call.as<args::vkCmdDrawIndexed>()) {
    key = {indexed->indexCount, indexed->instanceCount, indexed->firstIndex,
           static_cast<uint32_t>(indexed->vertexOffset), images};
  } else if (const auto* multi = call.as<args::vkCmdDrawMultiEXT>();
             multi != nullptr && multi->drawCount == 1 && multi->pVertexInfo != nullptr) {
    key = {multi->pVertexInfo->vertexCount, multi->instanceCount, multi->pVertexInfo->firstVertex, 0, images};
  } else if (const auto* both = call.as<args::vkCmdDrawMultiIndexedEXT>();
             both != nullptr && both->drawCount == 1 && both->pIndexInfo != nullptr) {
    const int32_t offset = both->pVertexOffset != nullptr ? *both->pVertexOffset : both->pIndexInfo->vertexOffset;
    key = {both->pIndexInfo->indexCount, both->instanceCount, both->pIndexInfo->firstIndex,
           static_cast<uint32_t>(offset), images};
  }
  const bool small = key[0] > 0 && key[0] <= most_vertices_of_a_small_draw && key[1] == 1;
  if (!small || key != run_.key || call.call() != run_.call) end_run();
  if (small && run_.draws++ == 0) run_ = {key, call.call(), program.pipeline, event, 1};
}

void BindWatcher::dispatch(Call call) {
  pipelines_[traces_rays(call) ? 2 : 1].used = true;
}

void BindWatcher::end_run() {
  if (run_.draws >= shortest_run)
    lapses_.add(Kind::same_draws, run_.call, run_.first, run_.pipeline, run_.key[0], run_.draws);
  run_.draws = 0;
}

void BindWatcher::end_pass() {
  end_run();
  if (switches_.needless >= fewest_needless_switches) {
    lapses_.add(Kind::pipeline_switches, Call::vkCmdBindPipeline, switches_.first, switches_.pipeline,
                switches_.most_programs, switches_.needless);
  }
  switches_ = {};
}

}  // namespace gpuwhy::judge
