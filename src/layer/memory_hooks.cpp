// Binding and mapping memory.

#include "layer/addresses.h"
#include "layer/capturer.h"
#include "layer/hooks.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// The memory of this device that was exported as this file, if any.
ObjectId exported_as(Device& device, int descriptor) {
  const std::optional<FileIdentity> file = FileIdentity::of(descriptor);
  const std::scoped_lock lock(device.mutex);
  const auto found = std::ranges::find_if(device.exports, [&](const auto& entry) { return entry.second == file; });
  if (found == device.exports.end()) return ObjectId::none;
  const ObjectId memory = found->first;
  // Importing closes the descriptor, whose number then means nothing.
  if (found->second.descriptor >= 0) device.exports.erase(found);
  const ObjectId earlier = device.graph.find<Memory>(memory)->origin;
  return earlier != ObjectId::none ? earlier : memory;
}

void export_memory(Device& device, args::vkGetMemoryFdKHR& call) {
  device.forward(call);
  const std::optional<FileIdentity> file = call.result == VK_SUCCESS ? FileIdentity::of(*call.pFd) : std::nullopt;
  const std::scoped_lock lock(device.mutex);
  const auto* memory = device.live<Memory>(call.pGetFdInfo->memory);
  if (!file || memory == nullptr) return;
  std::erase_if(device.exports, [&](const auto& entry) { return entry.second == file; });
  device.exports.emplace(memory->id, *file);
}

