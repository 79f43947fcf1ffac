#include "vulkan/state/descriptors.h"

#include "vulkan/codec/chain.h"
#include "vulkan/codec/conditions.h"

namespace gpuwhy::vulkan {
namespace {

// A place in a set. An update that runs past the end of a binding goes on in the next.
class Cursor {
 public:
  Cursor(const DescriptorSet& set, uint32_t binding, uint32_t first_element) : element(first_element), set_(set) {
    const auto& bindings = set.layout->bindings;
    index = std::ranges::lower_bound(bindings, binding, {}, &SetLayout::Binding::number) - bindings.begin();
    settle();
  }

  [[nodiscard]] bool valid() const { return index < set_.bindings.size(); }
  void advance() {
    ++element;
    settle();
  }

  size_t index;
  uint32_t element;

 private:
  void settle() {
    for (; valid() && element >= set_.count_of(index); ++index) element -= set_.count_of(index);
  }

  const DescriptorSet& set_;
};

template <class T>
void put(std::vector<T>& values, size_t index, const T& value) {
  if (index >= values.size()) values.resize(index + 1);
  values[index] = value;
}

template <class T>
T get(const std::vector<T>& values, size_t index) {
  return index < values.size() ? values[index] : T{};
}

void point_at_structures(VkWriteDescriptorSet& write, const VkAccelerationStructureKHR* structures, Arena& arena) {
  write.pNext = arena.make(VkWriteDescriptorSetAccelerationStructureKHR{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR, nullptr, write.descriptorCount, structures});
}

void point_at(VkWriteDescriptorSet& write, std::span<const Descriptor> descriptors, Arena& arena) {
  const auto converted = [&](auto convert) {
    const auto array = arena.array<decltype(convert(descriptors[0]))>(descriptors.size());
    std::ranges::transform(descriptors, array.begin(), convert);
    return array.data();
  };
  switch (descriptor_class(write.descriptorType)) {
    case DescriptorClass::image:
      write.pImageInfo = converted([](const Descriptor& d) {
        return VkDescriptorImageInfo{id_as<VkSampler>(d.sampler), id_as<VkImageView>(d.resource), d.layout};
      });
      break;
    case DescriptorClass::buffer:
      write.pBufferInfo = converted(
          [](const Descriptor& d) { return VkDescriptorBufferInfo{id_as<VkBuffer>(d.resource), d.offset, d.range}; });
      break;
    case DescriptorClass::structure:
      point_at_structures(
          write, converted([](const Descriptor& d) { return id_as<VkAccelerationStructureKHR>(d.resource); }), arena);
      break;
    default: write.pTexelBufferView = converted([](const Descriptor& d) { return id_as<VkBufferView>(d.resource); });
  }
}

void point_at_inline(VkWriteDescriptorSet& write, const void* bytes, Arena& arena) {
  write.pNext = arena.make(VkWriteDescriptorSetInlineUniformBlock{
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, nullptr, write.descriptorCount, bytes});
}

template <class T>
const T* gather(const VkDescriptorUpdateTemplateEntry& entry, const uint8_t* first, Arena& arena) {
  const std::span<T> packed = arena.array<T>(entry.descriptorCount);
  for (size_t index = 0; index < packed.size(); ++index) packed[index] = load<T>(first + index * entry.stride);
  return packed.data();
}

}  // namespace

void SetLayout::describe_with(const VkDescriptorSetLayoutCreateInfo& info) {
  flags = info.flags;
  const auto* extra = find_in_chain<VkDescriptorSetLayoutBindingFlagsCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
  for (const auto& binding : items(info.pBindings, info.bindingCount)) {
    const size_t index = bindings.size();
    const bool variable = extra != nullptr && index < extra->bindingCount &&
                          (extra->pBindingFlags[index] & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT) != 0;
    bindings.push_back({binding.binding, binding.descriptorType, binding.descriptorCount,
                        binding.pImmutableSamplers != nullptr, variable});
  }
  std::ranges::sort(bindings, {}, &Binding::number);
}

Descriptor descriptor_in(const VkWriteDescriptorSet& write, uint32_t index) {
  const VkDescriptorType type = write.descriptorType;
  if (write.pImageInfo != nullptr) {
    const VkDescriptorImageInfo& info = write.pImageInfo[index];
    if (type == VK_DESCRIPTOR_TYPE_SAMPLER) return {.type = type, .sampler = id_in(info.sampler)};
    const bool combined = type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    return {type, info.imageLayout, id_in(info.imageView), combined ? id_in(info.sampler) : ObjectId::none};
  }
  if (write.pBufferInfo != nullptr) {
    const VkDescriptorBufferInfo& info = write.pBufferInfo[index];
    return {.type = type, .resource = id_in(info.buffer), .offset = info.offset, .range = info.range};
  }
  if (write.pTexelBufferView != nullptr) return {.type = type, .resource = id_in(write.pTexelBufferView[index])};
  const auto* structures = find_in_chain<VkWriteDescriptorSetAccelerationStructureKHR>(
      write.pNext, VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR);
  if (structures != nullptr && index < structures->accelerationStructureCount)
    return {.type = type, .resource = id_in(structures->pAccelerationStructures[index])};
  return {};
}

uint32_t DescriptorSet::count_of(size_t binding_index) const {
  const SetLayout::Binding& binding = layout->bindings[binding_index];
  return std::min(binding.variable_count ? variable_count : binding.count, most_per_binding);
}

void DescriptorSet::write(const VkWriteDescriptorSet& write) {
  Cursor at(*this, write.dstBinding, write.dstArrayElement);
  if (const auto* block = find_in_chain<VkWriteDescriptorSetInlineUniformBlock>(
          write.pNext, VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK);
      block != nullptr && write.descriptorType == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
    for (uint32_t index = 0; index < block->dataSize && at.valid(); ++index, at.advance()) {
      put(bindings[at.index].inline_bytes, at.element, static_cast<const uint8_t*>(block->pData)[index]);
    }
    return;
  }
  for (uint32_t index = 0; index < write.descriptorCount && at.valid(); ++index, at.advance()) {
    Descriptor descriptor = descriptor_in(write, index);
    if (descriptor.type == Descriptor::unwritten) return;
    if (layout->bindings[at.index].immutable_samplers) descriptor.sampler = ObjectId::none;
    put(bindings[at.index].descriptors, at.element, descriptor);
  }
}

void DescriptorSet::copy(const DescriptorSet& source, const VkCopyDescriptorSet& copy) {
  Cursor from(source, copy.srcBinding, copy.srcArrayElement);
  Cursor to(*this, copy.dstBinding, copy.dstArrayElement);
  for (uint32_t left = copy.descriptorCount; left > 0 && from.valid() && to.valid(); --left) {
    const Binding& origin = source.bindings[from.index];
    if (layout->bindings[to.index].type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
      put(bindings[to.index].inline_bytes, to.element, get(origin.inline_bytes, from.element));
    } else {
      put(bindings[to.index].descriptors, to.element, get(origin.descriptors, from.element));
    }
    from.advance();
    to.advance();
  }
}

std::vector<VkWriteDescriptorSet> DescriptorSet::as_writes(const std::function<bool(const Descriptor&)>& usable,
                                                           Arena& arena) const {
  std::vector<VkWriteDescriptorSet> writes;
  const auto add = [&](size_t index, VkDescriptorType descriptor_type, size_t first, size_t count) -> auto& {
    return writes.emplace_back(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, id_as<VkDescriptorSet>(id),
                               layout->bindings[index].number, first, count, descriptor_type);
  };
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (const Bytes& bytes = bindings[index].inline_bytes; !bytes.empty()) {
      point_at_inline(add(index, VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, 0, bytes.size()), bytes.data(), arena);
    }
    const std::span<const Descriptor> all = bindings[index].descriptors;
    for (size_t first = 0; first < all.size();) {
      const VkDescriptorType run_type = all[first].type;
      size_t end = first;
      while (end < all.size() && run_type != Descriptor::unwritten && all[end].type == run_type && usable(all[end]))
        ++end;
      if (end > first) point_at(add(index, run_type, first, end - first), all.subspan(first, end - first), arena);
      first = std::max(end, first + 1);
    }
  }
  return writes;
}

