#include "replay/placement.h"

#include "base/fixed_mapping.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using Run = record::HostWrite::Run;

// Few allocations, as drivers limit their number, but none so large that it needs a rare free range.
constexpr uint64_t block_bytes = uint64_t{256} << 20;
constexpr VkBufferUsageFlags block_usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr uint64_t page_bytes = 4096;
// Room for a driver's padding after the last buffer at a fixed address.
constexpr uint64_t padding_bytes = 256;

VkMemoryRequirements needs_of(const Gpu& gpu, const Resource& resource) {
  VkMemoryRequirements needs;
  if (resource.type == Buffer::object_type) {
    gpu.vk->vkGetBufferMemoryRequirements(gpu.device, resource.as<VkBuffer>(), &needs);
  } else {
    gpu.vk->vkGetImageMemoryRequirements(gpu.device, resource.as<VkImage>(), &needs);
  }
  return needs;
}

VkSubresourceLayout rows_of(const Gpu& gpu, const Image& image, const Subresource& at) {
  const VkImageSubresource asked{static_cast<VkImageAspectFlags>(at.aspect), at.mip, at.layer};
  VkSubresourceLayout rows;
  gpu.vk->vkGetImageSubresourceLayout(gpu.device, image.as<VkImage>(), &asked, &rows);
  return rows;
}

bool has_captured_rows(const Gpu& gpu, const Image& image) {
  return std::ranges::all_of(image.linear_layouts, [&](const LinearLayout& theirs) {
    const VkSubresourceLayout ours = rows_of(gpu, image, theirs.subresource);
    return ours.offset == theirs.layout.offset && ours.rowPitch == theirs.layout.rowPitch &&
           (image.info.extent.depth == 1 || ours.depthPitch == theirs.layout.depthPitch);
  });
}

// Where a member lies in its group. Images that are placed apart from buffers have no captured range.
uint64_t offset_in(ByteRange captured, const Resource& member) {
  return captured.empty() ? 0 : member.memory_offset - captured.begin;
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
  // The page at which the program faulted must not become our padding, or the driver's.
  const uint64_t fault_page = setup.fault_address / page_bytes * page_bytes;
  bool forbids = fault_page != 0;
  for (const Group& group : placement->buffers_) {
    if (group.address == 0) continue;
    if (group.address < fault_page + page_bytes && group.address + group.captured.size() > fault_page) forbids = false;
    pages.add({group.address / page_bytes * page_bytes,
               round_up(group.address + group.captured.size() + padding_bytes, page_bytes)});
  }
  if (forbids) {
    pages.remove({fault_page, fault_page + page_bytes});
    placement->forbidden_ = forbid({fault_page, fault_page + page_bytes});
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
        image->swapchain == ObjectId::none && !setup_.displaced_at_first.contains(image->id);
  }
}

std::span<const Placement::Group> Placement::groups_over(ObjectId memory, ByteRange range) const {
  const auto end_of = [](const Group& group) { return std::pair(group.members[0]->memory, group.captured.end); };
  const auto first = std::ranges::upper_bound(buffers_, std::pair(memory, range.begin), {}, end_of);
  return {first, std::find_if(first, buffers_.end(), [&](const Group& group) {
            return group.members[0]->memory != memory || group.captured.begin >= range.end;
          })};
}

