#include "export/ray_tables.h"

#include "export/source_text.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

// Vulkan fixes it.
constexpr size_t group_handle_bytes = 32;

}  // namespace

void RayTables::write_handles() {
  std::erase_if(handles_, [&](const auto& one) {
    const Object* pipeline = graph_.find(one.first);
    return pipeline == nullptr || pipeline->type != VK_OBJECT_TYPE_PIPELINE || pipeline->handle == 0;
  });
  for (const auto& [id, handles] : handles_) {
    for (const auto& [group, handle] : handles) {
      if (handle.size() != group_handle_bytes) continue;
      transcript_.add(std::format("note_group_handle({}, {}, {});", transcript_.name_of(*graph_.find(id)), group,
                                  transcript_.printer().stored(handle)));
    }
  }
}

Result<std::optional<std::string>> RayTables::translation_for(ByteView command) {
  if (handles_.empty()) return std::nullopt;
  Arena arena;
  const CallRef call = TRY(decode(command, arena));
  const auto* bind = call.as<args::vkCmdBindPipeline>();
  if (bind != nullptr && bind->pipelineBindPoint == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR)
    bound_ = id_in(bind->pipeline);

  std::vector<std::string> tables;
  const auto add_table = [&](const VkStridedDeviceAddressRegionKHR* region) {
    if (region == nullptr || region->size == 0) return;
    for (const Buffer* buffer : graph_.buffers_at(region->deviceAddress)) {
      if (buffer->handle == 0) continue;
      // Drivers forgive a region that runs past its buffer, as long as no ray goes there.
      const ByteRange range = buffer->range(region->deviceAddress - buffer->address, region->size);
      tables.push_back(
          std::format("{{{}, {}, {}, {}}}", transcript_.name_of(*buffer), range.begin, range.size(), region->stride));
    }
  };
  const auto add_tables = [&](const auto* trace) {
    if (trace == nullptr) return;
    for (const auto* region : {trace->pRaygenShaderBindingTable, trace->pMissShaderBindingTable,
                               trace->pHitShaderBindingTable, trace->pCallableShaderBindingTable}) {
      add_table(region);
    }
  };
  add_tables(call.as<args::vkCmdTraceRaysKHR>());
  add_tables(call.as<args::vkCmdTraceRaysIndirectKHR>());
  if (tables.empty() || !handles_.contains(bound_)) return std::nullopt;
  return std::format("translate_tables({}, {});", transcript_.name_of(*graph_.find(bound_)), braced(tables, 1));
}

}  // namespace gpuwhy::repro
