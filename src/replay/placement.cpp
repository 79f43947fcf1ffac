#include "replay/placement.h"

#include "base/fixed_mapping.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using Run = record::HostWrite::Run;

// Few allocations, as drivers limit their number, but none so large that it needs a rare free range.
constexpr uint64_t block_bytes = uint64_t{256} << 20;
constexpr uint64_t page_bytes = 4096;
// Room for a driver's padding after the last buffer at a fixed address.
constexpr uint64_t padding_bytes = 256;

bool made_alike(const VkImageCreateInfo& a, const VkImageCreateInfo& b) {
  const auto key = [](const VkImageCreateInfo& i) {
    return std::tie(i.flags, i.imageType, i.format, i.extent.width, i.extent.height, i.extent.depth, i.mipLevels,
                    i.arrayLayers, i.samples, i.tiling, i.usage);
  };
  return key(a) == key(b);
}

ByteRange range_of(const Run& run) {
  return {run.offset, run.offset + run.bytes.size()};
}

ByteView part_of(const Run& run, ByteRange part) {
  return run.bytes.subspan(part.begin - run.offset, part.size());
}

}  // namespace

Result<std::unique_ptr<Placement>> Placement::reserve(const Setup& setup) {
  std::unique_ptr<Placement> placement(new Placement(setup));
  placement->group_buffers();
  placement->group_images();
  RangeSet pages;
  for (const Group& group : placement->buffers_) {
    if (group.address == 0) continue;
    pages.add({group.address / page_bytes * page_bytes,
               round_up(group.address + group.captured.size() + padding_bytes, page_bytes)});
  }
  for (const ByteRange addresses : pages.within()) placement->reserved_.emplace_back(addresses, map_at(addresses));
  return placement;
}

