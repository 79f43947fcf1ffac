#pragma once

#include "replay/device.h"

namespace gpuwhy::replay {

// Creates a capture's objects on the replay device, and maps their ids to the new handles while calls are decoded.
// All but resources, acceleration structures, descriptor sets and query pools wait for their first use, so that a frame
// pays only for the pipelines that it binds.
class Objects : public IdMap {
 public:
  Objects(Setup& setup, const Device& device) : setup_(setup), device_(device), owner_(device.gpu()) {}

  Result<void> create_resources();
  // Once the resources have memory.
  Result<void> create_sets_and_queries();
  // A render pass that is compatible with this one, but stores all its attachments.
  Result<VkRenderPass> storing_twin(vulkan::ObjectId render_pass);

  // With live handles.
  Result<vulkan::CallRef> decode(ByteView bytes, Arena& arena);

  vulkan::Owner& owner() { return owner_; }

 private:
  uint64_t handle_of(VkObjectType type, vulkan::ObjectId id) override;
  Result<void> create(vulkan::Object& object);
  Result<void> create_structures();
  void adapt(const vulkan::Buffer& buffer, VkBufferCreateInfo& info, Arena& arena) const;
  Result<void> adapt(const vulkan::Object& object, vulkan::CallRef call, Arena& arena);
  Result<uint64_t> run(vulkan::CallRef creation);
  Result<void> allocate(const vulkan::SetLayout& layout, std::span<vulkan::DescriptorSet* const> sets);

  Setup& setup_;
  const Device& device_;
  vulkan::Owner owner_;
  std::optional<Error> error_;  // met while decoding
  int depth_ = 0;
  std::map<vulkan::ObjectId, VkRenderPass> twins_;
};

}  // namespace gpuwhy::replay
