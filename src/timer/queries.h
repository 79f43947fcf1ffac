#pragma once

#include <mutex>

#include "vulkan/transfer/gpu.h"

namespace gpuwhy::timer {

// Queries that lie side by side. Only the first has a result: the others are for further views.
struct Query {
  VkQueryPool pool = VK_NULL_HANDLE;
  uint32_t first = 0;
  uint32_t count = 1;
};

// Queries of one type, lent out in small blocks, so that recording seldom takes this lock.
class QueryStock {
 public:
  static constexpr uint32_t block_size = 32;

  QueryStock(const vulkan::Gpu& gpu, VkQueryType type, VkQueryPipelineStatisticFlags statistics)
      : gpu_(gpu), owner_(gpu), type_(type), statistics_(statistics) {}

  // With no pool if there are no more.
  Query take_block();
  void give_back(std::span<const Query> blocks);

 private:
  const vulkan::Gpu& gpu_;
  std::mutex mutex_;
  vulkan::Owner owner_;
  VkQueryType type_;
  VkQueryPipelineStatisticFlags statistics_;
  std::vector<Query> free_;
  size_t pools_ = 0;
};

// The blocks that one recording holds.
class QueryLease {
 public:
  explicit QueryLease(QueryStock& stock) : stock_(stock) {}
  QueryLease(const QueryLease&) = delete;
  QueryLease& operator=(const QueryLease&) = delete;
  ~QueryLease() { stock_.give_back(blocks_); }

  // With no pool if there are no more.
  Query take(uint32_t count = 1);

 private:
  QueryStock& stock_;
  std::vector<Query> blocks_;
  uint32_t used_ = 0;  // of the last
};

void reset_queries(const vulkan::DeviceFunctions& vk, VkCommandBuffer commands, std::span<const Query> queries);
// The results go `stride` bytes apart. Gives the offset after the last.
uint64_t copy_results(const vulkan::DeviceFunctions& vk, VkCommandBuffer commands, std::span<const Query> queries,
                      VkBuffer buffer, uint64_t offset, uint64_t stride);

// Turns the GPU's ticks into the host's time.
class GpuClock {
 public:
  GpuClock(const vulkan::Gpu& gpu, bool calibrated, double ns_per_tick, uint32_t valid_bits);

  // Signed, as the clock may wrap and a later stamp may be taken a moment earlier.
  [[nodiscard]] int64_t ns_between(uint64_t from, uint64_t to) const;
  // When work of this length began, which was submitted at `submitted` and has finished.
  uint64_t host_time(uint64_t ticks, uint64_t ns, uint64_t submitted);

 private:
  const vulkan::Gpu& gpu_;
  bool calibrated_;
  double ns_per_tick_;
  uint32_t unused_bits_;
  uint64_t anchor_ticks_ = 0;
  uint64_t anchor_ns_ = 0;
};

}  // namespace gpuwhy::timer