// Gives whether the image now lies among the buffers and linear images that it overlapped.
bool Placement::join_aliases(const Gpu& gpu, Image& linear) {
  const std::span<const Group> others = groups_over(linear.memory, linear.in_memory());
  const auto is_other_linear = [&](const Image* image) { return image != &linear && !image->is_tiled(); };
  const bool has_aliases =
      !others.empty() ||
      std::ranges::any_of(setup_.graph.images_over(linear.memory, linear.in_memory()), is_other_linear);
  if (linear.footprint == 0 || !has_aliases || !has_captured_rows(gpu, linear)) return false;

  Group joined{.members = {&linear}, .captured = linear.in_memory()};
  for (const Group& other : others) {
    if (other.address != 0) return false;
    joined.members.insert(joined.members.end(), other.members.begin(), other.members.end());
    joined.captured = {std::min(joined.captured.begin, other.captured.begin),
                       std::max(joined.captured.end, other.captured.end)};
    joined.holds_indirect_arguments |= other.holds_indirect_arguments;
  }
  measure(gpu, joined);
  const auto is_aligned = [&](const Resource* member) {
    return (member->memory_offset - joined.aligned_at) % needs_of(gpu, *member).alignment == 0;
  };
  if (joined.needs.memoryTypeBits == 0 || !std::ranges::all_of(joined.members, is_aligned)) return false;
  const auto first = buffers_.begin() + (others.data() - buffers_.data());
  buffers_.insert(buffers_.erase(first, first + std::ssize(others)), std::move(joined));
  return true;
}

// A buffer that only took the place of an earlier one shares nothing with it, so it may lie elsewhere.
Result<void> Placement::separate_misaligned(const Gpu& gpu, Group& group) {
  if (group.members.size() == 1 || group.address != 0) return {};
  measure(gpu, group);
  std::vector<Resource*> kept;
  for (Resource* member : group.members) {
    if ((member->memory_offset - group.aligned_at) % needs_of(gpu, *member).alignment == 0) {
      kept.push_back(member);
      continue;
    }
    const ByteRange range = static_cast<const Buffer*>(member)->in_memory();
    for (const Resource* other : group.members) {
      if (other == member || range.clipped(static_cast<const Buffer*>(other)->in_memory()).empty()) continue;
      if (!setup_.coexist(*member, *other)) continue;
      return fail("buffer {} overlaps buffer {} at an offset that this device does not allow; use a device like {}",
                  std::to_underlying(member->id), std::to_underlying(other->id), setup_.header.device);
    }
    strays_.push_back(
        {.members = {member}, .captured = range, .holds_indirect_arguments = group.holds_indirect_arguments});
  }
  group.members = std::move(kept);
  return {};
}

void Placement::measure(const Gpu& gpu, Group& group) {
  group.needs = {round_up(group.captured.size(), 4), 0, ~0U};
  for (const Resource* member : group.members) {
    const VkMemoryRequirements needs = needs_of(gpu, *member);
    if (needs.alignment > group.needs.alignment) group.aligned_at = member->memory_offset;
    group.needs = {std::max(group.needs.size, round_up(offset_in(group.captured, *member) + needs.size, 4)),
                   std::max(group.needs.alignment, needs.alignment), group.needs.memoryTypeBits & needs.memoryTypeBits};
  }
  group.needs.alignment = std::max<uint64_t>(group.needs.alignment, 4);
}

