#pragma once

// Finding and changing the structures in a pNext chain.

#include "base/arena.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

template <class T>
const T* find_in_chain(const void* chain, VkStructureType tag) {
  auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != tag) link = link->pNext;
  return reinterpret_cast<const T*>(link);
}

// Decoded structures belong to their reader, though Vulkan declares the pointers to them const.
template <class T>
T* writable(const T* decoded) {
  return const_cast<T*>(decoded);
}

template <class T>
std::span<T> writable(const T* decoded, size_t count) {
  return {const_cast<T*>(decoded), decoded != nullptr ? count : 0};
}

// For a chain that the caller owns.
void remove_from_chain(const void* head, VkStructureType tag);

// For a chain that belongs to the program: copies it as far as the structure with `tag`, and returns that copy to be
// changed. Null if there is none, or if an unknown structure stands before it.
void* copy_chain_to(const void*& chain, VkStructureType tag, Arena& arena);

VkBufferUsageFlags2 buffer_usage(const VkBufferCreateInfo& info);
VkPipelineCreateFlags2 pipeline_flags(VkPipelineCreateFlags flags, const void* chain);

}  // namespace gpuwhy::vulkan
