// Where buffers and images lie.

#include <cstring>

#include "internal.h"

#ifndef _WIN32
#include <sys/mman.h>
#endif

using namespace runtime;

namespace {

// Each has blocks of its own, so that bufferImageGranularity never matters.
enum class Use { buffers, tiled_images, mapped, pinned };

struct Block {
  Place start;
  Use use;
  uint32_t type;
  VkDeviceSize size;
  VkDeviceSize used;
};

struct LinearImage {
  VkImage image;
  char* bytes;
};

// Pages that are reserved, or an allocation that capture-replay has given again.
struct Pinned {
  uint64_t key;  // the first page, or the opaque address
  VkDeviceSize size;
  Place start;
};

constexpr VkDeviceSize block_bytes = 64 << 20;
constexpr auto from_host = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
constexpr VkExternalMemoryBufferCreateInfo imported{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                    from_host};

std::vector<Block> blocks;
std::vector<LinearImage> linear_images;
std::vector<Pinned> pins;
std::vector<VkBuffer> addressed_buffers;

uint32_t memory_type(uint32_t allowed, Use use) {
  const bool mapped = use == Use::mapped;
  const VkFlags required = mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  const VkFlags preferred = mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  for (const VkFlags wanted : {required | preferred, required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  die("the device has no type of memory that suits a resource; choose another with --gpu");
}

VkMemoryRequirements needs_of(VkBuffer buffer, VkImage image) {
  VkMemoryRequirements needs;
  if (buffer != VK_NULL_HANDLE) vkGetBufferMemoryRequirements(device, buffer, &needs);
  if (image != VK_NULL_HANDLE) vkGetImageMemoryRequirements(device, image, &needs);
  return needs;
}

// For a buffer that copies can reach all of a block through. Gives what its memory must be.
VkMemoryRequirements create_whole(VkDeviceSize size, VkBuffer& whole, const void* chain = nullptr) {
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = chain,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  CHECK(vkCreateBuffer(device, &info, nullptr, &whole));
  return needs_of(whole, VK_NULL_HANDLE);
}

Block& add_block(VkDeviceSize size, uint32_t allowed, Use use) {
  Place start{};
  const VkMemoryRequirements whole = create_whole(size, start.whole);
  const bool is_covered = (allowed & whole.memoryTypeBits) != 0;
  const uint32_t type = memory_type(is_covered ? allowed & whole.memoryTypeBits : allowed, use);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  has_addresses && use != Use::tiled_images ? &flags : nullptr, whole.size, type};
  CHECK(vkAllocateMemory(device, &info, nullptr, &start.memory));
  if (is_covered) {
    CHECK(vkBindBufferMemory(device, start.whole, start.memory, 0));
  } else {
    vkDestroyBuffer(device, start.whole, nullptr);
    start.whole = VK_NULL_HANDLE;
  }
  if (use == Use::mapped)
    CHECK(vkMapMemory(device, start.memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&start.mapped)));
  return blocks.emplace_back(Block{start, use, type, size, 0});
}

Place allocate(VkMemoryRequirements needs, Use use) {
  // A fill takes whole words.
  needs = {round_up(needs.size, 4), greater(needs.alignment, 4), needs.memoryTypeBits};
  Block* chosen = nullptr;
  for (Block& block : blocks) {
    const bool suits = block.use == use && (needs.memoryTypeBits >> block.type & 1) != 0;
    if (suits && round_up(block.used, needs.alignment) + needs.size <= block.size) chosen = &block;
  }
  if (chosen == nullptr) chosen = &add_block(greater(needs.size, block_bytes), needs.memoryTypeBits, use);
  Place place = chosen->start;
  place.offset = round_up(chosen->used, needs.alignment);
  chosen->used = place.offset + needs.size;
  if (place.mapped != nullptr) {
    std::memset(place.mapped + place.offset, 0, needs.size);
  } else if (place.whole != VK_NULL_HANDLE) {
    vkCmdFillBuffer(cmd, place.whole, place.offset, needs.size, 0);
    full_barrier();
  }
  return place;
}

// With a buffer over it.
void allocate_pinned(Pinned& pin, uint32_t type, VkMemoryAllocateFlags flags, const void* origin) {
  const VkMemoryAllocateFlagsInfo with_flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, origin,
                                             flags | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &with_flags, pin.size, type};
  const VkResult result = vkAllocateMemory(device, &info, nullptr, &pin.start.memory);
  if (result == VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS)
    die("memory cannot be given the device address that it had; use the driver that made the capture");
  CHECK(result);
  // A buffer may need more memory than its size.
  const void* chain = has_capture_replay ? nullptr : &imported;
  VkDeviceSize size = pin.size;
  if (const VkMemoryRequirements needs = create_whole(size, pin.start.whole, chain); needs.size > size) {
    vkDestroyBuffer(device, pin.start.whole, nullptr);
    create_whole(size = size / needs.alignment * needs.alignment, pin.start.whole, chain);
  }
  CHECK(vkBindBufferMemory(device, pin.start.whole, pin.start.memory, 0));
  blocks.push_back({pin.start, Use::pinned, type, size, size});
  vkCmdFillBuffer(cmd, pin.start.whole, 0, VK_WHOLE_SIZE, 0);
  full_barrier();
}

