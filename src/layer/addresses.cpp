#include "layer/addresses.h"

#include "layer/capturer.h"
#include "vulkan/codec/chain.h"
#include "vulkan/codec/decode.h"
#include "vulkan/transfer/usage.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// Sets `capture_replay` in the structure with `tag`, if the program has set `used` there and the driver offers it.
template <class Features>
bool enable(const Instance& instance, VkPhysicalDevice physical, const void*& chain, VkStructureType tag,
            VkBool32 Features::* used, VkBool32 Features::* capture_replay, Arena& arena) {
  const auto* asked = find_in_chain<Features>(chain, tag);
  if (asked == nullptr || asked->*used == VK_FALSE || instance.next.vkGetPhysicalDeviceFeatures2 == nullptr)
    return false;
  Features offered{tag};
  VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &offered};
  instance.next.vkGetPhysicalDeviceFeatures2(physical, &head);
  if (offered.*capture_replay == VK_FALSE) return false;
  auto* changed = static_cast<Features*>(copy_chain_to(chain, tag, arena));
  if (changed != nullptr) changed->*capture_replay = VK_TRUE;
  return changed != nullptr;
}

// Imported memory cannot be given an address, and a buffer that is not external cannot be bound to it.
bool is_repeatable(const Device& device, const VkBufferCreateInfo& info) {
  const auto* external =
      find_in_chain<VkExternalMemoryBufferCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
  return device.repeatable.buffers && (buffer_usage(info) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 &&
         (external == nullptr || external->handleTypes == 0);
}

bool has_flag(const VkMemoryAllocateInfo& info, VkMemoryAllocateFlags flag) {
  const auto* flags =
      find_in_chain<VkMemoryAllocateFlagsInfo>(info.pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  return flags != nullptr && (flags->flags & flag) != 0;
}

template <class Import>
bool imports(const VkMemoryAllocateInfo& info, VkStructureType tag) {
  const auto* import = find_in_chain<Import>(info.pNext, tag);
  return import != nullptr && import->handleType != 0;
}

}  // namespace

Repeatable enable_repeatable(const Instance& instance, VkPhysicalDevice physical, const void*& chain, Arena& arena) {
  using Core = VkPhysicalDeviceVulkan12Features;
  using Addresses = VkPhysicalDeviceBufferDeviceAddressFeatures;
  using Structures = VkPhysicalDeviceAccelerationStructureFeaturesKHR;
  Repeatable repeatable;
  repeatable.buffers =
      enable(instance, physical, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
             &Core::bufferDeviceAddress, &Core::bufferDeviceAddressCaptureReplay, arena) ||
      enable(instance, physical, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
             &Addresses::bufferDeviceAddress, &Addresses::bufferDeviceAddressCaptureReplay, arena);
  repeatable.structures =
      repeatable.buffers &&
      enable(instance, physical, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
             &Structures::accelerationStructure, &Structures::accelerationStructureCaptureReplay, arena);
  return repeatable;
}

VkBufferCreateInfo for_driver(const Device& device, const VkBufferCreateInfo& info, Arena& arena) {
  if (!is_repeatable(device, info)) return widened(info, Reach::read, arena);
  // Replay must create it identically, and has to write to it.
  VkBufferCreateInfo changed = widened(info, Reach::read_and_write, arena);
  changed.flags |= VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
  return changed;
}

VkMemoryAllocateInfo for_driver(const Device& device, VkMemoryAllocateInfo info, Arena& arena) {
  if (!device.repeatable.buffers || !has_flag(info, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) ||
      imports<VkImportMemoryFdInfoKHR>(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR) ||
      imports<VkImportMemoryHostPointerInfoEXT>(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT)) {
    return info;
  }
  if (void* flags = copy_chain_to(info.pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, arena))
    static_cast<VkMemoryAllocateFlagsInfo*>(flags)->flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
  // Replay binds a buffer of its own to it too. Only an external buffer can require a dedicated allocation.
  if (find_in_chain<void>(info.pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO) != nullptr) return info;
  if (void* dedicated = copy_chain_to(info.pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, arena))
    static_cast<VkMemoryDedicatedAllocateInfo*>(dedicated)->buffer = VK_NULL_HANDLE;
  return info;
}

void track_opaque_address(Device& device, Memory& memory, const VkMemoryAllocateInfo& info) {
  if (!has_flag(info, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)) return;
  const VkDeviceMemoryOpaqueCaptureAddressInfo asked{VK_STRUCTURE_TYPE_DEVICE_MEMORY_OPAQUE_CAPTURE_ADDRESS_INFO,
                                                     nullptr, memory.as<VkDeviceMemory>()};
  memory.opaque_address = device.next.vkGetDeviceMemoryOpaqueCaptureAddress(device.gpu.device, &asked);
}

void track_address(Device& device, Buffer& buffer, uint64_t address) {
  if (std::exchange(buffer.address, address) == address) return;
  Arena arena;
  const Result<CallRef> creation = decode(buffer.creation, arena);
  if (creation && is_repeatable(device, *creation->get<args::vkCreateBuffer>().pCreateInfo)) {
    const VkBufferDeviceAddressInfo asked{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.as<VkBuffer>()};
    buffer.opaque_address = device.next.vkGetBufferOpaqueCaptureAddress(device.gpu.device, &asked);
  }
  if (device.capturer) device.capturer->write(address_record(device, buffer));
}

record::Address address_record(const Device& device, const Buffer& buffer) {
  const auto* memory = device.graph.find<Memory>(buffer.memory);
  return {buffer.id, buffer.address, buffer.opaque_address, memory != nullptr ? memory->opaque_address : 0};
}

}  // namespace gpuwhy::layer
