#include "recorder/objects.h"

namespace gpuwhy::recorder {
namespace {

constexpr std::array remembered_types{VK_OBJECT_TYPE_DEVICE_MEMORY, VK_OBJECT_TYPE_BUFFER, VK_OBJECT_TYPE_IMAGE,
                                      VK_OBJECT_TYPE_PIPELINE, VK_OBJECT_TYPE_SHADER_EXT};
// These are in the record only once they have a name.
constexpr std::array named_types{VK_OBJECT_TYPE_QUEUE, VK_OBJECT_TYPE_FENCE, VK_OBJECT_TYPE_EVENT};

}  // namespace

void Objects::add(const flight::Object& object, std::span<const flight::Stage> stages) {
  const Key key{object.type, object.handle, object.is_binding != 0 ? object.address : 0};
  end(key);
  const flight::Offset block = record_.allocate(sizeof(object) + stages.size_bytes());
  if (block == 0) return;
  auto* stored = record_.contents<flight::Object>(block);
  *stored = object;
  stored->created = flight::now();
  stored->stages = stages.size();
  std::ranges::copy(stages, reinterpret_cast<flight::Stage*>(stored + 1));
  record_.publish(block, flight::Block::Kind::object);
  const std::scoped_lock lock(mutex_);
  live_[key] = block;
}

void Objects::name(VkObjectType type, uint64_t handle, std::string_view text) {
  if (std::ranges::contains(named_types, type)) add({.type = static_cast<uint32_t>(type), .handle = handle});
  with(type, handle, [&](flight::Object& object) { object.name.set(text); });
}

std::vector<flight::Stage> Objects::stages_of(VkObjectType type, uint64_t handle) {
  std::vector<flight::Stage> stages;
  with(type, handle, [&](const flight::Object& object) {
    const auto* first = reinterpret_cast<const flight::Stage*>(&object + 1);
    stages.assign(first, first + object.stages);
    if (type == VK_OBJECT_TYPE_SHADER_MODULE) stages.front().module = object.name;
  });
  return stages;
}

void Objects::report(VkObjectType type, uint64_t handle, const VkDeviceAddressBindingCallbackDataEXT& binding) {
  if (binding.baseAddress == 0) return;
  if (binding.bindingType == VK_DEVICE_ADDRESS_BINDING_TYPE_UNBIND_EXT) return end({type, handle, binding.baseAddress});
  add({.type = static_cast<uint32_t>(type),
       .handle = handle,
       .size = binding.size,
       .address = binding.baseAddress,
       .flags = binding.flags,
       .is_binding = 1});
}

void Objects::end(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = live_.extract(key);
  if (found.empty() || record_.is_frozen()) return;
  auto* object = record_.contents<flight::Object>(found.mapped());
  if (object->is_binding == 0 && !std::ranges::contains(remembered_types, static_cast<VkObjectType>(object->type)))
    return record_.release(found.mapped());
  object->destroyed = flight::now();
  dead_.push_back(found.mapped());
  if (dead_.size() <= flight::most_dead_objects) return;
  record_.release(dead_.front());
  dead_.pop_front();
  ++record_.facts().forgotten_objects;
}

}  // namespace gpuwhy::recorder
