// A ray-tracing pipeline that stores into Target. "World" is built anew each frame from three instances, of which a
// step's mask picks one. A hit's colour is the instance's custom index, the distance, and the word in its record.
//
//   marker      colour              how
//   Triangles   20+f, 13, 60+f      hit record 0
//   Compacted   30+f, 15+f, 70+f    hit record 1, the same group with another word
//   Boxes       40+f, 24, 80+f      hit record 2, whose intersection shader reports a hit 4 beyond the boxes' origin
//   Miss        1, 2, 90+f          the miss record's word
//   Callable    3, 4, 77            the callable record's word
//   Indirect    as Compacted        its size is written just before the trace and zeroed just after
//
// "Hit table" is mapped, and the host rewrites its handles and words each frame. "Fixed table" holds the other
// records; it is filled before the first frame, and only the miss record's word changes after that.
//
// A compute pipeline is bound before the traces and dispatched after them, which makes the second word of "Tally"
// 2(f+1).
#include <cstdlib>
#include <cstring>

#include "recipe.h"
#include "structures.h"

#include "count_comp.spv.h"
#include "trace_rcall.spv.h"
#include "trace_rchit.spv.h"
#include "trace_rgen.spv.h"
#include "trace_rint.spv.h"
#include "trace_rmiss.spv.h"

namespace features {
namespace {

enum Group : uint32_t { generation, miss, callable, triangle_hit, box_hit, group_count };

Pipeline make_tracer(Gpu& gpu, VkPipelineLayout layout) {
  const std::array stages = {shader_stage(gpu, VK_SHADER_STAGE_RAYGEN_BIT_KHR, trace_rgen),
                             shader_stage(gpu, VK_SHADER_STAGE_MISS_BIT_KHR, trace_rmiss),
                             shader_stage(gpu, VK_SHADER_STAGE_CALLABLE_BIT_KHR, trace_rcall),
                             shader_stage(gpu, VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR, trace_rchit),
                             shader_stage(gpu, VK_SHADER_STAGE_INTERSECTION_BIT_KHR, trace_rint)};
  constexpr VkStructureType type = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR;
  constexpr VkRayTracingShaderGroupTypeKHR general = VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR;
  constexpr uint32_t none = VK_SHADER_UNUSED_KHR;
  const std::array<VkRayTracingShaderGroupCreateInfoKHR, group_count> groups{
      {{type, nullptr, general, 0, none, none, none},
       {type, nullptr, general, 1, none, none, none},
       {type, nullptr, general, 2, none, none, none},
       {type, nullptr, VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR, none, 3, none, none},
       {type, nullptr, VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR, none, 3, none, 4}}};
  const VkRayTracingPipelineCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                               .stageCount = count(stages),
                                               .pStages = stages.data(),
                                               .groupCount = count(groups),
                                               .pGroups = groups.data(),
                                               .maxPipelineRayRecursionDepth = 1,
                                               .layout = layout};
  VkPipeline pipeline{};
  // Under the validation layer, lavapipe crashes on a pipeline that was created with a deferred operation.
  VkDeferredOperationKHR operation{};
  if (std::getenv("VK_INSTANCE_LAYERS") == nullptr)
    check(PROC(vkCreateDeferredOperationKHR)(gpu.device, nullptr, &operation));
  VkResult result = PROC(vkCreateRayTracingPipelinesKHR)(gpu.device, operation, nullptr, 1, &info, nullptr, &pipeline);
  if (result == VK_OPERATION_DEFERRED_KHR) {
    while (PROC(vkDeferredOperationJoinKHR)(gpu.device, operation) == VK_THREAD_IDLE_KHR) continue;
    result = PROC(vkGetDeferredOperationResultKHR)(gpu.device, operation);
  }
  if (result != VK_OPERATION_NOT_DEFERRED_KHR) check(result);
  PROC(vkDestroyDeferredOperationKHR)(gpu.device, operation, nullptr);
  for (const auto& stage : stages) gpu.destroy(stage.module);
  return {gpu.named(gpu.own(pipeline, vkDestroyPipeline), "Tracer"), layout, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR};
}

// The specification fixes a handle's size, and allows no alignment above this record's.
struct alignas(64) Record {
  std::array<std::byte, 32> handle{};
  uint32_t word = 0;
  std::array<uint32_t, 7> unused{};
};

struct Table {
  Table(Gpu& gpu, const std::string& name, Memory memory)
      : buffer(make_addressed(gpu, name, 4 * sizeof(Record), VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, memory)),
        start(align_up(buffer.address, alignof(Record)) - buffer.address) {}

  [[nodiscard]] VkStridedDeviceAddressRegionKHR region(uint32_t first, uint32_t records = 1) const {
    return {buffer.address + start + first * sizeof(Record), sizeof(Record), records * sizeof(Record)};
  }

  Addressed buffer;
  VkDeviceSize start;
};

}  // namespace

