#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {

void remove_from_chain(const void* head, VkStructureType tag) {
  for (auto* link = writable(static_cast<const VkBaseOutStructure*>(head)); link != nullptr; link = link->pNext) {
    while (link->pNext != nullptr && link->pNext->sType == tag) link->pNext = link->pNext->pNext;
  }
}

void* copy_chain_to(const void*& chain, VkStructureType tag, Arena& arena) {
  if (find_in_chain<void>(chain, tag) == nullptr) return nullptr;
  VkBaseOutStructure head{.pNext = writable(static_cast<const VkBaseOutStructure*>(chain))};
  VkBaseOutStructure* last = &head;
  do {
    const schema::Tag* known = schema::find_tag(last->pNext->sType);
    if (known == nullptr) return nullptr;
    void* copy = std::memcpy(arena.allocate(known->size), last->pNext, known->size);
    last = last->pNext = static_cast<VkBaseOutStructure*>(copy);
  } while (last->sType != tag);
  chain = head.pNext;
  return last;
}

VkBufferUsageFlags2 buffer_usage(const VkBufferCreateInfo& info) {
  const auto* wide =
      find_in_chain<VkBufferUsageFlags2CreateInfo>(info.pNext, VK_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS_2_CREATE_INFO);
  return wide != nullptr ? wide->usage : info.usage;
}

VkPipelineCreateFlags2 pipeline_flags(VkPipelineCreateFlags flags, const void* chain) {
  const auto* wide =
      find_in_chain<VkPipelineCreateFlags2CreateInfo>(chain, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO);
  return wide != nullptr ? wide->flags : flags;
}

}  // namespace gpuwhy::vulkan
