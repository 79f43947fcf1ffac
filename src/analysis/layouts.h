#pragma once

// Pipeline layouts, and when what was bound through one serves another.

#include <map>

#include "analysis/objects.h"

namespace gpuwhy::analysis {

// Of sets, vertex bindings, viewports and colour targets. Far above any device's limits; higher numbers are ignored.
inline constexpr uint32_t most_slots = 256;

struct PipelineLayout {
  // Equal numbers stand for things that are defined alike.
  using Shape = size_t;

  [[nodiscard]] bool compatible_for_set(const PipelineLayout& other, uint32_t set) const;

  std::vector<ObjectId> sets;
  std::vector<Shape> set_shapes;
  Shape constants_shape = 0;
  bool independent_sets = false;
};

inline bool is_dynamic(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC || type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

// One binding of a set, with the samplers that its layout fixes.
struct SetBinding {
  // No slot from here on holds anything.
  [[nodiscard]] uint32_t end() const;
  [[nodiscard]] vulkan::Descriptor at(uint32_t slot) const;

  const vulkan::SetLayout::Binding* declared = nullptr;
  const vulkan::DescriptorSet::Binding* held = nullptr;
  uint32_t count = 0;
  std::span<const ObjectId> immutable_samplers;
  bool partially_bound = false;  // a slot that is not used as the shader runs may be empty
};

class Layouts {
 public:
  explicit Layouts(Objects& objects) : objects_(objects) {}

  // One with no sets for an unknown id.
  const PipelineLayout& find(ObjectId id);
  PipelineLayout make(std::span<const VkDescriptorSetLayout> sets, std::span<const VkPushConstantRange> constants);
  std::optional<SetBinding> binding_of(const vulkan::DescriptorSet& set, uint32_t number);

 private:
  struct SetFacts {
    PipelineLayout::Shape shape = 0;
    std::map<uint32_t, std::vector<ObjectId>> immutable_samplers;  // by binding
    std::unordered_set<uint32_t> partially_bound;
  };
  using Definition = std::vector<std::array<uint32_t, 6>>;

  const SetFacts& facts_of(ObjectId set_layout);
  PipelineLayout::Shape shape_of(Definition definition);

  Objects& objects_;
  std::unordered_map<ObjectId, PipelineLayout> layouts_;
  std::unordered_map<ObjectId, SetFacts> sets_;
  std::map<Definition, PipelineLayout::Shape> shapes_;
};

}  // namespace gpuwhy::analysis