void ray_pipeline(const Options& options) {
  Stage stage("ray_pipeline",
              ray_wants(VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME,
                        {FEATURE(RayTracingPipelineFeaturesKHR, RAY_TRACING_PIPELINE_FEATURES_KHR, rayTracingPipeline),
                         FEATURE(RayTracingPipelineFeaturesKHR, RAY_TRACING_PIPELINE_FEATURES_KHR,
                                 rayTracingPipelineTraceRaysIndirect)}),
              VK_IMAGE_USAGE_STORAGE_BIT);
  Gpu& gpu = stage.gpu;
  const Structure triangles = bake_triangles(gpu, "Triangles");
  const Structure compacted = bake_compacted(gpu, "Compacted");
  const Structure boxes = bake_boxes(gpu, "Boxes");
  using Instance = VkAccelerationStructureInstanceKHR;
  const Addressed instances = make_input(gpu, "Instances", 3 * sizeof(Instance), Memory::mapped);
  const Structure world = make_structure(gpu, "World", instances_at(instances.address, 3));
  const Set set = allocate_set(gpu, "World set",
                               {{0, VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR, 1, VK_SHADER_STAGE_RAYGEN_BIT_KHR},
                                {1, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1, VK_SHADER_STAGE_RAYGEN_BIT_KHR}});
  write_structures(gpu, set, {world.handle});
  write(gpu, set.handle, 1, 0, storage(stage.target));
  // Lavapipe numbers groups as it meets them, so a replay that lacks this pipeline has other handles for the next.
  gpu.destroy(make_tracer(gpu, make_layout(gpu, {set.layout})).handle);
  const Pipeline tracer = make_tracer(gpu, make_layout(gpu, {set.layout}));

  std::array<decltype(Record::handle), group_count> handles{};
  check(
      PROC(vkGetRayTracingShaderGroupHandlesKHR)(gpu.device, tracer.handle, 0, group_count, sizeof handles, &handles));
  const Table fixed(gpu, "Fixed table", Memory::device);
  const Table hits(gpu, "Hit table", Memory::mapped);
  gpu.run([&](VkCommandBuffer cmd) {
    update(cmd, fixed.buffer, std::array<Record, 3>{{{handles[generation]}, {handles[miss]}, {handles[callable], 77}}},
           fixed.start);
  });
  const std::array regions = {fixed.region(generation), fixed.region(miss), hits.region(0, 3), fixed.region(callable)};
  const Addressed arguments =
      make_addressed(gpu, "Arguments", sizeof(VkTraceRaysIndirectCommandKHR), VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  const Buffer tally = upload_buffer(gpu, "Tally", bytes_of(std::array{Rgba{}}), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const Set tally_set = make_set(gpu, "Tally set", {storage(tally)});
  const Pipeline counter =
      make_compute_pipeline(gpu, "Counter", make_layout(gpu, {make_set_layout(gpu, {}), tally_set.layout}),
                            make_shader(gpu, "count.comp", count_comp));

  VkCommandBuffer cmd = stage.cmd;
  // With a mask of 0, trace.rgen calls the callable in place of tracing.
  const auto trace = [&](const char* marker, Rgba expected, uint32_t mask) {
    stage.step(marker, expected, [&] {
      push(cmd, tracer.layout, std::array{stage.area().x, mask});
      PROC(vkCmdTraceRaysKHR)(cmd, &regions[0], &regions[1], &regions[2], &regions[3], column_width, side, 1);
    });
    barrier(cmd);
  };
  stage.play(options, [&](uint32_t f) {
    const std::array<Record, 3> records{
        {{handles[triangle_hit], 60 + f}, {handles[triangle_hit], 70 + f}, {handles[box_hit], 80 + f}}};
    std::memcpy(static_cast<std::byte*>(hits.buffer.mapping) + hits.start, &records, sizeof records);
    update(cmd, fixed.buffer, 90 + f, fixed.start + miss * sizeof(Record) + offsetof(Record, word));
    const auto placed = instances.as<Instance>();
    placed[0] = instance_of(triangles.address, 20 + f, 10, 0);
    placed[1] = instance_of(compacted.address, 30 + f, static_cast<float>(10 + f), 1);
    placed[2] = instance_of(boxes.address, 40 + f, 20, 2);
    for (uint32_t i = 0; i < placed.size(); ++i) placed[i].mask = 1 << i;
    gpu.marked(cmd, "Build", [&] { world.build(gpu, cmd); });

    stage.clear_target(VK_IMAGE_LAYOUT_GENERAL);
    counter.bind(cmd);
    vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, counter.layout, 1, 1, &tally_set.handle, 0, nullptr);
    tracer.bind(cmd, set);
    trace("Triangles", {20 + f, 13, 60 + f}, 1);
    trace("Compacted", {30 + f, 15 + f, 70 + f}, 2);
    trace("Boxes", {40 + f, 24, 80 + f}, 4);
    trace("Miss", {1, 2, 90 + f}, 8);
    trace("Callable", {3, 4, 77}, 0);
    stage.step("Indirect", {30 + f, 15 + f, 70 + f}, [&] {
      push(cmd, tracer.layout, std::array{stage.area().x, 2U});
      update(cmd, arguments, VkTraceRaysIndirectCommandKHR{column_width, side, 1});
      PROC(vkCmdTraceRaysIndirectKHR)(cmd, &regions[0], &regions[1], &regions[2], &regions[3], arguments.address);
      update(cmd, arguments, VkTraceRaysIndirectCommandKHR{});
    });
    vkCmdDispatch(cmd, 1, 1, 1);
    barrier(cmd);
  });
}

}  // namespace features
