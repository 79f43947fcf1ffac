#pragma once

#include "replay/device.h"
#include "replay/set_pools.h"

namespace gpuwhy::replay {

// Creates a capture's objects on the replay device, and maps their ids to the new handles while calls are decoded.
// All but resources, acceleration structures and query pools wait for their first use, so that a frame pays only for
// the pipelines and descriptor sets that it binds.
class Objects : public IdMap {
 public:
  using Adapter = std::function<Result<void>(const vulkan::Object& object, vulkan::CallRef creation, Arena& arena)>;

  Objects(Setup& setup, const Device& device)
      : setup_(setup), device_(device), owner_(device.gpu()), set_pools_(device.gpu(), owner_) {}

  // For commands that are recorded but never run: resources get only the program's usage, and events exist.
  void keep_as_captured() { as_captured_ = true; }
  // Sees each creation from now on, just before it is made, and may change it.
  void set_adapter(Adapter adapter) { adapter_ = std::move(adapter); }

  Result<void> create_resources();
  // Once the resources have memory.
  Result<void> create_structures_and_queries();
  // As make_piece() describes it.
  Result<VkRenderPass> piece_of(vulkan::ObjectId render_pass, std::optional<uint32_t> resumed_subpass);

  // Each takes a vkUpdateDescriptorSets. The snapshot has one for each set, which gives it its first contents.
  Result<void> restore_set(ByteView call);
  Result<void> update_sets(ByteView call);
  [[nodiscard]] const std::unordered_map<vulkan::ObjectId, Bytes>& initial_updates() const { return initial_updates_; }

  // With live handles.
  Result<vulkan::CallRef> decode(ByteView bytes, Arena& arena);

  // The call that creates an object, as replay makes it.
  Result<vulkan::CallRef> creation_of(vulkan::ObjectId id, Arena& arena);

  vulkan::Owner& owner() { return owner_; }
  [[nodiscard]] const Device& device() const { return device_; }

 private:
  uint64_t handle_of(VkObjectType type, vulkan::ObjectId id) override;
  Result<void> create(vulkan::Object& object);
  Result<void> create_structures();
  void adapt(const vulkan::Buffer& buffer, VkBufferCreateInfo& info, Arena& arena) const;
  Result<void> adapt(const vulkan::Object& object, vulkan::CallRef call, Arena& arena);
  Result<uint64_t> run(vulkan::CallRef creation);
  Result<void> create_set(vulkan::DescriptorSet& set);

  Setup& setup_;
  const Device& device_;
  vulkan::Owner owner_;
  SetPools set_pools_;
  std::unordered_map<vulkan::ObjectId, Bytes> initial_updates_;
  std::optional<Error> error_;  // met while decoding
  int depth_ = 0;
  bool as_captured_ = false;
  Adapter adapter_;
  std::map<std::pair<vulkan::ObjectId, std::optional<uint32_t>>, VkRenderPass> pieces_;
};

}  // namespace gpuwhy::replay
