#pragma once

// What the layer makes in order to change a running program. It goes through the hooks as the program's calls do, so a
// later capture holds what really ran.

#include "layer/device.h"
#include "vulkan/codec/decode.h"

namespace gpuwhy::layer {

// These need the device unlocked.
void call_as_program(Device& device, CallRef call);
void record_as_program(Device& device, VkCommandBuffer commands, CallRef call);
std::shared_ptr<vulkan::Object> find_object(Device& device, ObjectId id);

// They last as long as the device, since any command buffer may hold them.
class OwnObjects {
 public:
  explicit OwnObjects(Device& device) : device_(device) {}
  OwnObjects(const OwnObjects&) = delete;
  OwnObjects& operator=(const OwnObjects&) = delete;
  ~OwnObjects();

  Result<std::shared_ptr<vulkan::Object>> create(CallRef call);
  [[nodiscard]] bool has(ObjectId id) const { return made_.contains(id); }

 private:
  Device& device_;
  std::map<ObjectId, std::shared_ptr<vulkan::Object>> made_;
};

// Decodes recorded calls for the driver. What they name, and the program has destroyed since, is made again.
class Remaker : private vulkan::HandleMap {
 public:
  using Change = std::function<Result<void>(ObjectId id, CallRef creation)>;

  // `changed` are made again even if they are alive, after `change` has seen their creation.
  Remaker(Device& device, OwnObjects& own, std::set<ObjectId> changed = {}, Change change = {})
      : device_(device), own_(own), changed_(std::move(changed)), change_(std::move(change)) {}

  Result<CallRef> decode(WireReader& in, Arena& arena);
  Result<std::shared_ptr<vulkan::Object>> object_for(ObjectId id);

 private:
  uint64_t handle_of(VkObjectType type, ObjectId id) override;

  Device& device_;
  OwnObjects& own_;
  std::set<ObjectId> changed_;
  Change change_;
  std::map<ObjectId, std::shared_ptr<vulkan::Object>> remade_;
  std::optional<Error> error_;
};

}  // namespace gpuwhy::layer
