// Creating, naming and destroying objects.

#include "layer/addresses.h"
#include "layer/capturer.h"
#include "layer/hooks.h"
#include "vulkan/codec/chain.h"
#include "vulkan/codec/decode.h"
#include "vulkan/transfer/usage.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

void create(Device& device, CallRef call) {
  device.forward(call);
  if (call.result() != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  device.track_created(call);
}

// The mapping goes first: once the driver has freed a handle, another thread may be given the same value.
void destroy(Device& device, CallRef call) {
  const schema::Member& object = call.info().arguments.members.back();
  if (const auto handle = load<uint64_t>(static_cast<const uint8_t*>(call.arguments()) + object.offset)) {
    const std::scoped_lock lock(device.mutex);
    device.journal(call);
    device.track_destroyed(static_cast<VkObjectType>(object.detail), handle);
  }
  device.forward(call);
}

// Replay has all objects at once, so during a capture the driver must not get the chance to give an address out again.
template <class Args, class T, auto Handle>
void destroy_addressed(Device& device, Args& call) {
  {
    const std::scoped_lock lock(device.mutex);
    const T* object = device.live<T>(call.*Handle);
    if (device.capturer && object != nullptr && object->opaque_address != 0) {
      device.journal(call);
      device.track_destroyed(T::object_type, object->handle);
      const auto allocator = call.pAllocator != nullptr ? std::optional(*call.pAllocator) : std::nullopt;
      device.capturer->at_end([&device, late = call, allocator]() mutable {
        late.pAllocator = allocator ? &*allocator : nullptr;
        CallRef(late).invoke(device.next);
      });
      return;
    }
  }
  destroy(device, call);
}

// The driver gets the wider usage; the capture keeps what the program asked for.
template <class Args, class Info>
void create_as(Device& device, Args& call, const Info& changed) {
  Args sent = call;
  sent.pCreateInfo = &changed;
  device.forward(sent);
  call.result = sent.result;
  if (call.result != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  device.track_created(call);
}

void create_buffer(Device& device, args::vkCreateBuffer& call) {
  Arena arena;
  create_as(device, call, for_driver(device, *call.pCreateInfo, arena));
}

void create_structure(Device& device, args::vkCreateAccelerationStructureKHR& call) {
  VkAccelerationStructureCreateInfoKHR info = *call.pCreateInfo;
  if (device.repeatable.structures)
    info.createFlags |= VK_ACCELERATION_STRUCTURE_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT_KHR;
  create_as(device, call, info);
}

void create_image(Device& device, args::vkCreateImage& call) {
  const auto* alias = find_in_chain<VkImageSwapchainCreateInfoKHR>(call.pCreateInfo->pNext,
                                                                   VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
  if (alias != nullptr && alias->swapchain != VK_NULL_HANDLE) {
    device.note("the program binds its own images to a swapchain's memory", true);
  }
  Arena arena;
  create_as(device, call, widened(*call.pCreateInfo, Reach::read, arena));
}

void create_framebuffer(Device& device, args::vkCreateFramebuffer& call) {
  const auto* pass = device.live<RenderPass>(call.pCreateInfo->renderPass);
  if (pass == nullptr) return create(device, call);
  Arena arena;
  create_as(device, call, widened(*call.pCreateInfo, pass->layout, Reach::read, arena));
}

template <class Args>
void query_widened(Device& device, Args call) {
  Arena arena;
  auto query = *call.pInfo;
  const auto info = widened(*query.pCreateInfo, Reach::read, arena);
  query.pCreateInfo = &info;
  call.pInfo = &query;
  device.forward(call);
}

void query_buffer(Device& device, args::vkGetDeviceBufferMemoryRequirements call) {
  Arena arena;
  const VkBufferCreateInfo info = for_driver(device, *call.pInfo->pCreateInfo, arena);
  call.pInfo = arena.make(VkDeviceBufferMemoryRequirements{call.pInfo->sType, call.pInfo->pNext, &info});
  device.forward(call);
}

// Each gets a call of its own, so that it can outlive the others. Some may be missing even after an error.
template <class Args, auto Outputs>
void create_several(Device& device, Args& call) {
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  for (uint32_t index = 0; index < call.createInfoCount; ++index) {
    auto info = call.pCreateInfos[index];
    // Only a hint, which would keep a line of destroyed ancestors alive.
    if constexpr (requires { info.basePipelineHandle; }) info.basePipelineHandle = VK_NULL_HANDLE;
    Args one = call;
    one.createInfoCount = 1;
    one.pCreateInfos = &info;
    one.*Outputs += index;
    device.track_created(one);
  }
}

// A driver may always decline to defer, and then the pipelines are there when the call returns.
void create_ray_pipelines(Device& device, args::vkCreateRayTracingPipelinesKHR& call) {
  const bool to_defer = std::exchange(call.deferredOperation, VK_NULL_HANDLE) != VK_NULL_HANDLE;
  create_several<args::vkCreateRayTracingPipelinesKHR, &args::vkCreateRayTracingPipelinesKHR::pPipelines>(device, call);
  if (to_defer && call.result == VK_SUCCESS) call.result = VK_OPERATION_NOT_DEFERRED_KHR;
}

void get_shader_binary(Device& device, args::vkGetShaderBinaryDataEXT& call) {
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  const Object* shader = device.handles.find(VK_OBJECT_TYPE_SHADER_EXT, handle_value(call.shader)).value;
  if (call.result != VK_SUCCESS || call.pData == nullptr || shader == nullptr) return;
  device.shader_binaries[hash128({static_cast<const uint8_t*>(call.pData), *call.pDataSize})] = shader->creation;
}

// Puts the SPIR-V behind a binary in its place. False if the binary did not come from this device in this run.
bool restore_spirv(Device& device, VkShaderCreateInfoEXT& info, Arena& arena) {
  if (info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT) return true;
  const std::scoped_lock lock(device.mutex);
  const auto known = device.shader_binaries.find(hash128({static_cast<const uint8_t*>(info.pCode), info.codeSize}));
  if (known == device.shader_binaries.end()) return false;
  const Result<CallRef> creation = decode(known->second, arena);
  if (!creation) return false;
  const VkShaderCreateInfoEXT& original = *creation->get<args::vkCreateShadersEXT>().pCreateInfos;
  info.codeType = original.codeType;
  info.codeSize = original.codeSize;
  info.pCode = original.pCode;
  info.pName = original.pName;
  info.pSpecializationInfo = original.pSpecializationInfo;
  return true;
}

// Nothing but the driver can read its binaries. One that we do not know is declined, as it would be after an update of
// the driver, and the program falls back on its SPIR-V.
void create_shaders(Device& device, args::vkCreateShadersEXT& call) {
  Arena arena;
  const std::span infos = arena.copy(items(call.pCreateInfos, call.createInfoCount));
  if (!std::ranges::all_of(infos, [&](auto& info) { return restore_spirv(device, info, arena); })) {
    std::fill_n(call.pShaders, call.createInfoCount, VK_NULL_HANDLE);
    call.result = VK_INCOMPATIBLE_SHADER_BINARY_EXT;
    return;
  }
  args::vkCreateShadersEXT sent = call;
  sent.pCreateInfos = infos.data();
  create_several<args::vkCreateShadersEXT, &args::vkCreateShadersEXT::pShaders>(device, sent);
  call.result = sent.result;
}

void name(Device& device, VkObjectType type, uint64_t handle, const char* text) {
  const std::scoped_lock lock(device.mutex);
  Object* object = device.handles.find(type, handle).value;
  if (object == nullptr) return;
  object->name = text != nullptr ? text : "";
  if (device.capturer) device.capturer->write(record::Name{object->id, object->name});
}

void name_with_debug_utils(Device& device, args::vkSetDebugUtilsObjectNameEXT& call) {
  name(device, call.pNameInfo->objectType, call.pNameInfo->objectHandle, call.pNameInfo->pObjectName);
  device.forward(call);
}

// Not forwarded, as the driver may not have the extension. Its types have the core's numbers, but for the swapchain.
void name_with_debug_marker(Device& device, args::vkDebugMarkerSetObjectNameEXT& call) {
  const VkDebugReportObjectTypeEXT type = call.pNameInfo->objectType;
  name(device,
       type == VK_DEBUG_REPORT_OBJECT_TYPE_SWAPCHAIN_KHR_EXT ? VK_OBJECT_TYPE_SWAPCHAIN_KHR
                                                             : static_cast<VkObjectType>(type),
       call.pNameInfo->object, call.pNameInfo->pObjectName);
}

void destroy_device(Device& device, args::vkDestroyDevice& call) {
  const PFN_vkDestroyDevice next = device.next.vkDestroyDevice;
  Device::remove(device);
  next(call.device, call.pAllocator);
}

}  // namespace

void forward_and_track(Device& device, CallRef call) {
  device.forward(call);
  if (call.result() != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  device.track(call);
}

void add_object_hooks(Hooks& hooks) {
  using namespace args;
  for (size_t index = 0; index < call_count; ++index) {
    const schema::CallInfo& info = schema::calls[index];
    if (!info.recorded) continue;
    if (created_member(static_cast<Call>(index)) != nullptr) hooks.hooks[index] = create;
    if (std::string_view(info.arguments.name).starts_with("vkDestroy")) hooks.hooks[index] = destroy;
  }
  hooks.add<vkFreeMemory, destroy_addressed<vkFreeMemory, Memory, &vkFreeMemory::memory>>();
  hooks.add<vkDestroyBuffer, destroy_addressed<vkDestroyBuffer, Buffer, &vkDestroyBuffer::buffer>>();
  hooks.add({Call::vkResetQueryPool}, forward_and_track);
  hooks.add<vkCreateBuffer, create_buffer>();
  hooks.add<vkCreateImage, create_image>();
  hooks.add<vkCreateFramebuffer, create_framebuffer>();
  hooks.add<vkGetDeviceBufferMemoryRequirements, query_buffer>();
  hooks.add<vkGetDeviceImageMemoryRequirements, query_widened<vkGetDeviceImageMemoryRequirements>>();
  hooks.add<vkGetDeviceImageSubresourceLayout, query_widened<vkGetDeviceImageSubresourceLayout>>();
  hooks.add<vkCreateGraphicsPipelines,
            create_several<vkCreateGraphicsPipelines, &vkCreateGraphicsPipelines::pPipelines>>();
  hooks
      .add<vkCreateComputePipelines, create_several<vkCreateComputePipelines, &vkCreateComputePipelines::pPipelines>>();
  hooks.add<vkCreateRayTracingPipelinesKHR, create_ray_pipelines>();
  hooks.add<vkCreateAccelerationStructureKHR, create_structure>();
  hooks.add<vkCreateShadersEXT, create_shaders>();
  hooks.add<vkGetShaderBinaryDataEXT, get_shader_binary>();
  hooks.add<vkSetDebugUtilsObjectNameEXT, name_with_debug_utils>();
  hooks.add<vkDebugMarkerSetObjectNameEXT, name_with_debug_marker>();
  hooks.add({Call::vkDebugMarkerSetObjectTagEXT}, [](Device&, CallRef) {});
  hooks.add<vkDestroyDevice, destroy_device>();
}

}  // namespace gpuwhy::layer
