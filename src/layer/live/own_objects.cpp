#include "layer/live/own_objects.h"

#include <ranges>

#include "layer/hooks.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// False for a type that no pipeline or command buffer can outlive. With no handle, that is all that it tells.
bool destroy_own(const Device& device, VkObjectType type, uint64_t handle) {
  const auto with = [&]<class Handle>(void(VKAPI_PTR * function)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    if (handle != 0) function(device.gpu.device, handle_from<Handle>(handle), nullptr);
    return true;
  };
  const DeviceFunctions& vk = device.next;
  switch (type) {
    case VK_OBJECT_TYPE_PIPELINE: return with(vk.vkDestroyPipeline);
    case VK_OBJECT_TYPE_SHADER_MODULE: return with(vk.vkDestroyShaderModule);
    case VK_OBJECT_TYPE_PIPELINE_LAYOUT: return with(vk.vkDestroyPipelineLayout);
    case VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT: return with(vk.vkDestroyDescriptorSetLayout);
    case VK_OBJECT_TYPE_RENDER_PASS: return with(vk.vkDestroyRenderPass);
    case VK_OBJECT_TYPE_SAMPLER: return with(vk.vkDestroySampler);
    case VK_OBJECT_TYPE_SAMPLER_YCBCR_CONVERSION: return with(vk.vkDestroySamplerYcbcrConversion);
    case VK_OBJECT_TYPE_COMMAND_POOL: return with(vk.vkDestroyCommandPool);
    default: return false;
  }
}

// The new pipeline has no base, and must be compiled.
template <class Info>
void drop_hints(const Info* info) {
  constexpr uint32_t hints =
      VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  writable(info)->flags &= ~hints;
  const auto* wide = find_in_chain<VkPipelineCreateFlags2CreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO);
  if (wide != nullptr) writable(wide)->flags &= ~VkPipelineCreateFlags2{hints};
}

}  // namespace

void call_as_program(Device& device, CallRef call) {
  *static_cast<VkDevice*>(call.arguments()) = device.gpu.device;
  Hooks::get().hooks[Hooks::index(call.call())](device, call);
}

void record_as_program(Device& device, VkCommandBuffer commands, CallRef call) {
  *static_cast<VkCommandBuffer*>(call.arguments()) = commands;
  if (const Hooks::Recorder recorder = Hooks::get().recorders[Hooks::index(call.call())])
    recorder(*CommandBuffer::of(commands), call);
  if (call.available_in(device.next)) call.invoke(device.next);
}

std::shared_ptr<Object> find_object(Device& device, ObjectId id) {
  const std::scoped_lock lock(device.mutex);
  Object* object = device.graph.find(id);
  return object != nullptr ? object->shared_from_this() : nullptr;
}

OwnObjects::~OwnObjects() {
  for (const auto& [id, object] : made_ | std::views::reverse) destroy_own(device_, object->type, object->handle);
}

Result<std::shared_ptr<Object>> OwnObjects::create(CallRef call) {
  call_as_program(device_, call);
  if (const Result<void> made = check(call.result(), call.name()); !made)
    return fail("the program's driver refused the change: {}", made.error().message);
  const schema::Member& output = *created_member(call.call());
  const uint64_t handle = *load<const uint64_t*>(static_cast<const uint8_t*>(call.arguments()) + output.offset);
  const ObjectId id = device_.handles.find(static_cast<VkObjectType>(output.detail), handle).id;
  std::shared_ptr<Object> object = find_object(device_, id);
  if (!object) return fail("{} made nothing; capture a frame, and use `gpuwhy replace`", call.name());
  return made_[id] = std::move(object);
}

Result<CallRef> Remaker::decode(WireReader& in, Arena& arena) {
  const CallRef call = TRY(vulkan::decode(in, arena, this));
  if (error_) return std::unexpected(*error_);
  return call;
}

Result<std::shared_ptr<Object>> Remaker::object_for(ObjectId id) {
  if (const auto known = remade_.find(id); known != remade_.end()) return known->second;
  std::shared_ptr<Object> object = find_object(device_, id);
  if (object && object->alive && !changed_.contains(id)) return object;
  if (!object || !destroy_own(device_, object->type, 0))
    return fail("the program has just destroyed object {}; try again", std::to_underlying(id));
  Arena arena;
  WireReader in(object->creation);
  const CallRef creation = TRY(decode(in, arena));
  if (const auto* graphics = creation.as<args::vkCreateGraphicsPipelines>()) drop_hints(graphics->pCreateInfos);
  if (const auto* compute = creation.as<args::vkCreateComputePipelines>()) drop_hints(compute->pCreateInfos);
  if (changed_.contains(id)) TRY(change_(id, creation));
  const std::shared_ptr<Object> made = TRY(own_.create(creation));
  const std::scoped_lock lock(device_.mutex);
  made->name = object->name;
  const VkDebugUtilsObjectNameInfoEXT name{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, made->type,
                                           made->handle, made->name.c_str()};
  // The timer names compute passes after their pipelines.
  if (!made->name.empty() && device_.next.vkSetDebugUtilsObjectNameEXT != nullptr)
    device_.next.vkSetDebugUtilsObjectNameEXT(device_.gpu.device, &name);
  return remade_[id] = made;
}

uint64_t Remaker::handle_of(VkObjectType type, ObjectId id) {
  if (id == ObjectId::none || type == VK_OBJECT_TYPE_PIPELINE_CACHE || error_) return 0;
  const Result<std::shared_ptr<Object>> object = object_for(id);
  if (!object) error_ = object.error();
  return object ? (*object)->handle : 0;
}

}  // namespace gpuwhy::layer
