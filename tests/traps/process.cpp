// What a program does around its device: other devices, threads and processes, questions, and mistakes.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "stage.h"

namespace traps {
namespace {

// Has a device compute `value`, as a buffer's first word.
uint32_t round_trip(Gpu& gpu, uint32_t value) {
  const Buffer buffer = make_buffer(gpu, "Elsewhere", word_bytes, buffer_transfers);
  gpu.run([&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, buffer.handle, 0, word_bytes, value); });
  const uint32_t read = read_buffer(gpu, buffer)[0];
  destroy(gpu, buffer);
  return read;
}

void paint_first_column(Stage& stage, const Pipeline& pipeline, Rgba color) {
  stage.render([&](VkCommandBuffer cmd) { stage.paint(cmd, "Drawn", pipeline, {columns(0), floats(color)}); });
}

void run_child(const std::function<void()>& body) {
  const pid_t process = fork();
  if (process < 0) die("fork failed");
  if (process == 0) {
    body();
    _exit(0);
  }
  int status = 0;
  if (waitpid(process, &status, 0) != process) die("waitpid failed");
  expect("the child's status", status, 0);
}

}  // namespace

// Four instances, each with a device. One is gone before the first frame, one lives within each frame, and one that is
// older than the presenting one works in each. "Drawn" fills column 0 with 60+f, 70+f, 0, from the latter two.
void devices(uint32_t frames) {
  {
    Gpu probe({.program = "probe"});
    expect("the probe's word", round_trip(probe, 1), 1);
  }
  Gpu assistant({.program = "assistant"});
  Stage stage(frames);
  const Pipeline pipeline = stage.pipeline();
  stage.play([&](uint32_t f) {
    Gpu brief({.program = "brief"});
    paint_first_column(stage, pipeline, {round_trip(brief, 60 + f), round_trip(assistant, 70 + f), 0});
  });
  stage.expect_columns({{60 + stage.last, 70 + stage.last, 0}});
}

// A launcher. A first child uses a device and ends. The parent then keeps a device of its own, and starts itself anew
// in a second child, which presents: "Drawn" fills column 0 with 110, f, 0. In each frame that child forks one that
// just ends.
void child(uint32_t frames) {
  constexpr const char* mark = "TRAPS_IS_CHILD";
  if (std::getenv(mark)) {
    Stage stage(frames);
    const Pipeline pipeline = stage.pipeline();
    stage.play([&](uint32_t f) {
      run_child([] {});
      paint_first_column(stage, pipeline, {110, f, 0});
    });
    return stage.expect_columns({{110, stage.last, 0}});
  }
  setenv(mark, "1", 1);
  run_child([] {
    Gpu probe({.program = "probe"});
    expect("the probe's word", round_trip(probe, 1), 1);
  });
  Gpu gpu({.program = "launcher"});
  const std::string number = std::to_string(frames);
  run_child([&] {
    execl("/proc/self/exe", "traps", "child", "--frames", number.c_str(), nullptr);
    _exit(2);
  });
  expect("the launcher's word", round_trip(gpu, 2), 2);
}

// In each frame, thread n of three records and submits "Thread n", which draws 70(n+1), f, 0 in column n, in turn. All
// the while another makes and destroys objects, and counts in the second word of the mapped "Busy". The first word,
// 900+f, goes to Result[0].
void threads(uint32_t frames) {
  Stage stage(frames);
  const Pipeline pipeline = stage.pipeline();
  const Buffer busy = make_buffer(stage, "Busy", 2 * word_bytes, buffer_transfers, Memory::mapped);
  std::array<VkCommandBuffer, 3> commands{};
  for (VkCommandBuffer& cmd : commands) cmd = stage.commands_from(stage.make_pool(stage.main.family));

  const std::jthread restless([&](const std::stop_token& stop) {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 64, .usage = buffer_transfers};
    for (uint32_t turn = 0; !stop.stop_requested(); ++turn) {
      VkBuffer buffer{};
      check(vkCreateBuffer(stage.device, &info, nullptr, &buffer));
      busy.as<uint32_t>()[1] = turn;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      vkDestroyBuffer(stage.device, buffer, nullptr);
    }
  });
  stage.play([&](uint32_t f) {
    std::atomic<uint32_t> turn = 0;
    const auto work = [&](uint32_t n) {
      VkCommandBuffer cmd = commands[n];
      Gpu::begin(cmd);
      stage.pass.begin(cmd);
      stage.paint(cmd, "Thread " + std::to_string(n), pipeline, {columns(n), floats({70 * (n + 1), f, 0})});
      vkCmdEndRenderPass(cmd);
      Gpu::end(cmd);
      for (uint32_t now = turn; now != n; now = turn) turn.wait(now);
      stage.submit({cmd});
      ++turn;
      turn.notify_all();
    };
    std::vector<std::jthread> workers;
    for (uint32_t n = 0; n < commands.size(); ++n) workers.emplace_back(work, n);
    workers.clear();
    busy.as<uint32_t>()[0] = 900 + f;
    stage.step([&](VkCommandBuffer cmd) { stage.report(cmd, 0, busy.handle); });
  });
  const uint32_t f = stage.last;
  stage.expect_columns({{70, f, 0}, {140, f, 0}, {210, f, 0}});
  stage.expect_result({900 + f});
}

