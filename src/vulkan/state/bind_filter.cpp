#include "vulkan/state/bind_filter.h"

#include <ranges>

#include "vulkan/codec/chain.h"

namespace gpuwhy::vulkan {

void BindFilter::drop_repeats(const VkDescriptorSet* first, uint32_t count) {
  // From the last, as a set with dynamic storage needs those before it to tell which offsets are its own.
  bool offsets_matter = false;
  for (VkDescriptorSet& id : writable(first, count) | std::views::reverse) {
    const auto* set = graph_.find<DescriptorSet>(id);
    if (set == nullptr) continue;
    const auto has = [&](VkDescriptorType type) {
      return std::ranges::contains(set->layout->bindings, type, &SetLayout::Binding::type);
    };
    const bool moves = has(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC);
    const bool needed = moves || (offsets_matter && has(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC));
    offsets_matter |= moves;
    if (!seen_.insert(set->id).second && !needed) id = VK_NULL_HANDLE;
  }
}

}  // namespace gpuwhy::vulkan
