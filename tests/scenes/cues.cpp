// Programs that say, by labels or frame boundaries, where a capture should be, and one that dies during it. Each makes
// the steps of tally.h.
#include <csignal>

#include "tally.h"

namespace scenes {
namespace {

void expect_boundary_feature(const Gpu& gpu) {
  VkPhysicalDeviceFrameBoundaryFeaturesEXT boundary{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &boundary};
  vkGetPhysicalDeviceFeatures2(gpu.physical, &features);
  expect("the frame boundary feature", boundary.frameBoundary, VK_TRUE);

  features.features = {};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const char* extension = VK_EXT_FRAME_BOUNDARY_EXTENSION_NAME;
  const VkDeviceCreateInfo info{
      VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queue, 0, nullptr, 1, &extension};
  VkDevice device{};
  check(vkCreateDevice(gpu.physical, &info, nullptr, &device));
  vkDestroyDevice(device, nullptr);
  expect("the feature, after it was asked for", boundary.frameBoundary, VK_TRUE);
}

VkFrameBoundaryEXT boundary_of(uint32_t f, const Image* image) {
  return {.sType = VK_STRUCTURE_TYPE_FRAME_BOUNDARY_EXT,
          .flags = VK_FRAME_BOUNDARY_FRAME_END_BIT_EXT,
          .frameID = f,
          .imageCount = image != nullptr ? 1U : 0U,
          .pImages = image != nullptr ? &image->handle : nullptr};
}

}  // namespace

// Frame f makes step 10f, then step 10f+1, then shows the picture. The second step of frames 2 and 5 is marked "Rare
// step". Between the steps, frame 3 inserts the queue label "Blip [3]", and frame 4 runs a secondary command buffer
// marked "Inner" from one marked "Outer". The queue label "Late" opens before frame 6 and never closes.
void labels(const Options& options) {
  Gpu gpu({.program = "labels", .present = true});
  Window window(gpu, size);
  Tally tally(gpu);
  const auto label_queue = [&](const char* function, const char* name) {
    const VkDebugUtilsLabelEXT label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
    gpu.function<PFN_vkQueueInsertDebugUtilsLabelEXT>(function)(gpu.queue, &label);
  };
  VkCommandBuffer secondary = gpu.command_buffer("Secondary", VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const VkCommandBufferInheritanceInfo inheritance{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  Gpu::begin(secondary, 0, &inheritance);
  gpu.marked(secondary, "Inner", [&] { barrier(secondary); });
  Gpu::end(secondary);

  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    if (f == 6) label_queue("vkQueueBeginDebugUtilsLabelEXT", "Late");
    tally.step(10 * f);
    if (f == 3) label_queue("vkQueueInsertDebugUtilsLabelEXT", "Blip [3]");
    if (f == 4) {
      gpu.run(
          [&](VkCommandBuffer cmd) { gpu.marked(cmd, "Outer", [&] { vkCmdExecuteCommands(cmd, 1, &secondary); }); });
    }
    tally.step(10 * f + 1, f == 2 || f == 5 ? "Rare step" : "Step");
    window.show(tally.picture);
  }
}

// Never presents, and needs a tool that offers VK_EXT_frame_boundary. Frame f makes step 10f, marked "Step 10f", with a
// boundary that is no end. Then it clears "Result" to 0, f, 200 and makes step 10f+1 with the frame's end, which names
// "Result" in even frames and no image in odd ones. In frame 4 that end is submitted before the host lets it run.
void boundaries(const Options& options) {
  Gpu gpu({.program = "boundaries", .optional_extensions = {VK_EXT_FRAME_BOUNDARY_EXTENSION_NAME}});
  if (!gpu.has(VK_EXT_FRAME_BOUNDARY_EXTENSION_NAME)) die("the device lacks VK_EXT_frame_boundary");
  expect_boundary_feature(gpu);
  Tally tally(gpu);
  const Image result = make_target(gpu, "Result");
  const VkSemaphoreTypeCreateInfo timeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphore gate =
      gpu.create(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline});
  VkCommandBuffer cmd = gpu.command_buffer("Ending");

  for (uint32_t f = 0; f < options.frames; ++f) {
    const VkFrameBoundaryEXT middle{.sType = VK_STRUCTURE_TYPE_FRAME_BOUNDARY_EXT, .frameID = f};
    tally.step(10 * f, "Step " + std::to_string(10 * f), {.pNext = &middle});

    Gpu::begin(cmd);
    clear(cmd, result, {0, f, 200}, showable);
    tally.record(cmd, 10 * f + 1);
    Gpu::end(cmd);
    const VkFrameBoundaryEXT end = boundary_of(f, f % 2 == 0 ? &result : nullptr);
    const uint64_t awaited = f == 4 ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, &end, 1, &awaited};
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    gpu.submit({cmd},
               {.pNext = &values, .waitSemaphoreCount = 1, .pWaitSemaphores = &gate, .pWaitDstStageMask = &stages});
    const VkSemaphoreSignalInfo open{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, gate, 1};
    if (f == 4) check(vkSignalSemaphore(gpu.device, &open));
    gpu.wait();
  }
  tally.expect_step(10 * (options.frames - 1) + 1);
}

// Frame f makes step f, clears the window to 0, f, 200, ends the frame in an empty submit, and only then presents.
void shown_boundaries(const Options& options) {
  Gpu gpu({.program = "shown_boundaries", .present = true, .optional_extensions = {"VK_EXT_frame_boundary"}});
  Window window(gpu, size);
  Tally tally(gpu);
  VkCommandBuffer cmd = gpu.command_buffer("Clearing");
  for (uint32_t f = 0; f < options.frames; ++f) {
    const Image& image = window.images[window.acquire()];
    tally.step(f);
    Gpu::begin(cmd);
    clear(cmd, image, {0, f, 200}, presentable);
    Gpu::end(cmd);
    window.submit({cmd});
    const VkFrameBoundaryEXT end = boundary_of(f, &image);
    gpu.submit({}, {.pNext = &end});
    window.present();
  }
}

// Frame f makes steps 10f and 10f+1 and shows the picture. The last frame is killed after its first step.
void dying(const Options& options) {
  Gpu gpu({.program = "dying", .present = true});
  Window window(gpu, size);
  Tally tally(gpu);
  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    tally.step(10 * f);
    if (f + 1 == options.frames) std::raise(SIGKILL);
    tally.step(10 * f + 1);
    window.show(tally.picture);
  }
}

}  // namespace scenes
