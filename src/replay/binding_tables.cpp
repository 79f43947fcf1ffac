#include "replay/binding_tables.h"

#include "translate_table.spv.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

constexpr uint64_t handle_bytes = record::GroupHandle::bytes;
constexpr uint64_t word_bytes = 4;
constexpr uint64_t words_per_group = 64;
constexpr uint64_t most_groups = 65535;

// As translate_table.comp reads it.
struct Job {
  struct Region {
    uint64_t from;
    uint64_t to;
    uint32_t words;
    uint32_t stride_words;
  };
  std::array<Region, 4> regions;
  uint64_t pairs;
  uint64_t pair_count;
};

}  // namespace

Result<AddressedBuffer> BindingTables::pair_up_handles(VkPipeline pipeline) {
  const Gpu& gpu = batch_.gpu();
  WireWriter pairs;
  for (const auto& [id, handles] : setup_.group_handles) {
    const Object* object = setup_.graph.find(id);
    if (object == nullptr || object->type != VK_OBJECT_TYPE_PIPELINE || object->as<VkPipeline>() != pipeline) continue;
    for (const auto& [group, captured] : handles) {
      Bytes ours(handle_bytes);
      TRY(check(gpu.vk->vkGetRayTracingShaderGroupHandlesKHR(gpu.device, pipeline, group, 1, ours.size(), ours.data()),
                "vkGetRayTracingShaderGroupHandlesKHR"));
      if (ours == captured) continue;
      pairs.raw(captured);
      pairs.raw(ours);
    }
  }
  if (pairs.size() == 0) return AddressedBuffer{};
  return AddressedBuffer::create(gpu, owner_, pairs.bytes());
}

Result<bool> BindingTables::differ(VkPipeline pipeline) {
  if (!pairs_.contains(pipeline)) pairs_.emplace(pipeline, TRY(pair_up_handles(pipeline)));
  return pairs_.at(pipeline).size > 0;
}

Result<void> BindingTables::create_translator() {
  const Gpu& gpu = batch_.gpu();
  const DeviceFunctions& vk = *gpu.vk;
  job_ = TRY(AddressedBuffer::create(gpu, owner_, sizeof(Job)));
  VkShaderModule module = TRY(owner_.create(
      vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
      {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, sizeof translate_table, std::data(translate_table)},
      "vkCreateShaderModule"));
  VkPipelineLayout layout =
      TRY(owner_.create(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                        {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO}, "vkCreatePipelineLayout"));
  const std::array<VkSpecializationMapEntry, 2> halves{{{0, 0, 4}, {1, 4, 4}}};
  const VkSpecializationInfo constants{halves.size(), halves.data(), sizeof job_.address, &job_.address};
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                                                   VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
                                         .layout = layout};
  TRY(check(vk.vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, nullptr, &translator_),
            "vkCreateComputePipelines"));
  owner_.adopt(translator_, vk.vkDestroyPipeline);
  return {};
}

// Drivers forgive a region that runs past its buffer, as long as no ray goes there.
uint64_t BindingTables::readable_bytes(const VkStridedDeviceAddressRegionKHR& region) const {
  uint64_t bytes = 0;
  for (const Buffer* buffer : setup_.graph.buffers_at(region.deviceAddress))
    bytes = std::max(bytes, buffer->range(region.deviceAddress - buffer->address, region.size).size());
  return std::min<uint64_t>(bytes, UINT32_MAX);
}

Result<void> BindingTables::translate(VkPipeline pipeline, const Regions& regions) {
  const Gpu& gpu = batch_.gpu();
  if (translator_ == VK_NULL_HANDLE) TRY(create_translator());
  const AddressedBuffer& pairs = pairs_.at(pipeline);
  Job job{.pairs = pairs.address, .pair_count = pairs.size / (2 * handle_bytes)};
  uint64_t total = 0;
  uint64_t most_words = 0;
  for (size_t index = 0; const VkStridedDeviceAddressRegionKHR* region : regions) {
    const uint64_t words = readable_bytes(*region) / word_bytes;
    // With a stride of 0 there is one record.
    const uint64_t stride = region->stride < word_bytes ? words : std::min(region->stride / word_bytes, words);
    job.regions[index++] = {region->deviceAddress, total, static_cast<uint32_t>(words), static_cast<uint32_t>(stride)};
    total += round_up(words * word_bytes, AddressedBuffer::alignment);
    most_words = std::max(most_words, words);
  }
  if (total == 0) return {};
  // Commands that have yet to run may use the smaller copy, so it stays.
  if (total > copy_.size)
    copy_ = TRY(AddressedBuffer::create(gpu, owner_, 2 * total, VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR));
  for (size_t index = 0; Job::Region& region : job.regions) {
    region.to += copy_.address;
    if (region.words > 0) regions[index]->deviceAddress = region.to;
    ++index;
  }

  batch_.barrier();
  gpu.vk->vkCmdUpdateBuffer(batch_.commands(), job_.buffer, job_.offset, sizeof job, &job);
  batch_.barrier();
  gpu.vk->vkCmdBindPipeline(batch_.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, translator_);
  gpu.vk->vkCmdDispatch(batch_.commands(), std::min(divide_up(most_words, words_per_group), most_groups),
                        regions.size(), 1);
  batch_.barrier();
  return {};
}

}  // namespace gpuwhy::replay