void Placement::group_buffers() {
  std::vector<Buffer*> buffers = setup_.graph.all<Buffer>();
  std::erase_if(buffers, [](const Buffer* buffer) { return !Setup::is_placed(*buffer); });
  std::ranges::stable_sort(buffers, {},
                           [](const Buffer* buffer) { return std::pair(buffer->memory, buffer->memory_offset); });
  const bool keeps_addresses = setup_.keeps_addresses();
  for (Buffer* buffer : buffers) {
    if (buffers_.empty() || buffers_.back().members[0]->memory != buffer->memory ||
        buffers_.back().captured.end <= buffer->memory_offset) {
      buffers_.push_back({.captured = buffer->in_memory()});
    }
    Group& group = buffers_.back();
    group.members.push_back(buffer);
    group.captured.end = std::max(group.captured.end, buffer->in_memory().end);
    if (keeps_addresses && buffer->address != 0)
      group.address = buffer->address - (buffer->memory_offset - group.captured.begin);
    group.holds_indirect_arguments |= (buffer->usage & VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT) != 0;
    with_addresses_ |= (buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  }
}

void Placement::group_images() {
  std::multimap<std::pair<ObjectId, uint64_t>, size_t> by_place;
  for (Image* image : setup_.graph.all<Image>()) {
    if (!Setup::is_placed(*image)) continue;
    if (image->info.tiling == VK_IMAGE_TILING_LINEAR) {
      linear_images_.push_back({.members = {image}});
      continue;
    }
    const auto [first, end] = by_place.equal_range({image->memory, image->memory_offset});
    const auto alike = std::find_if(first, end, [&](const auto& entry) {
      return made_alike(static_cast<const Image*>(tiled_images_[entry.second].members[0])->info, image->info);
    });
    if (alike == end && image->memory != ObjectId::none)
      by_place.emplace(std::pair(image->memory, image->memory_offset), tiled_images_.size());
    Group& group = alike != end ? tiled_images_[alike->second] : tiled_images_.emplace_back();
    group.members.push_back(image);
    // GENERAL may stand for PREINITIALIZED, which the snapshot holds no texels for.
    group.starts_defined |=
        std::ranges::none_of(setup_.first_layouts.at(image->id),
                             [](VkImageLayout layout) {
                               return layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == VK_IMAGE_LAYOUT_GENERAL;
                             }) &&
        image->swapchain == ObjectId::none;
  }
}

Result<void> Placement::measure(const Gpu& gpu, Group& group) const {
  for (const Resource* member : group.members) {
    VkMemoryRequirements needs;
    uint64_t offset = 0;
    if (member->type == Buffer::object_type) {
      gpu.vk->vkGetBufferMemoryRequirements(gpu.device, member->as<VkBuffer>(), &needs);
      offset = member->memory_offset - group.captured.begin;
    } else {
      gpu.vk->vkGetImageMemoryRequirements(gpu.device, member->as<VkImage>(), &needs);
    }
    // The group starts as far past a multiple of its alignment as it did, so each member is as aligned as it was.
    if (member->type == Buffer::object_type && group.members.size() > 1 &&
        member->memory_offset % needs.alignment != 0) {
      return fail("buffer {} overlaps another at an offset that this device does not allow; use a device like {}",
                  std::to_underlying(member->id), setup_.header.device);
    }
    group.needs = {std::max(group.needs.size, round_up(offset + needs.size, 4)),
                   std::max({group.needs.alignment, needs.alignment, uint64_t{4}}),
                   group.needs.memoryTypeBits & needs.memoryTypeBits};
  }
  return {};
}

Result<void> Placement::add_block(const Gpu& gpu, Owner& owner, VkMemoryRequirements needs, bool of_buffers,
                                  void* host) {
  const DeviceFunctions& vk = *gpu.vk;
  constexpr auto host_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                  host_type};
  Block block{.size = needs.size};
  block.whole = TRY(owner.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                                 {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, host != nullptr ? &external : nullptr, 0,
                                  needs.size, VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                                 "vkCreateBuffer"));
  VkMemoryRequirements whole;
  vk.vkGetBufferMemoryRequirements(gpu.device, block.whole, &whole);
  if ((needs.memoryTypeBits & whole.memoryTypeBits) != 0) {
    needs = {whole.size, 1, needs.memoryTypeBits & whole.memoryTypeBits};
  } else {
    block.whole = VK_NULL_HANDLE;
  }

  const VkImportMemoryHostPointerInfoEXT import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                host_type, host};
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        host != nullptr ? &import : nullptr, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  block.memory = TRY(
      owner.allocate(needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, of_buffers && with_addresses_ ? &flags : nullptr));
  if (block.whole != VK_NULL_HANDLE)
    TRY(check(vk.vkBindBufferMemory(gpu.device, block.whole, block.memory, 0), "vkBindBufferMemory"));
  blocks_.push_back(block);
  return {};
}

Result<void> Placement::pack(const Gpu& gpu, Owner& owner, std::span<Group> groups, bool of_buffers) {
  std::map<uint32_t, std::vector<Group*>> by_types;
  for (Group& group : groups) {
    TRY(measure(gpu, group));
    if (group.address == 0) by_types[group.needs.memoryTypeBits].push_back(&group);
  }
  for (const auto& [types, alike] : by_types) {
    uint64_t used = 0;
    for (Group* group : alike) {
      if (used > 0 && used + group->needs.size > block_bytes) {
        TRY(add_block(gpu, owner, {std::exchange(used, 0), 1, types}, of_buffers, nullptr));
      }
      const uint64_t lead = group->members.size() > 1 ? group->captured.begin % group->needs.alignment : 0;
      group->block = blocks_.size();
      group->offset = round_up(used, group->needs.alignment) + lead;
      used = group->offset + group->needs.size;
    }
    TRY(add_block(gpu, owner, {used, 1, types}, of_buffers, nullptr));
  }
  return {};
}