// Asks about descriptor buffers in every way there is, and checks that the answers agree. Result[0] to Result[3] say,
// as 0 or 1, whether it saw that extension, sparse binding, a sparse queue and a sparse format.
void hidden(uint32_t frames) {
  Stage stage(frames, {VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME});
  const bool listed = stage.has(VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME);
  VkPhysicalDeviceVulkan13Features core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceDescriptorBufferFeaturesEXT buffers{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT, .pNext = &core};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &buffers};
  vkGetPhysicalDeviceFeatures2(stage.physical, &all);
  VkPhysicalDeviceFeatures plain;
  vkGetPhysicalDeviceFeatures(stage.physical, &plain);
  expect("the feature of descriptor buffers", buffers.descriptorBuffer, listed);
  expect("their entry point", vkGetDeviceProcAddr(stage.device, "vkGetDescriptorEXT") != nullptr, listed);
  expect("a feature further down the chain", core.synchronization2, VK_TRUE);
  expect("the difference between the two feature queries", std::memcmp(&plain, &all.features, sizeof plain), 0);

  const bool sparse_queue = std::ranges::any_of(queue_families(stage.physical), [](const auto& family) {
    return family.queueFlags & VK_QUEUE_SPARSE_BINDING_BIT;
  });
  uint32_t sparse_formats = 0;
  vkGetPhysicalDeviceSparseImageFormatProperties(stage.physical, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_TYPE_2D,
                                                 VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_USAGE_SAMPLED_BIT,
                                                 VK_IMAGE_TILING_OPTIMAL, &sparse_formats, nullptr);
  const std::vector<uint32_t> seen = {listed, plain.sparseBinding, sparse_queue, sparse_formats > 0};
  stage.play([&](uint32_t) {
    stage.step([&](VkCommandBuffer cmd) {
      vkCmdUpdateBuffer(cmd, stage.result.handle, 0, seen.size() * word_bytes, seen.data());
    });
  });
  stage.expect_result(seen);
}

// Mistakes that drivers forgive. Each frame ends a marker that it never began, copies 800+f into Result[0] from a
// buffer made without that usage, and leaks a sampler. "Drawn" fills column 0 with 130, f, 0.
void misuse(uint32_t frames) {
  Stage stage(frames);
  const Pipeline pipeline = stage.pipeline();
  const Buffer wrong = make_colors(stage, "Wrong usage");
  VkCommandBuffer cmd = stage.command_buffer("Frame");
  stage.play([&](uint32_t f) {
    const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
    VkSampler leaked{};
    check(vkCreateSampler(stage.device, &info, nullptr, &leaked));
    wrong.as<uint32_t>()[0] = 800 + f;
    Gpu::begin(cmd);
    stage.end_marker(cmd);
    stage.report(cmd, 0, wrong.handle);
    stage.pass.begin(cmd);
    stage.paint(cmd, "Drawn", pipeline, {columns(0), floats({130, f, 0})});
    vkCmdEndRenderPass(cmd);
    Gpu::end(cmd);
    stage.submit({cmd});
  });
  stage.expect_columns({{130, stage.last, 0}});
  stage.expect_result({800 + stage.last});
}

}  // namespace traps
