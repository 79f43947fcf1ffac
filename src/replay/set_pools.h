#pragma once

#include <map>

#include "vulkan/state/descriptors.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::replay {

// Allocates descriptor sets from pools of our own. All sets live at once in a replay, and the program's pools may have
// no room for that.
class SetPools {
 public:
  SetPools(const vulkan::Gpu& gpu, vulkan::Owner& owner) : gpu_(gpu), owner_(owner) {}

  Result<VkDescriptorSet> allocate(const vulkan::DescriptorSet& set, VkDescriptorSetLayout layout);

 private:
  // Of each type of descriptor, and of two other things that a pool limits.
  using Counts = std::map<int64_t, uint32_t>;
  struct Pool {
    VkDescriptorPool handle = VK_NULL_HANDLE;
    Counts size;
    Counts left;
  };

  static Counts needs_of(const vulkan::DescriptorSet& set);
  Result<void> renew(Pool& pool, VkDescriptorPoolCreateFlags flags, const Counts& needs);

  const vulkan::Gpu& gpu_;
  vulkan::Owner& owner_;
  std::map<VkDescriptorPoolCreateFlags, Pool> pools_;  // the newest of each sort
};

}  // namespace gpuwhy::replay