Result<void> Placement::bind_members(const Gpu& gpu, const Group& group) const {
  const DeviceFunctions& vk = *gpu.vk;
  VkDeviceMemory memory = blocks_[group.block].memory;
  for (const Resource* member : group.members) {
    if (member->type == Image::object_type) {
      TRY(check(vk.vkBindImageMemory(gpu.device, member->as<VkImage>(), memory, group.offset), "vkBindImageMemory"));
      continue;
    }
    const uint64_t offset = group.offset + member->memory_offset - group.captured.begin;
    TRY(check(vk.vkBindBufferMemory(gpu.device, member->as<VkBuffer>(), memory, offset), "vkBindBufferMemory"));
    const auto& buffer = *static_cast<const Buffer*>(member);
    const uint64_t wanted = (buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 ? buffer.address : 0;
    const VkBufferDeviceAddressInfo asked{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          member->as<VkBuffer>()};
    if (group.address != 0 && wanted != 0 && vk.vkGetBufferDeviceAddress(gpu.device, &asked) != wanted) {
      return fail("buffer {} cannot be given the device address that it had; use the driver that made the capture, {}",
                  std::to_underlying(member->id), setup_.header.driver);
    }
  }
  return {};
}

Result<void> Placement::place_at_mappings(const Gpu& gpu, Owner& owner) {
  for (const Reserved& reserved : reserved_) {
    if (reserved.mapping == nullptr) {
      return fail(
          "the capture uses device addresses, and {:#x} cannot be had again; try once more, on a device like {}",
          reserved.addresses.begin, setup_.header.device);
    }
    VkMemoryHostPointerPropertiesEXT allowed{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    TRY(check(gpu.vk->vkGetMemoryHostPointerPropertiesEXT(
                  gpu.device, VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, reserved.mapping.get(), &allowed),
              "vkGetMemoryHostPointerPropertiesEXT"));
    TRY(add_block(gpu, owner, {reserved.addresses.size(), 1, allowed.memoryTypeBits}, true, reserved.mapping.get()));
  }
  for (Group& group : buffers_) {
    if (group.address == 0) continue;
    const auto holder = std::ranges::upper_bound(reserved_, group.address, {},
                                                 [](const Reserved& one) { return one.addresses.begin; }) -
                        1;
    group.block = holder - reserved_.begin();
    group.offset = group.address - holder->addresses.begin;
  }
  return {};
}

// The driver gives an address again only to an allocation of the same size and type, with its buffers where they were.
Result<void> Placement::place_as_captured(const Gpu& gpu, Owner& owner) {
  const DeviceFunctions& vk = *gpu.vk;
  std::map<ObjectId, std::vector<Group*>> by_memory;
  for (Group& group : buffers_) {
    if (group.address != 0) by_memory[group.members[0]->memory].push_back(&group);
  }
  for (const auto& [id, groups] : by_memory) {
    const auto* memory = setup_.graph.find<Memory>(id);
    if (memory == nullptr || memory->type_index >= gpu.memory.memoryTypeCount)
      return record::damaged(record::Type::address);
    uint64_t used = 0;
    for (Group* group : groups) {
      TRY(measure(gpu, *group));
      group->block = blocks_.size();
      group->offset = group->captured.begin;
      used = std::max(used, group->offset + group->needs.size);
    }
    const VkMemoryOpaqueCaptureAddressAllocateInfo opaque{VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO,
                                                          nullptr, memory->opaque_address};
    const VkMemoryAllocateFlagsInfo flags{
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &opaque,
        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT};
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, memory->size, memory->type_index};
    Block& block = blocks_.emplace_back();
    const VkResult result = vk.vkAllocateMemory(gpu.device, &info, nullptr, &block.memory);
    if (result == VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS) {
      return fail("memory {} cannot be given the device address that it had; use the driver that made the capture, {}",
                  std::to_underlying(id), setup_.header.driver);
    }
    TRY(check(result, "vkAllocateMemory"));
    owner.adopt(block.memory, vk.vkFreeMemory);
    block.size = std::min(used, memory->size);
  }
  // Only now, as a driver may give addresses to buffers.
  for (Block& block : blocks_) {
    block.whole = TRY(
        owner.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                     {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, block.size, VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                     "vkCreateBuffer"));
    TRY(check(vk.vkBindBufferMemory(gpu.device, block.whole, block.memory, 0), "vkBindBufferMemory"));
  }
  return {};
}

Result<void> Placement::place(const Device& device, Owner& owner) {
  const Gpu& gpu = device.gpu();
  if (device.address_route() == AddressRoute::opaque) {
    reserved_.clear();
    TRY(place_as_captured(gpu, owner));
  } else {
    TRY(place_at_mappings(gpu, owner));
  }
  // Each sort has blocks of its own, so that bufferImageGranularity never matters.
  for (std::vector<Group>* groups : {&buffers_, &linear_images_, &tiled_images_}) {
    TRY(pack(gpu, owner, *groups, groups == &buffers_));
    for (const Group& group : *groups) TRY(bind_members(gpu, group));
  }
  return {};
}

void Placement::fill_undefined(Batch& batch, uint32_t pattern) const {
  for (const std::vector<Group>* groups : {&buffers_, &linear_images_, &tiled_images_}) {
    for (const Group& group : *groups) {
      VkBuffer whole = blocks_[group.block].whole;
      if (group.starts_defined || whole == VK_NULL_HANDLE) continue;
      // Groups at fixed addresses overlap if the program freed one and was given its address again.
      if (group.address != 0) batch.barrier();
      batch.gpu().vk->vkCmdFillBuffer(batch.commands(), whole, group.offset,
                                      std::min(group.needs.size, (blocks_[group.block].size - group.offset) / 4 * 4),
                                      group.holds_indirect_arguments ? 0 : pattern);
    }
  }
  batch.barrier();
}

Result<void> Placement::write(Transfer& transfer, ObjectId memory, std::span<const Run> runs) const {
  std::map<size_t, std::vector<Transfer::BufferWrite>> by_block;
  const auto end_of = [](const Group& group) { return std::pair(group.members[0]->memory, group.captured.end); };
  for (const Run& run : runs) {
    auto group = std::ranges::upper_bound(buffers_, std::pair(memory, run.offset), {}, end_of);
    for (; group != buffers_.end() && group->members[0]->memory == memory; ++group) {
      const ByteRange part = range_of(run).clipped(group->captured);
      if (part.empty()) break;
      by_block[group->block].push_back({group->offset + part.begin - group->captured.begin, part_of(run, part)});
    }
  }
  for (const auto& [block, writes] : by_block) TRY(transfer.write(blocks_[block].whole, writes));
  for (const Group& group : linear_images_) {
    if (group.members[0]->memory == memory) TRY(write_linear(transfer, group, runs));
  }
  return {};
}

// Row by row, as this device may leave other gaps between rows than the captured one did.
Result<void> Placement::write_linear(Transfer& transfer, const Group& group, std::span<const Run> runs) const {
  const auto& image = *static_cast<const Image*>(group.members[0]);
  const Gpu& gpu = transfer.batch().gpu();
  std::vector<Transfer::BufferWrite> writes;
  for (const auto& [at, theirs] : image.linear_layouts) {
    const VkImageSubresource asked{static_cast<VkImageAspectFlags>(at.aspect), at.mip, at.layer};
    VkSubresourceLayout ours;
    gpu.vk->vkGetImageSubresourceLayout(gpu.device, image.as<VkImage>(), &asked, &ours);
    const VkExtent3D extent = image.extent_of(at);
    const uint64_t row_bytes = image.size_of({at, 0, {}, {extent.width, 1, 1}});
    if (row_bytes == 0 || theirs.rowPitch == 0) continue;
    const uint64_t rows = image.size_of({at, 0, {}, {extent.width, extent.height, 1}}) / row_bytes;
    for (uint64_t z = 0; z < extent.depth; ++z) {
      const uint64_t slice = image.memory_offset + theirs.offset + z * theirs.depthPitch;
      for (const Run& run : runs) {
        for (uint64_t y = run.offset > slice ? (run.offset - slice) / theirs.rowPitch : 0; y < rows; ++y) {
          const uint64_t row = slice + y * theirs.rowPitch;
          if (row >= range_of(run).end) break;
          const ByteRange part = range_of(run).clipped({row, row + row_bytes});
          if (part.empty()) continue;
          writes.push_back({group.offset + ours.offset + z * ours.depthPitch + y * ours.rowPitch + part.begin - row,
                            part_of(run, part)});
        }
      }
    }
  }
  if (!writes.empty() && blocks_[group.block].whole == VK_NULL_HANDLE) {
    return fail("this device cannot write to the memory of linear image {}; choose another with --gpu",
                std::to_underlying(image.id));
  }
  return transfer.write(blocks_[group.block].whole, writes);
}

}  // namespace gpuwhy::replay