Place replay_allocation(const Address& at) {
  for (const Pinned& pin : pins) {
    if (pin.key == at.opaque) return {pin.start.memory, pin.start.whole, nullptr, at.offset};
  }
  const VkMemoryOpaqueCaptureAddressAllocateInfo opaque{VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO,
                                                        nullptr, at.opaque};
  Pinned& pin = pins.emplace_back(Pinned{at.opaque, at.size});
  allocate_pinned(pin, at.type, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT, &opaque);
  return {pin.start.memory, pin.start.whole, nullptr, at.offset};
}

Place import_pages(VkDeviceAddress address) {
  for (Pinned& pin : pins) {
    if (address - pin.key >= pin.size) continue;
    if (pin.start.mapped == nullptr) die("the captured device addresses are taken; run it again");
    const VkImportMemoryHostPointerInfoEXT pages{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                 from_host, pin.start.mapped};
    if (pin.start.memory == VK_NULL_HANDLE) allocate_pinned(pin, memory_type(~0U, Use::mapped), 0, &pages);
    return {pin.start.memory, pin.start.whole, nullptr, address - pin.key};
  }
  die("a buffer lies outside the reserved addresses; add them to create_device()");
}

void bind_pinned(VkBuffer buffer, const Place& place, VkDeviceSize offset, VkDeviceAddress wanted) {
  CHECK(vkBindBufferMemory(device, buffer, place.memory, place.offset + offset));
  for (VkBuffer addressed : addressed_buffers) {
    if (addressed == buffer && address_of(buffer) != wanted + offset)
      die("a buffer cannot be given the device address that it had; use the driver that made the capture");
  }
}

}  // namespace

char* runtime::bytes_of(VkImage linear) {
  for (const LinearImage& known : linear_images) {
    if (known.image == linear) return known.bytes;
  }
  return nullptr;
}

VkSubresourceLayout runtime::rows_of(VkImage image, VkImageSubresource part) {
  VkSubresourceLayout rows;
  vkGetImageSubresourceLayout(device, image, &part, &rows);
  return rows;
}

Place runtime::allocate_staging(VkDeviceSize size) {
  Block& block = add_block(size, ~0U, Use::mapped);
  block.used = size;
  return block.start;
}

void runtime::release_addresses() {
#ifndef _WIN32
  for (const Pinned& pin : pins) {
    if (pin.start.mapped != nullptr) munmap(pin.start.mapped, pin.size);
  }
#endif
  pins.clear();
}

void runtime::free_memory() {
  for (const Block& block : blocks) {
    vkDestroyBuffer(device, block.start.whole, nullptr);
    vkFreeMemory(device, block.start.memory, nullptr);
  }
}

void reserve_addresses(VkDeviceAddress first, VkDeviceSize size) {
  // The address is only a wish, which is granted if it is free.
  void* wanted = reinterpret_cast<void*>(first);  // NOLINT(performance-no-int-to-ptr)
#ifdef _WIN32
  void* got = nullptr;
#else
  void* got = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
  pins.push_back({first, size, {.mapped = got == wanted ? static_cast<char*>(got) : nullptr}});
}

