#include <algorithm>
#include <bit>

#include "fixture.h"

namespace disguise_test {
namespace {

constexpr VkBufferUsageFlags copyable = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

VkBuffer bare_buffer(Gpu& gpu, VkDeviceSize size, VkBufferUsageFlags usage) {
  return gpu.create(vkCreateBuffer, vkDestroyBuffer,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
}

VkMemoryRequirements needs_of(const Gpu& gpu, VkBuffer buffer) {
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, buffer, &needs);
  return needs;
}

// Asks both with and without an image, and expects one answer.
VkMemoryRequirements image_needs(Gpu& gpu, VkImageTiling tiling, VkImageUsageFlags usage) {
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {16, 16, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .tiling = tiling,
                               .usage = usage};
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, gpu.create(vkCreateImage, vkDestroyImage, info), &needs);
  const VkDeviceImageMemoryRequirements question{.sType = VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS,
                                                 .pCreateInfo = &info};
  VkMemoryRequirements2 beforehand{.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  vkGetDeviceImageMemoryRequirements(gpu.device, &question, &beforehand);
  EXPECT_EQ(beforehand.memoryRequirements.size, needs.size);
  EXPECT_EQ(beforehand.memoryRequirements.memoryTypeBits, needs.memoryTypeBits);
  return needs;
}

VkDeviceMemory allocate_type(Gpu& gpu, VkDeviceSize size, uint32_t type) {
  return gpu.create(vkAllocateMemory, vkFreeMemory,
                    {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = size, .memoryTypeIndex = type});
}

using Allocations = Disguised;
UNDER_EACH_PROFILE(Allocations);

TEST_P(Allocations, DeviceLocalMemoryCannotBeMapped) {
  const Buffer buffer = make_buffer(gpu, "", 64, copyable);
  void* pointer = nullptr;
  EXPECT_EQ(vkMapMemory(gpu.device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &pointer), VK_ERROR_MEMORY_MAP_FAILED);
}

TEST_P(Allocations, FreshMemoryIsPoisoned) {
  EXPECT_THAT(read_buffer(gpu, make_buffer(gpu, "", 64, copyable)), Each(GetParam().poison_word));
}

TEST_P(Allocations, TypesDifferByKindOfResource) {
  const uint32_t buffer = needs_of(gpu, bare_buffer(gpu, 64, copyable)).memoryTypeBits;
  const uint32_t linear = image_needs(gpu, VK_IMAGE_TILING_LINEAR, VK_IMAGE_USAGE_SAMPLED_BIT).memoryTypeBits;
  const uint32_t tiled = image_needs(gpu, VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_USAGE_SAMPLED_BIT).memoryTypeBits;
  EXPECT_NE(buffer, linear);
  EXPECT_NE(buffer, tiled);
  EXPECT_NE(linear, tiled);
}

TEST_P(Allocations, WiderUsageNeedsMoreMemory) {
  constexpr VkImageUsageFlags sampled = VK_IMAGE_USAGE_SAMPLED_BIT;
  EXPECT_GT(image_needs(gpu, VK_IMAGE_TILING_OPTIMAL, sampled | VK_IMAGE_USAGE_TRANSFER_SRC_BIT).size,
            image_needs(gpu, VK_IMAGE_TILING_OPTIMAL, sampled).size);
  constexpr VkBufferUsageFlags vertex = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
  EXPECT_GT(needs_of(gpu, bare_buffer(gpu, 64, vertex | VK_BUFFER_USAGE_TRANSFER_SRC_BIT)).size,
            needs_of(gpu, bare_buffer(gpu, 64, vertex)).size);
}

TEST_P(Allocations, ABindMustMeetTheRequirements) {
  VkBuffer buffer = bare_buffer(gpu, 64, copyable);
  const auto [size, alignment, types] = needs_of(gpu, buffer);
  const uint32_t right = std::countr_zero(types);
  const uint32_t wrong = std::countr_one(types);
  const auto bind = [&](VkDeviceSize bytes, uint32_t type, VkDeviceSize offset) {
    return vkBindBufferMemory(gpu.device, buffer, allocate_type(gpu, bytes, type), offset);
  };
  EXPECT_NE(bind(size, wrong, 0), VK_SUCCESS);
  EXPECT_NE(bind(size - 1, right, 0), VK_SUCCESS);
  EXPECT_NE(bind(2 * size, right, alignment / 2), VK_SUCCESS);
  EXPECT_EQ(bind(size, right, 0), VK_SUCCESS);
}

TEST(Profiles, DifferInAllThatAReplayMustAskAgain) {
  struct Facts {
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkMemoryRequirements image;
    VkQueueFamilyProperties first_family;
  };
  const auto learn = [](const Expected& expected) {
    Gpu gpu(disguised_as(expected));
    Facts facts{.image = image_needs(gpu, VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_USAGE_SAMPLED_BIT)};
    vkGetPhysicalDeviceProperties(gpu.physical, &facts.properties);
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &facts.memory);
    uint32_t one = 1;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical, &one, &facts.first_family);
    EXPECT_EQ(facts.properties.deviceType, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
    return facts;
  };
  const Facts a = learn(amber);
  const Facts b = learn(cobalt);
  EXPECT_STRNE(a.properties.deviceName, b.properties.deviceName);
  EXPECT_NE(a.properties.limits.bufferImageGranularity, b.properties.limits.bufferImageGranularity);
  EXPECT_NE(a.memory.memoryTypes[0].propertyFlags, b.memory.memoryTypes[0].propertyFlags);
  EXPECT_NE(a.image.size, b.image.size);
  EXPECT_NE(a.image.alignment, b.image.alignment);
  EXPECT_EQ(a.image.memoryTypeBits & b.image.memoryTypeBits, 0);
  EXPECT_TRUE(a.first_family.queueFlags & VK_QUEUE_GRAPHICS_BIT);
  EXPECT_FALSE(b.first_family.queueFlags & VK_QUEUE_GRAPHICS_BIT);
}

// A buffer of two halves, each whole atoms.
struct NonCoherent : Disguised {
  static constexpr VkDeviceSize half = 256;
  static constexpr size_t second = half / sizeof(uint32_t);