std::span<VkWriteDescriptorSet> UpdateTemplate::expand(VkDescriptorSet set, const void* data, Arena& arena) const {
  const std::span<VkWriteDescriptorSet> writes = arena.array<VkWriteDescriptorSet>(entries.size());
  for (size_t index = 0; index < entries.size(); ++index) {
    const VkDescriptorUpdateTemplateEntry& entry = entries[index];
    const uint8_t* first = static_cast<const uint8_t*>(data) + entry.offset;
    VkWriteDescriptorSet& write = writes[index];
    write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
             nullptr,
             set,
             entry.dstBinding,
             entry.dstArrayElement,
             entry.descriptorCount,
             entry.descriptorType};
    switch (descriptor_class(entry.descriptorType)) {
      case DescriptorClass::image: write.pImageInfo = gather<VkDescriptorImageInfo>(entry, first, arena); break;
      case DescriptorClass::buffer: write.pBufferInfo = gather<VkDescriptorBufferInfo>(entry, first, arena); break;
      case DescriptorClass::texel_buffer: write.pTexelBufferView = gather<VkBufferView>(entry, first, arena); break;
      case DescriptorClass::inline_block: point_at_inline(write, first, arena); break;
      case DescriptorClass::structure:
        point_at_structures(write, gather<VkAccelerationStructureKHR>(entry, first, arena), arena);
        break;
      case DescriptorClass::other: break;
    }
  }
  return writes;
}

}  // namespace gpuwhy::vulkan
