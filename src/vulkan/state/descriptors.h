#pragma once

#include <functional>

#include "base/arena.h"
#include "vulkan/state/object.h"

namespace gpuwhy::vulkan {

struct SetLayout : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT;

  struct Binding {
    uint32_t number;
    VkDescriptorType type;
    uint32_t count;  // of bytes, for an inline block
    bool immutable_samplers;
    bool variable_count;
  };

  void describe_with(const VkDescriptorSetLayoutCreateInfo& info);

  std::vector<Binding> bindings;  // by number
  VkDescriptorSetLayoutCreateFlags flags = 0;
};

struct Descriptor {
  static constexpr VkDescriptorType unwritten = VK_DESCRIPTOR_TYPE_MAX_ENUM;

  VkDescriptorType type = unwritten;
  VkImageLayout layout{};
  ObjectId resource{};  // an image view, a buffer, a buffer view or an acceleration structure
  ObjectId sampler{};
  uint64_t offset = 0;
  uint64_t range = 0;
};

// Element `index` of a write in which handles are ids.
Descriptor descriptor_in(const VkWriteDescriptorSet& write, uint32_t index);

struct DescriptorSet : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_DESCRIPTOR_SET;
  static constexpr uint32_t most_per_binding = 1 << 24;

  // Each grows only as far as it has been written, since a bindless array may declare a million slots.
  struct Binding {
    std::vector<Descriptor> descriptors;
    Bytes inline_bytes;
  };

  void write(const VkWriteDescriptorSet& write);
  void copy(const DescriptorSet& source, const VkCopyDescriptorSet& copy);
  [[nodiscard]] uint32_t count_of(size_t binding_index) const;

  // The writes that would give a new set these contents, with ids for handles. They leave out what `usable` rejects.
  [[nodiscard]] std::vector<VkWriteDescriptorSet> as_writes(const std::function<bool(const Descriptor&)>& usable,
                                                            Arena& arena) const;

  const SetLayout* layout = nullptr;
  uint32_t variable_count = 0;
  std::vector<Binding> bindings;  // as in the layout
};

struct UpdateTemplate : Object {
  static constexpr VkObjectType object_type = VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE;

  // The plain writes that mean the same as this template with the program's `data`.
  [[nodiscard]] std::span<VkWriteDescriptorSet> expand(VkDescriptorSet set, const void* data, Arena& arena) const;

  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point{};
};

}  // namespace gpuwhy::vulkan
