// Building acceleration structures, and the addresses and handles that a program then keeps in its buffers.

#include "layer/addresses.h"
#include "layer/capturer.h"
#include "layer/hooks.h"
#include "vulkan/state/builds.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

void build(CommandBuffer& commands, const BuildCall& call) {
  commands.scratch.reset();
  BuildCall flat = flattened(call, commands.scratch);
  commands.followed.push_back(commands.calls.size());
  record_command(commands, flat);
}

void get_structure_address(Device& device, args::vkGetAccelerationStructureDeviceAddressKHR& call) {
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  auto* structure = device.live<AccelerationStructure>(call.pInfo->accelerationStructure);
  if (structure == nullptr || std::exchange(structure->address, call.result) == call.result) return;
  if (device.capturer) device.capturer->write(record::StructureAddress{structure->id, structure->address});

  // Its buffer must stay in its place too, though the program may never ask where that is.
  auto* buffer = device.graph.find<Buffer>(structure->buffer);
  if (buffer == nullptr || !buffer->alive || buffer->address != 0) return;
  const VkBufferDeviceAddressInfo asked{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer->as<VkBuffer>()};
  const bool may_ask = (buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  track_address(device, *buffer,
                may_ask ? device.next.vkGetBufferDeviceAddress(call.device, &asked) : call.result - structure->offset);
}

void get_group_handles(Device& device, args::vkGetRayTracingShaderGroupHandlesKHR& call) {
  constexpr size_t size = record::GroupHandle::bytes;
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  const ObjectId pipeline = device.id_of(VK_OBJECT_TYPE_PIPELINE, call.pipeline);
  if (call.result != VK_SUCCESS || pipeline == ObjectId::none) return;
  for (uint32_t index = 0; index < std::min<size_t>(call.groupCount, call.dataSize / size); ++index) {
    const ByteView handle(static_cast<const uint8_t*>(call.pData) + index * size, size);
    const uint32_t group = call.firstGroup + index;
    const bool added = device.group_handles[pipeline].try_emplace(group, handle.begin(), handle.end()).second;
    if (added && device.capturer) device.capturer->write(record::GroupHandle{pipeline, group, handle});
  }
}

void note_hidden(Device& device, CallRef call) {
  device.note(std::format("the program calls {}, whose feature gpuwhy hides because it cannot replay it", call.name()),
              true);
}

}  // namespace

void add_ray_hooks(Hooks& hooks) {
  using namespace args;
  hooks.add_recorder<vkCmdBuildAccelerationStructuresKHR, build>();
  hooks.add<vkGetAccelerationStructureDeviceAddressKHR, get_structure_address>();
  hooks.add<vkGetRayTracingShaderGroupHandlesKHR, get_group_handles>();
  hooks.add({Call::vkBuildAccelerationStructuresKHR, Call::vkCopyAccelerationStructureKHR,
             Call::vkCopyMemoryToAccelerationStructureKHR},
            [](Device& device, CallRef call) {
              note_hidden(device, call);
              device.forward(call);
            });
  for (const Call hidden : {Call::vkCmdBuildAccelerationStructuresIndirectKHR, Call::vkCmdTraceRaysIndirect2KHR}) {
    hooks.recorders[Hooks::index(hidden)] = [](CommandBuffer& commands, CallRef call) {
      note_hidden(commands.device, call);
    };
  }
}

}  // namespace gpuwhy::layer
