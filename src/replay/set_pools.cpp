#include "replay/set_pools.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

constexpr int64_t sets = -1;
constexpr int64_t inline_blocks = -2;
// A pool is an allocation on most devices, so each has room for many sets like those seen so far.
constexpr uint64_t sets_in_a_pool = 256;
constexpr uint32_t most_spare = 8192;

VkDescriptorPoolCreateFlags flags_for(const SetLayout& layout) {
  VkDescriptorPoolCreateFlags flags = 0;
  if ((layout.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT) != 0)
    flags |= VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT;
  if ((layout.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_HOST_ONLY_POOL_BIT_EXT) != 0)
    flags |= VK_DESCRIPTOR_POOL_CREATE_HOST_ONLY_BIT_EXT;
  return flags;
}

}  // namespace

SetPools::Counts SetPools::needs_of(const DescriptorSet& set) {
  Counts needs{{sets, 1}};
  for (size_t index = 0; const SetLayout::Binding& binding : set.layout->bindings) {
    // A sampler that converts YCbCr may take a descriptor for each of three planes.
    if (const uint32_t count = set.count_of(index++))
      needs[binding.type] += count * (binding.immutable_samplers ? 3 : 1);
    if (binding.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) ++needs[inline_blocks];
  }
  return needs;
}

Result<void> SetPools::renew(Pool& pool, VkDescriptorPoolCreateFlags flags, const Counts& needs) {
  for (auto& [what, count] : pool.size) count = std::min(count, most_spare);
  for (const auto& [what, count] : needs) {
    const auto for_many = static_cast<uint32_t>(std::min<uint64_t>(count * sets_in_a_pool, most_spare));
    pool.size[what] = std::max({pool.size[what], count, for_many});
  }
  pool.left = pool.size;
  std::vector<VkDescriptorPoolSize> sizes;
  for (const auto& [what, count] : pool.size) {
    if (what >= 0) sizes.push_back({static_cast<VkDescriptorType>(what), count});
  }
  if (sizes.empty()) sizes.push_back({VK_DESCRIPTOR_TYPE_SAMPLER, 1});
  const VkDescriptorPoolInlineUniformBlockCreateInfo blocks{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, nullptr, pool.left[inline_blocks]};
  pool.handle = TRY(owner_.create(
      gpu_.vk->vkCreateDescriptorPool, gpu_.vk->vkDestroyDescriptorPool,
      {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, blocks.maxInlineUniformBlockBindings > 0 ? &blocks : nullptr,
       flags, pool.size[sets], static_cast<uint32_t>(sizes.size()), sizes.data()},
      "vkCreateDescriptorPool"));
  return {};
}

Result<VkDescriptorSet> SetPools::allocate(const DescriptorSet& set, VkDescriptorSetLayout layout) {
  const VkDescriptorPoolCreateFlags flags = flags_for(*set.layout);
  const Counts needs = needs_of(set);
  Pool& pool = pools_[flags];
  const auto fits = [&](const auto& need) { return need.second <= pool.left[need.first]; };
  if (!std::ranges::all_of(needs, fits)) TRY(renew(pool, flags, needs));
  for (const auto& [what, count] : needs) pool.left[what] -= count;

  const VkDescriptorSetVariableDescriptorCountAllocateInfo variable{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO, nullptr, 1, &set.variable_count};
  const bool varies = std::ranges::any_of(set.layout->bindings, &SetLayout::Binding::variable_count);
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, varies ? &variable : nullptr,
                                         pool.handle, 1, &layout};
  VkDescriptorSet handle = VK_NULL_HANDLE;
  const VkResult result = gpu_.vk->vkAllocateDescriptorSets(gpu_.device, &info, &handle);
  // A driver's own padding may fill a pool before its counts do.
  if (result != VK_SUCCESS && pool.left[sets] + 1 < pool.size[sets]) {
    pool.left.clear();
    return allocate(set, layout);
  }
  TRY(check(result, "vkAllocateDescriptorSets"));
  return handle;
}

}  // namespace gpuwhy::replay