void allocate(Device& device, args::vkAllocateMemory& call) {
  const void* chain = call.pAllocateInfo->pNext;
  const auto* shared = find_in_chain<VkImportMemoryFdInfoKHR>(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
  const bool imports_file = shared != nullptr && shared->handleType != 0;
  const ObjectId origin = imports_file ? exported_as(device, shared->fd) : ObjectId::none;
  Arena arena;
  const VkMemoryAllocateInfo info = for_driver(device, *call.pAllocateInfo, arena);
  args::vkAllocateMemory sent{call.device, &info, call.pAllocator, call.pMemory};
  device.forward(sent);
  call.result = sent.result;
  if (call.result != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  auto* memory = static_cast<Memory*>(device.track_created(call));
  if (memory == nullptr) return;
  track_opaque_address(device, *memory, info);
  const auto* host =
      find_in_chain<VkImportMemoryHostPointerInfoEXT>(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
  if (host != nullptr && host->handleType != 0) {
    device.mappings[memory->id] = {
        static_cast<uint8_t*>(host->pHostPointer), {0, call.pAllocateInfo->allocationSize}, true};
  }
  memory->origin = origin;
  if (origin != ObjectId::none) {
    if (device.capturer) device.capturer->write(record::SharedMemory{memory->id, origin});
  } else if (imports_file) {
    device.note("the program imports memory; what others write to it during the capture is not recorded", false);
  }
}

void track_bound(Device& device, args::vkBindBufferMemory call) {
  device.track(call);
  const auto* buffer = device.live<Buffer>(call.buffer);
  if (buffer != nullptr && device.capturer) device.capturer->host_memory().bound(*buffer);
}

void track_bound(Device& device, args::vkBindImageMemory call) {
  device.track(call);
  auto* image = device.live<Image>(call.image);
  if (image == nullptr) return;
  if (call.memory != VK_NULL_HANDLE && (image->info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) == 0) {
    VkMemoryRequirements needs;
    device.next.vkGetImageMemoryRequirements(call.device, call.image, &needs);
    device.graph.set_footprint(*image, needs.size);
    if (device.capturer) device.capturer->write(record::Footprint{image->id, image->footprint});
  }
  if (image->info.tiling == VK_IMAGE_TILING_LINEAR && image->linear_layouts.empty()) {
    image->for_each(image->whole(), [&](const Subresource& at) {
      const VkImageSubresource asked{static_cast<VkImageAspectFlags>(at.aspect), at.mip, at.layer};
      device.next.vkGetImageSubresourceLayout(call.device, call.image, &asked,
                                              &image->linear_layouts.emplace_back(at).layout);
    });
    if (device.capturer) device.capturer->write(record::LinearLayouts{image->id, image->linear_layouts});
  }
  if (device.capturer) device.capturer->host_memory().bound(*image);
}

template <class Args>
void bind_memory(Device& device, Args& call) {
  device.forward(call);
  if (call.result != VK_SUCCESS) return;
  const std::scoped_lock lock(device.mutex);
  if constexpr (std::is_same_v<Args, args::vkBindBufferMemory2>) {
    for (const auto& info : items(call.pBindInfos, call.bindInfoCount)) {
      track_bound(device, args::vkBindBufferMemory{call.device, info.buffer, info.memory, info.memoryOffset});
    }
  } else if constexpr (std::is_same_v<Args, args::vkBindImageMemory2>) {
    for (const auto& info : items(call.pBindInfos, call.bindInfoCount)) {
      track_bound(device, args::vkBindImageMemory{call.device, info.image, info.memory, info.memoryOffset});
    }
  } else {
    track_bound(device, call);
  }
}

// The driver has mapped all of the memory; this gives the program the part that it asked for.
void track_mapped(Device& device, VkDeviceMemory handle, uint64_t offset, uint64_t size, void*& pointer) {
  auto* base = static_cast<uint8_t*>(pointer);
  pointer = base + offset;
  const auto* memory = device.live<Memory>(handle);
  if (memory == nullptr || device.mappings.contains(memory->id)) return;
  device.mappings[memory->id] = {base, {offset, offset + std::min(size, memory->size - offset)}};
  if (device.capturer) device.capturer->host_memory().mapped(memory->id);
}

// The lock covers the driver's call, because a capture maps memory too.
void map(Device& device, args::vkMapMemory& call) {
  const std::scoped_lock lock(device.mutex);
  args::vkMapMemory whole{call.device, call.memory, 0, VK_WHOLE_SIZE, call.flags, call.ppData};
  device.forward(whole);
  call.result = whole.result;
  if (call.result == VK_SUCCESS) track_mapped(device, call.memory, call.offset, call.size, *call.ppData);
}

void map2(Device& device, args::vkMapMemory2& call) {
  const std::scoped_lock lock(device.mutex);
  const VkMemoryMapInfo& asked = *call.pMemoryMapInfo;
  const VkMemoryMapInfo info{asked.sType, asked.pNext, asked.flags, asked.memory, 0, VK_WHOLE_SIZE};
  args::vkMapMemory2 whole{call.device, &info, call.ppData};
  device.forward(whole);
  call.result = whole.result;
  if (call.result == VK_SUCCESS) track_mapped(device, asked.memory, asked.offset, asked.size, *call.ppData);
}

void unmap(Device& device, CallRef call) {
  const auto* first = call.as<args::vkUnmapMemory>();
  VkDeviceMemory handle = first != nullptr ? first->memory : call.get<args::vkUnmapMemory2>().pMemoryUnmapInfo->memory;
  const std::scoped_lock lock(device.mutex);
  const auto mapping = device.mappings.find(device.id_of(Memory::object_type, handle));
  if (mapping != device.mappings.end() && !mapping->second.imported) {
    if (device.capturer) device.capturer->host_memory().journal_changes(mapping->first);
    device.mappings.erase(mapping);
  }
  device.forward(call);
}

// What appears in non-coherent memory when it is invalidated was written by the GPU.
void invalidate(Device& device, args::vkInvalidateMappedMemoryRanges& call) {
  const std::scoped_lock lock(device.mutex);
  if (!device.capturer) return device.forward(call);
  HostMemory& host = device.capturer->host_memory();
  for (const VkMappedMemoryRange& range : items(call.pMemoryRanges, call.memoryRangeCount)) {
    const auto* memory = device.live<Memory>(range.memory);
    if (memory == nullptr || host.has_property(*memory, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) continue;
    host.journal_changes(memory->id);
    host.device_wrote(memory->id, {range.offset, range.offset + std::min(range.size, memory->size - range.offset)});
  }
  device.forward(call);
  host.adopt_device_writes();
}

void get_address(Device& device, args::vkGetBufferDeviceAddress& call) {
  device.forward(call);
  const std::scoped_lock lock(device.mutex);
  if (auto* buffer = device.live<Buffer>(call.pInfo->buffer)) track_address(device, *buffer, call.result);
}

}  // namespace

void add_memory_hooks(Hooks& hooks) {
  using namespace args;
  hooks.add<vkAllocateMemory, allocate>();
  hooks.add<vkBindBufferMemory, bind_memory<vkBindBufferMemory>>();
  hooks.add<vkBindBufferMemory2, bind_memory<vkBindBufferMemory2>>();
  hooks.add<vkBindImageMemory, bind_memory<vkBindImageMemory>>();
  hooks.add<vkBindImageMemory2, bind_memory<vkBindImageMemory2>>();
  hooks.add<vkGetMemoryFdKHR, export_memory>();
  hooks.add<vkMapMemory, map>();
  hooks.add<vkMapMemory2, map2>();
  hooks.add({Call::vkUnmapMemory, Call::vkUnmapMemory2}, unmap);
  hooks.add<vkInvalidateMappedMemoryRanges, invalidate>();
  hooks.add<vkGetBufferDeviceAddress, get_address>();
}

}  // namespace gpuwhy::layer