Result<void> Placement::add_block(const Gpu& gpu, Owner& owner, VkMemoryRequirements needs, bool of_buffers,
                                  void* host) {
  const DeviceFunctions& vk = *gpu.vk;
  constexpr auto host_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                  host_type};
  Block block{.size = needs.size};
  block.whole = TRY(owner.create(
      vk.vkCreateBuffer, vk.vkDestroyBuffer,
      {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, host != nullptr ? &external : nullptr, 0, needs.size, block_usage},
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
    measure(gpu, group);
    if (group.address == 0) by_types[group.needs.memoryTypeBits].push_back(&group);
  }
  for (const auto& [types, alike] : by_types) {
    uint64_t used = 0;
    for (Group* group : alike) {
      if (used > 0 && used + group->needs.size > block_bytes) {
        TRY(add_block(gpu, owner, {std::exchange(used, 0), 1, types}, of_buffers, nullptr));
      }
      const uint64_t lead =
          group->captured.empty() ? 0 : (group->captured.begin - group->aligned_at) % group->needs.alignment;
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
    const uint64_t offset = group.offset + offset_in(group.captured, *member);
    if (member->type == Image::object_type) {
      TRY(check(vk.vkBindImageMemory(gpu.device, member->as<VkImage>(), memory, offset), "vkBindImageMemory"));
      continue;
    }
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
      measure(gpu, *group);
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
    block.whole = TRY(owner.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                                   {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, block.size, block_usage},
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
  for (Group& group : buffers_) TRY(separate_misaligned(gpu, group));
  std::erase_if(linear_images_,
                [&](const Group& group) { return join_aliases(gpu, *static_cast<Image*>(group.members[0])); });
  // Tiled images have blocks of their own, so that bufferImageGranularity never matters.
  for (std::vector<Group>* groups : {&buffers_, &strays_, &linear_images_, &tiled_images_}) {
    TRY(pack(gpu, owner, *groups, groups == &buffers_ || groups == &strays_));
    for (const Group& group : *groups) {
      TRY(bind_members(gpu, group));
      for (const Resource* member : group.members) groups_[member] = &group;
    }
  }
  return {};
}

void Placement::fill_undefined(Batch& batch, uint32_t pattern) const {
  for (const std::vector<Group>* groups : {&buffers_, &strays_, &linear_images_, &tiled_images_}) {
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
  memory = setup_.origin_of(memory);
  const auto write_part = [&](const Group& group, const Run& run) {
    const ByteRange part = range_of(run).clipped(group.captured);
    if (!part.empty())
      by_block[group.block].push_back({group.offset + part.begin - group.captured.begin, part_of(run, part)});
  };
  for (const Run& run : runs) {
    for (const Group& group : groups_over(memory, range_of(run))) write_part(group, run);
  }
  for (const Group& group : strays_) {
    if (group.members[0]->memory != memory) continue;
    for (const Run& run : runs) write_part(group, run);
  }
  for (const auto& [block, writes] : by_block) TRY(transfer.write(blocks_[block].whole, writes));
  for (const Group& group : linear_images_) {
    if (group.members[0]->memory == memory) TRY(write_linear(transfer, group, runs));
  }
  return {};
}

std::vector<Placement::Span> Placement::spans_of(ObjectId memory, ByteRange captured) const {
  std::vector<Span> spans;
  memory = setup_.origin_of(memory);
  for (const Group& group : groups_over(memory, captured)) {
    const Block& block = blocks_[group.block];
    const ByteRange part = captured.clipped(group.captured);
    spans.push_back({block.whole, block.size, part.shifted(group.offset - group.captured.begin)});
  }
  for (const std::vector<Group>* groups : {&strays_, &linear_images_}) {
    for (const Group& group : *groups) {
      if (group.members[0]->memory != memory || group.members[0]->memory_offset >= captured.end) continue;
      if (const std::optional<Span> span = span_of(*group.members[0])) spans.push_back(*span);
    }
  }
  return spans;
}

std::optional<Placement::Span> Placement::span_of(const Resource& resource, ByteRange part) const {
  const auto found = groups_.find(&resource);
  const bool tiled = resource.type == Image::object_type && static_cast<const Image&>(resource).is_tiled();
  if (tiled || found == groups_.end() || blocks_[found->second->block].whole == VK_NULL_HANDLE) return std::nullopt;
  const Group& group = *found->second;
  const Block& block = blocks_[group.block];
  const uint64_t first = group.offset + offset_in(group.captured, resource);
  const uint64_t end = std::min(group.offset + group.needs.size, block.size);
  return Span{block.whole, block.size, part.clipped({0, end - first}).shifted(first)};
}

std::span<Resource* const> Placement::sharing_memory_with(const Image& placed) const {
  return groups_.at(&placed)->members;
}

// Row by row, as this device may leave other gaps between rows than the captured one did.
Result<void> Placement::write_linear(Transfer& transfer, const Group& group, std::span<const Run> runs) const {
  const auto& image = *static_cast<const Image*>(group.members[0]);
  const Gpu& gpu = transfer.batch().gpu();
  std::vector<Transfer::BufferWrite> writes;
  for (const auto& [at, theirs] : image.linear_layouts) {
    const VkSubresourceLayout ours = rows_of(gpu, image, at);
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
