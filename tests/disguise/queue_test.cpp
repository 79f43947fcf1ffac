#include <array>
#include <functional>
#include <thread>

#include "fixture.h"

namespace disguise_test {
namespace {

constexpr VkImageLayout general_layout = VK_IMAGE_LAYOUT_GENERAL;
constexpr uint64_t patience_ns = 60'000'000'000;

struct Lane {
  uint32_t family = 0;
  VkQueue queue{};
  VkCommandPool pool{};
};

// The kit's device has one queue, so this makes another beside it, with a queue of each family.
struct Queues : Disguised {
  Queues() {
    std::array<VkQueueFamilyProperties, 3> families{};
    uint32_t size = families.size();
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical, &size, families.data());
    const float priority = 1;
    std::vector<VkDeviceQueueCreateInfo> queues;
    for (uint32_t family = 0; family < size; ++family)
      queues.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority});
    const VkPhysicalDeviceVulkan12Features features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                    .timelineSemaphore = VK_TRUE};
    const VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, size, queues.data()};
    check(vkCreateDevice(gpu.physical, &info, nullptr, &device));
    for (uint32_t family = 0; family < size; ++family) {
      const VkQueueFlags flags = families[family].queueFlags;
      Lane& lane = flags & VK_QUEUE_GRAPHICS_BIT ? graphics : flags & VK_QUEUE_COMPUTE_BIT ? compute : transfer;
      lane.family = family;
      vkGetDeviceQueue(device, family, 0, &lane.queue);
      lane.pool = make(vkCreateCommandPool, vkDestroyCommandPool,
                       {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family});
    }
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    timeline = make(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});

    buffer = make(vkCreateBuffer, vkDestroyBuffer,
                  {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                   .size = 4,
                   .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory = memory_for(needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    check(vkBindBufferMemory(device, buffer, memory, 0));
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&word)));
  }

  ~Queues() override {
    vkDeviceWaitIdle(device);
    for (; !destroyers.empty(); destroyers.pop_back()) destroyers.back()();
    vkDestroyDevice(device, nullptr);
  }

  template <class Handle, class Info>
  Handle make(Gpu::Create<Handle, Info> create, Gpu::Destroy<Handle> destroy, const std::type_identity_t<Info>& info) {
    Handle handle{};
    check(create(device, &info, nullptr, &handle));
    destroyers.emplace_back([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }

  VkDeviceMemory memory_for(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flag) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits & (1U << type)) || !(memory.memoryTypes[type].propertyFlags & flag)) ++type;
    return make(vkAllocateMemory, vkFreeMemory, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type});
  }

  // Waits for one value of the timeline and signals another; 0 is none.
  void submit(const Lane& lane, uint64_t wait, uint64_t signal, const std::function<void(VkCommandBuffer)>& record,
              VkFence fence = nullptr) {
    const VkCommandBufferAllocateInfo one{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = lane.pool, .commandBufferCount = 1};
    VkCommandBuffer cmd{};
    check(vkAllocateCommandBuffers(device, &one, &cmd));
    Gpu::begin(cmd);
    record(cmd);
    barrier(cmd);
    Gpu::end(cmd);
    const uint32_t waits = wait != 0;
    const uint32_t signals = signal != 0;
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, &wait, signals, &signal};
    const VkSubmitInfo info{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &timeline, &stages, 1, &cmd, signals, &timeline};
    check(vkQueueSubmit(lane.queue, 1, &info, fence));
  }

  std::function<void(VkCommandBuffer)> fill(uint32_t value) {
    return [=, this](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, buffer, 0, 4, value); };
  }

  // Uploads one texel on the transfer family, and returns what the graphics family reads.
  uint32_t hand_over(VkSharingMode sharing, bool release, bool acquire) {
    const std::array both = {transfer.family, graphics.family};
    VkImage image = make(vkCreateImage, vkDestroyImage,
                         {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                          .imageType = VK_IMAGE_TYPE_2D,
                          .format = VK_FORMAT_R8G8B8A8_UNORM,
                          .extent = {1, 1, 1},
                          .mipLevels = 1,
                          .arrayLayers = 1,
                          .samples = VK_SAMPLE_COUNT_1_BIT,
                          .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                          .sharingMode = sharing,
                          .queueFamilyIndexCount = count(both),
                          .pQueueFamilyIndices = both.data()});
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    check(vkBindImageMemory(device, image, memory_for(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    const Image known{.handle = image};
    const auto change_owner = [&](VkCommandBuffer cmd) {
      const VkImageMemoryBarrier change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .oldLayout = general_layout,
                                        .newLayout = general_layout,
                                        .srcQueueFamilyIndex = transfer.family,
                                        .dstQueueFamilyIndex = graphics.family,
                                        .image = image,
                                        .subresourceRange = known.whole()};
      constexpr VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
      vkCmdPipelineBarrier(cmd, all, all, 0, 0, nullptr, 0, nullptr, 1, &change);
    };
    const VkBufferImageCopy texel{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {1, 1, 1}};
    *word = 42;
    ++handed;
    // The reader goes first: ownership follows the order of execution, not of submission.
    submit(graphics, handed, 0, [&](VkCommandBuffer cmd) {
      if (acquire) change_owner(cmd);
      vkCmdCopyImageToBuffer(cmd, image, general_layout, buffer, 1, &texel);
    });
    submit(transfer, 0, handed, [&](VkCommandBuffer cmd) {
      transition(cmd, known, VK_IMAGE_LAYOUT_UNDEFINED, general_layout);
      vkCmdCopyBufferToImage(cmd, buffer, image, general_layout, 1, &texel);
      barrier(cmd);
      fill(0)(cmd);
      if (release) change_owner(cmd);
    });
    check(vkDeviceWaitIdle(device));
    return *word;
  }

  VkDevice device{};
  std::vector<std::function<void()>> destroyers;
  Lane graphics, compute, transfer;
  VkSemaphore timeline{};
  VkBuffer buffer{};
  uint32_t* word = nullptr;  // of `buffer`
  uint64_t handed = 0;
};
UNDER_EACH_PROFILE(Queues);

TEST_P(Queues, AWaitMayBeSubmittedBeforeItsSignal) {
  VkFence last = make(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  submit(graphics, 2, 0, fill(3));
  submit(graphics, 0, 0, fill(4), last);  // It waits for nothing, and still keeps its place.
  submit(compute, 1, 2, fill(2));
  EXPECT_EQ(vkGetFenceStatus(device, last), VK_NOT_READY);
  submit(transfer, 0, 1, fill(1));
  ASSERT_EQ(vkWaitForFences(device, 1, &last, VK_TRUE, patience_ns), VK_SUCCESS);
  EXPECT_EQ(*word, 4);
}

TEST_P(Queues, OneQueueWaitsForTheHostWhileAnotherGoesOn) {
  submit(graphics, 1, 0, fill(2));
  uint32_t seen_when_idle = 0;
  std::thread waiter([&] {
    check(vkQueueWaitIdle(graphics.queue));
    seen_when_idle = *word;
  });
  submit(compute, 0, 0, fill(1));
  check(vkQueueWaitIdle(compute.queue));
  EXPECT_EQ(*word, 1);
  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline, 1};
  check(vkSignalSemaphore(device, &signal));
  waiter.join();
  EXPECT_EQ(seen_when_idle, 2);
}

TEST_P(Queues, AnExclusiveImageNeedsBothAReleaseAndAnAcquire) {
  const uint32_t poison = GetParam().poison_rgba;
  EXPECT_EQ(hand_over(VK_SHARING_MODE_EXCLUSIVE, true, true), 42);
  EXPECT_EQ(hand_over(VK_SHARING_MODE_EXCLUSIVE, true, false), poison);
  EXPECT_EQ(hand_over(VK_SHARING_MODE_EXCLUSIVE, false, true), poison);
  EXPECT_EQ(hand_over(VK_SHARING_MODE_EXCLUSIVE, false, false), poison);
  EXPECT_EQ(hand_over(VK_SHARING_MODE_CONCURRENT, false, false), 42);
}

TEST_P(Queues, AQueueCanBeNamed) {
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                           VK_OBJECT_TYPE_QUEUE, reinterpret_cast<uint64_t>(gpu.queue), "Main"};
  EXPECT_EQ(gpu.function<PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT")(gpu.device, &info),
            VK_SUCCESS);
}

}  // namespace
}  // namespace disguise_test