  NonCoherent() {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &memory);
    const VkMemoryType* type =
        std::ranges::find(memory.memoryTypes, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                          &VkMemoryType::propertyFlags);
    buffer.memory = allocate_type(gpu, needs_of(gpu, buffer.handle).size, type - memory.memoryTypes);
    check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
    buffer.mapping = map(gpu, buffer.memory);
    host = buffer.as<uint32_t>();
  }

  VkResult on_range(PFN_vkFlushMappedMemoryRanges call, VkDeviceSize offset = 0, VkDeviceSize size = VK_WHOLE_SIZE) {
    const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, buffer.memory, offset, size};
    return call(gpu.device, 1, &range);
  }

  void device_fills(uint32_t value) {
    gpu.run([&](VkCommandBuffer cmd) {
      vkCmdFillBuffer(cmd, buffer.handle, 0, VK_WHOLE_SIZE, value);
      barrier(cmd);
    });
  }

  std::vector<uint32_t> device_sees() {
    const std::vector<uint32_t> words = read_buffer(gpu, buffer);
    return {words[0], words[second]};
  }

  Buffer buffer{.handle = bare_buffer(gpu, 2 * half, copyable), .size = 2 * half};
  std::span<uint32_t> host;
};
UNDER_EACH_PROFILE(NonCoherent);

TEST_P(NonCoherent, TheDeviceSeesOnlyWhatIsFlushed) {
  const uint32_t poison = GetParam().poison_word;
  host[0] = 1;
  host[second] = 2;
  EXPECT_THAT(device_sees(), ElementsAre(poison, poison));
  check(on_range(vkFlushMappedMemoryRanges, half, half));
  vkUnmapMemory(gpu.device, buffer.memory);
  EXPECT_THAT(device_sees(), ElementsAre(poison, 2));
}

TEST_P(NonCoherent, TheHostSeesOnlyWhatIsInvalidated) {
  device_fills(7);
  EXPECT_THAT(host, Each(GetParam().poison_word));
  check(on_range(vkInvalidateMappedMemoryRanges, half, half));
  EXPECT_EQ(host[0], GetParam().poison_word);
  EXPECT_EQ(host[second], 7);
}

TEST_P(NonCoherent, AFlushCarriesExactlyTheAtomsThatTheHostWrote) {
  host[0] = host[second] = 1;
  check(on_range(vkFlushMappedMemoryRanges));
  device_fills(7);
  host[0] = 1;  // The same value as before, as when a counter is reset.
  check(on_range(vkFlushMappedMemoryRanges));
  EXPECT_THAT(device_sees(), ElementsAre(1, 7));
}

TEST_P(NonCoherent, ARangeMustBeWholeAtoms) {
  EXPECT_NE(on_range(vkFlushMappedMemoryRanges, 64, half), VK_SUCCESS);
  EXPECT_NE(on_range(vkInvalidateMappedMemoryRanges, 0, 64), VK_SUCCESS);
}

}  // namespace
}  // namespace disguise_test
