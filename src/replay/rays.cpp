#include "replay/rays.h"

#include "vulkan/codec/chain.h"

namespace gpuwhy::replay {

using namespace vulkan;

Result<void> Rays::restore(ByteView payload, ByteView bulk) {
  const auto piece = TRY(record::read<record::InitialStructure>(payload));
  const auto* structure = setup_.graph.find<AccelerationStructure>(piece.structure);
  // The serialised form adds only a header and an address for each instance.
  if (structure == nullptr || structure->handle == 0 ||
      piece.whole_size > 2 * structure->size + Transfer::piece_bytes || piece.offset > piece.whole_size ||
      bulk.size() > piece.whole_size - piece.offset) {
    return record::damaged(piece.type);
  }
  if (piece.offset == 0 && !structures_.can_write(bulk)) {
    return fail("{} cannot read the capture's acceleration structures; use the driver that made it, {}", device_.name(),
                setup_.header.driver);
  }
  return structures_.write(*structure, piece.offset, piece.whole_size, bulk);
}

Result<void> Rays::prepare(CallRef live, CallRef with_ids, Arena& arena) {
  const auto if_available = [&](auto prepare_it) {
    return live.available_in(*batch_.gpu().vk) ? prepare_it() : Result<void>{};
  };
  switch (live.call()) {
    case Call::vkCmdBuildAccelerationStructuresKHR:
      return if_available([&] { return prepare_build(live.get<BuildCall>(), with_ids.get<BuildCall>(), arena); });
    case Call::vkCmdTraceRaysKHR:
      return if_available([&] { return prepare_trace(live.get<args::vkCmdTraceRaysKHR>()); });
    case Call::vkCmdTraceRaysIndirectKHR:
      return if_available([&] { return prepare_trace(live.get<args::vkCmdTraceRaysIndirectKHR>()); });
    default: follow_binding(live); return {};
  }
}

Result<void> Rays::prepare_build(BuildCall& live, const BuildCall& with_ids, Arena& arena) const {
  const std::optional<BuildCall> build = unflattened(live, arena);
  if (!build) return record::damaged(record::Type::call);
  live = *build;
  const Gpu& gpu = batch_.gpu();
  for (uint32_t index = 0; index < live.infoCount; ++index) {
    const auto& info = with_ids.pInfos[index];
    const auto* structure = setup_.graph.find<AccelerationStructure>(info.dstAccelerationStructure);
    if (structure == nullptr || structure->handle == 0) return record::damaged(record::Type::call);
    if (info.mode == VK_BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR &&
        build_sizes(*gpu.vk, gpu.device, live, index).accelerationStructureSize > structure->size) {
      return fail(
          "{} needs more room for acceleration structure {} than the program gave it; use the captured driver, {}",
          device_.name(), std::to_underlying(structure->id), setup_.header.driver);
    }
  }
  return {};
}

template <class Trace>
Result<void> Rays::prepare_trace(Trace& live) {
  if (bound_.rays == VK_NULL_HANDLE || !TRY(tables_.differ(bound_.rays))) return {};
  const DeviceFunctions& vk = *batch_.gpu().vk;
  // A condition skips dispatches, but not traces.
  if (bound_.condition) vk.vkCmdEndConditionalRenderingEXT(batch_.commands());
  TRY(tables_.translate(bound_.rays,
                        {writable(live.pRaygenShaderBindingTable), writable(live.pMissShaderBindingTable),
                         writable(live.pHitShaderBindingTable), writable(live.pCallableShaderBindingTable)}));
  if (bound_.condition) vk.vkCmdBeginConditionalRenderingEXT(batch_.commands(), &*bound_.condition);

  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  if (bound_.compute != VK_NULL_HANDLE) {
    vk.vkCmdBindPipeline(batch_.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, bound_.compute);
  } else if (bound_.compute_shader != VK_NULL_HANDLE) {
    vk.vkCmdBindShadersEXT(batch_.commands(), 1, &stage, &bound_.compute_shader);
  }
  return {};
}

void Rays::follow_binding(CallRef live) {
  if (const auto* bind = live.as<args::vkCmdBindPipeline>()) {
    if (bind->pipelineBindPoint == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR) bound_.rays = bind->pipeline;
    if (bind->pipelineBindPoint == VK_PIPELINE_BIND_POINT_COMPUTE) bound_.compute = bind->pipeline;
  } else if (const auto* shaders = live.as<args::vkCmdBindShadersEXT>()) {
    for (uint32_t index = 0; index < shaders->stageCount; ++index) {
      if (shaders->pStages[index] != VK_SHADER_STAGE_COMPUTE_BIT) continue;
      bound_.compute = VK_NULL_HANDLE;
      bound_.compute_shader = shaders->pShaders != nullptr ? shaders->pShaders[index] : VK_NULL_HANDLE;
    }
  } else if (const auto* begin = live.as<args::vkCmdBeginConditionalRenderingEXT>()) {
    bound_.condition = *begin->pConditionalRenderingBegin;
    bound_.condition->pNext = nullptr;
  } else if (live.call() == Call::vkCmdEndConditionalRenderingEXT) {
    bound_.condition.reset();
  }
}

}  // namespace gpuwhy::replay
