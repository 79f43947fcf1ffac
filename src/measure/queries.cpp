#include "measure/queries.h"

#include "analysis/objects.h"
#include "measure/schedule.h"
#include "replay/survey.h"

namespace gpuwhy::measure {

Result<void> Queries::create(VkQueryPoolCreateInfo info, size_t count, uint32_t values) {
  const vulkan::DeviceFunctions& vk = *replayer_.device().gpu().vk;
  info.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO;
  info.queryCount = count_ = std::max<size_t>(count, 1);
  values_ = values;
  if (info.queryType == VK_QUERY_TYPE_PERFORMANCE_QUERY_KHR) result_flags_ = 0;
  pool_ = TRY(owner_.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool, info, "vkCreateQueryPool"));
  return {};
}

Result<void> Queries::reset() {
  vulkan::Batch& batch = replayer_.transfer().batch();
  batch.gpu().vk->vkCmdResetQueryPool(batch.commands(), pool_, 0, count_);
  used_ = 0;
  return replayer_.transfer().flush();
}

uint32_t Queries::stamp(uint32_t views) {
  vulkan::Batch& batch = replayer_.transfer().batch();
  batch.gpu().vk->vkCmdWriteTimestamp(batch.commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_, used_);
  return std::exchange(used_, used_ + views);
}

uint32_t Queries::begin(uint32_t views, VkQueryControlFlags flags) {
  vulkan::Batch& batch = replayer_.transfer().batch();
  batch.gpu().vk->vkCmdBeginQuery(batch.commands(), pool_, used_, flags);
  return std::exchange(used_, used_ + views);
}

void Queries::end(uint32_t query) {
  vulkan::Batch& batch = replayer_.transfer().batch();
  batch.gpu().vk->vkCmdEndQuery(batch.commands(), pool_, query);
}

// It does not wait, since a subpass with fewer views than the others leaves slots that never become ready.
Result<std::vector<uint64_t>> Queries::results() {
  const vulkan::Gpu& gpu = replayer_.device().gpu();
  std::vector<uint64_t> all(size_t{used_} * values_);
  if (used_ == 0) return all;
  TRY(vulkan::check(gpu.vk->vkDeviceWaitIdle(gpu.device), "vkDeviceWaitIdle"));
  const VkResult result = gpu.vk->vkGetQueryPoolResults(gpu.device, pool_, 0, used_, std::span(all).size_bytes(),
                                                        all.data(), values_ * sizeof(uint64_t), result_flags_);
  if (result != VK_NOT_READY) TRY(vulkan::check(result, "vkGetQueryPoolResults"));
  return all;
}

Result<bool> ProgramQueries::leaves_out(const capture::Step& step) {
  using vulkan::Call;
  const std::optional<Call> call = call_of(step);
  const bool begins = call == Call::vkCmdBeginQuery || call == Call::vkCmdBeginQueryIndexedEXT;
  if (!begins && call != Call::vkCmdEndQuery && call != Call::vkCmdEndQueryIndexedEXT) return false;
  Arena arena;
  // All four calls start alike.
  const auto pool =
      load<VkQueryPool>(static_cast<const uint8_t*>(TRY(analysis::call_in(step.payload, arena)).arguments()) +
                        offsetof(vulkan::args::vkCmdEndQuery, queryPool));
  if (!TRY(replayer_.survey())->copied_pools.contains(vulkan::id_in(pool))) return true;
  open_ = std::max(0, open_ + (begins ? 1 : -1));
  return false;
}

}  // namespace gpuwhy::measure
