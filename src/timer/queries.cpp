#include "timer/queries.h"

#include <cmath>

#include "feed/layout.h"

namespace gpuwhy::timer {
namespace {

constexpr uint32_t queries_in_pool = 1024;
constexpr size_t most_pools = 1024;
constexpr uint64_t calibration_period_ns = 500'000'000;

}  // namespace

Query QueryStock::take_block() {
  const std::scoped_lock lock(mutex_);
  if (free_.empty() && pools_ < most_pools) {
    const Result<VkQueryPool> pool =
        owner_.create(gpu_.vk->vkCreateQueryPool, gpu_.vk->vkDestroyQueryPool,
                      {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, type_, queries_in_pool, statistics_}, "");
    ++pools_;
    for (uint32_t end = queries_in_pool; pool && end > 0; end -= block_size)
      free_.push_back({*pool, end - block_size, block_size});
  }
  if (free_.empty()) return {};
  const Query block = free_.back();
  free_.pop_back();
  return block;
}

void QueryStock::give_back(std::span<const Query> blocks) {
  if (blocks.empty()) return;
  const std::scoped_lock lock(mutex_);
  free_.insert(free_.end(), blocks.rbegin(), blocks.rend());
}

Query QueryLease::take(uint32_t count) {
  if (blocks_.empty() || used_ + count > QueryStock::block_size) {
    const Query block = stock_.take_block();
    if (block.pool == VK_NULL_HANDLE) return {};
    blocks_.push_back(block);
    used_ = 0;
  }
  used_ += count;
  return {blocks_.back().pool, blocks_.back().first + used_ - count, count};
}

void reset_queries(const vulkan::DeviceFunctions& vk, VkCommandBuffer commands, std::span<const Query> queries) {
  for (size_t next = 0; next < queries.size();) {
    Query run = queries[next++];
    for (; next < queries.size() && queries[next].pool == run.pool && queries[next].first == run.first + run.count;)
      run.count += queries[next++].count;
    vk.vkCmdResetQueryPool(commands, run.pool, run.first, run.count);
  }
}

uint64_t copy_results(const vulkan::DeviceFunctions& vk, VkCommandBuffer commands, std::span<const Query> queries,
                      VkBuffer buffer, uint64_t offset, uint64_t stride) {
  for (size_t next = 0; next < queries.size();) {
    Query run{queries[next].pool, queries[next].first, 0};
    for (; next < queries.size() && queries[next].pool == run.pool && queries[next].first == run.first + run.count;
         ++next)
      ++run.count;
    vk.vkCmdCopyQueryPoolResults(commands, run.pool, run.first, run.count, buffer, offset, stride,
                                 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    offset += run.count * stride;
  }
  return offset;
}

GpuClock::GpuClock(const vulkan::Gpu& gpu, bool calibrated, double ns_per_tick, uint32_t valid_bits)
    : gpu_(gpu),
      calibrated_(calibrated),
      ns_per_tick_(ns_per_tick),
      unused_bits_(64 - std::clamp(valid_bits, 1U, 64U)) {}

int64_t GpuClock::ns_between(uint64_t from, uint64_t to) const {
  return std::llround(static_cast<double>(static_cast<int64_t>((to - from) << unused_bits_) >> unused_bits_) *
                      ns_per_tick_);
}

uint64_t GpuClock::host_time(uint64_t ticks, uint64_t ns, uint64_t submitted) {
  const uint64_t now = feed::clock_ns();
  if (calibrated_ && now - anchor_ns_ > calibration_period_ns) {
    constexpr VkStructureType tag = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_KHR;
    constexpr auto domains = std::to_array<VkCalibratedTimestampInfoKHR>(
        {{tag, nullptr, VK_TIME_DOMAIN_DEVICE_KHR}, {tag, nullptr, VK_TIME_DOMAIN_CLOCK_MONOTONIC_KHR}});
    std::array<uint64_t, 2> times{};
    uint64_t deviation = 0;
    if (gpu_.vk->vkGetCalibratedTimestampsKHR(gpu_.device, 2, domains.data(), times.data(), &deviation) == VK_SUCCESS)
      std::tie(anchor_ticks_, anchor_ns_) = std::pair(times[0], times[1]);
  }
  const uint64_t reckoned = anchor_ns_ != 0 ? anchor_ns_ + ns_between(anchor_ticks_, ticks) : submitted;
  // Work cannot begin before it is submitted, or end after it is seen. With no calibration, that is all that we know.
  const uint64_t begin = std::max(submitted, std::min(reckoned, now - ns));
  if (!calibrated_) std::tie(anchor_ticks_, anchor_ns_) = std::pair(ticks, begin);
  return begin;
}

}  // namespace gpuwhy::timer
