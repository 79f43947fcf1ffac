// Never presents. Submit 0 sets up. Submit s, from 1 to --frames, waits for a timeline value that another thread
// signals only once the submit call has returned and it has set the mapped "Input"[i] to 100s + i.
//
// Relay copies Input into the 16 by 1 image "Relay image", whose layout vkCmdWaitEvents changes. Gather adds the
// image to "Sum", so after submit s Sum[i] is 50s(s+1) + si.
#include <chrono>
#include <numeric>
#include <thread>

#include "scene.h"

#include "gather_comp.spv.h"

namespace scenes {
namespace {

constexpr uint32_t width = 16;

void record_relay(VkCommandBuffer cmd, const Buffer& from, const Image& to, VkEvent copied) {
  constexpr VkImageLayout writable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  barrier(cmd);  // A submit makes only earlier host writes visible, and this one comes later.
  transition(cmd, to, VK_IMAGE_LAYOUT_GENERAL, writable);
  const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                 .imageExtent = to.desc.extent};
  vkCmdCopyBufferToImage(cmd, from.handle, to.handle, writable, 1, &region);
  vkCmdSetEvent(cmd, copied, VK_PIPELINE_STAGE_TRANSFER_BIT);
  const VkImageMemoryBarrier change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_SHADER_READ_BIT,
                                    .oldLayout = writable,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = to.handle,
                                    .subresourceRange = to.whole()};
  vkCmdWaitEvents(cmd, 1, &copied, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, nullptr, 0,
                  nullptr, 1, &change);
}

}  // namespace

void timeline(const Options& options) {
  Gpu gpu({.program = "timeline"});
  constexpr VkDeviceSize bytes = width * sizeof(uint32_t);
  const Buffer source = make_buffer(gpu, "Input", bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
  const Buffer sum = make_buffer(
      gpu, "Sum", bytes,
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Image relay = make_image(gpu, {.name = "Relay image",
                                       .format = VK_FORMAT_R32_UINT,
                                       .extent = {width, 1, 1},
                                       .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  const Set set = make_set(gpu, "Gather set", {storage(sum), storage(relay)});
  const Pipeline gather = make_compute_pipeline(gpu, "Gather", make_layout(gpu, {set.layout}),
                                                make_shader(gpu, "gather.comp", gather_comp));
  VkEvent copied = gpu.create(vkCreateEvent, vkDestroyEvent, {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphore semaphore = gpu.create(vkCreateSemaphore, vkDestroySemaphore,
                                     {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type});
  gpu.run([&](VkCommandBuffer cmd) {
    vkCmdFillBuffer(cmd, sum.handle, 0, VK_WHOLE_SIZE, 0);
    transition(cmd, relay, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
  });

  VkCommandBuffer cmd = gpu.command_buffer("Step");
  for (uint32_t s = 1; s <= options.frames; ++s) {
    Gpu::begin(cmd);
    gpu.marked(cmd, "Relay", [&] { record_relay(cmd, source, relay, copied); });
    gpu.marked(cmd, "Gather", [&] {
      gather.bind(cmd, set);
      vkCmdDispatch(cmd, 1, 1, 1);
    });
    barrier(cmd);
    vkCmdResetEvent(cmd, copied, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    Gpu::end(cmd);

    const uint64_t done = 2ULL * s;
    const uint64_t ready = done - 1;
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               .waitSemaphoreValueCount = 1,
                                               .pWaitSemaphoreValues = &ready,
                                               .signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &done};
    gpu.submit({cmd}, {.pNext = &values,
                       .waitSemaphoreCount = 1,
                       .pWaitSemaphores = &semaphore,
                       .pWaitDstStageMask = &stages,
                       .signalSemaphoreCount = 1,
                       .pSignalSemaphores = &semaphore});

    std::jthread producer([&] {
      // Gives the main thread time to block. The result does not depend on it.
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const auto words = source.as<uint32_t>();
      std::iota(words.begin(), words.end(), 100 * s);
      const VkSemaphoreSignalInfo signal{
          .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .semaphore = semaphore, .value = ready};
      check(vkSignalSemaphore(gpu.device, &signal));
    });
    const VkSemaphoreWaitInfo wait{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &semaphore,
                                   .pValues = &done};
    check(vkWaitSemaphores(gpu.device, &wait, UINT64_MAX));
    gpu.wait();
    // Synchronization validation can overlook both waits, and then finds a hazard between this submit and the next.
    producer.join();
    check(vkQueueWaitIdle(gpu.queue));
  }

  const uint32_t s = options.frames;
  const std::vector<uint32_t> sums = read_buffer(gpu, sum);
  for (uint32_t i = 0; i < width; ++i) expect("a sum", sums[i], 50 * s * (s + 1) + s * i);
}

}  // namespace scenes