VkBuffer create_pinned_buffer(const VkBufferCreateInfo* info, uint64_t opaque) {
  const VkBufferOpaqueCaptureAddressCreateInfo replayed{VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO,
                                                        info->pNext, opaque};
  const VkExternalMemoryBufferCreateInfo over_pages{imported.sType, info->pNext, from_host};
  VkBufferCreateInfo pinned = *info;
  if (!has_capture_replay) {
    pinned.pNext = &over_pages;
  } else if (opaque != 0) {
    pinned.pNext = &replayed;
    pinned.flags |= VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
  }
  VkBuffer buffer;
  CHECK(vkCreateBuffer(device, &pinned, nullptr, &buffer));
  if ((info->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0) addressed_buffers.push_back(buffer);
  return buffer;
}

VkDeviceAddress address_of(VkBuffer buffer) {
  static const auto get = reinterpret_cast<PFN_vkGetBufferDeviceAddress>(
      find_function({"vkGetBufferDeviceAddressKHR", "vkGetBufferDeviceAddressEXT", "vkGetBufferDeviceAddress"}));
  return get(device, one(VkBufferDeviceAddressInfo{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer}));
}

void give_memory(VkBuffer pinned, const Address& address) {
  delete share_memory({{.buffer = pinned}}, address);
}

void give_memory(VkBuffer buffer) {
  const Place place = allocate(needs_of(buffer, VK_NULL_HANDLE), Use::buffers);
  CHECK(vkBindBufferMemory(device, buffer, place.memory, place.offset));
}

void give_memory(std::initializer_list<VkImage> images) {
  VkMemoryRequirements all{0, 1, ~0U};
  for (VkImage image : images) {
    const VkMemoryRequirements needs = needs_of(VK_NULL_HANDLE, image);
    all = {greater(all.size, needs.size), greater(all.alignment, needs.alignment),
           all.memoryTypeBits & needs.memoryTypeBits};
  }
  const Place place = allocate(all, Use::tiled_images);
  for (VkImage image : images) CHECK(vkBindImageMemory(device, image, place.memory, place.offset));
}

void give_linear_memory(VkImage image) {
  const Place place = allocate(needs_of(VK_NULL_HANDLE, image), Use::mapped);
  CHECK(vkBindImageMemory(device, image, place.memory, place.offset));
  linear_images.push_back({image, place.mapped + place.offset});
}

SharedMemory* share_memory(std::initializer_list<Tenant> tenants) {
  VkMemoryRequirements all{0, 1, ~0U};
  VkDeviceSize lead = 0;  // that aligns the most demanding tenant
  for (const Tenant& tenant : tenants) {
    const VkMemoryRequirements needs = needs_of(tenant.buffer, tenant.image);
    if (needs.alignment > all.alignment) lead = round_up(tenant.offset, needs.alignment) - tenant.offset;
    all = {greater(all.size, tenant.offset + needs.size), greater(all.alignment, needs.alignment),
           all.memoryTypeBits & needs.memoryTypeBits};
  }
  all.size += lead;
  auto* shared = new SharedMemory{allocate(all, Use::buffers)};
  shared->place.offset += lead;
  for (const Tenant& tenant : tenants) {
    const VkMemoryRequirements needs = needs_of(tenant.buffer, tenant.image);
    Place place = shared->place;
    place.offset += tenant.offset;
    if (place.offset % needs.alignment != 0) {
      if (tenant.aliased) die("resources overlap at an offset that this device does not allow; choose another");
      place = allocate(needs, Use::buffers);
      shared->strays.push_back({tenant.buffer, tenant.offset, needs.size, place});
    }
    if (tenant.buffer != VK_NULL_HANDLE) {
      CHECK(vkBindBufferMemory(device, tenant.buffer, place.memory, place.offset));
      continue;
    }
    if (rows_of(tenant.image, {tenant.aspect}).rowPitch != tenant.row_pitch)
      die("a linear image aliases another resource, and this device spaces its rows otherwise; choose another");
    CHECK(vkBindImageMemory(device, tenant.image, place.memory, place.offset));
  }
  return shared;
}

SharedMemory* share_memory(std::initializer_list<Tenant> pinned, const Address& first) {
  const Place place = has_capture_replay ? replay_allocation(first) : import_pages(first.address);
  for (const Tenant& tenant : pinned) bind_pinned(tenant.buffer, place, tenant.offset, first.address);
  return new SharedMemory{place};
}
