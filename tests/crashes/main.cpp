// Plays three sound frames of stage.h, and then fails in the way that is named.
//
//   crashes WAY [MARKER [dynamic|secondary]]
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>
#include <thread>

#include "stage.h"
#include "wants.h"

namespace {

using namespace crashes;
using namespace std::chrono_literals;

// Large enough for the driver to give it pages of its own, which it unmaps.
constexpr VkDeviceSize large = 40 << 20;
constexpr size_t page = 4096;
constexpr uint32_t endless = UINT32_MAX;

using Marker = const std::string&;

VkDeviceAddress address_of_freed(Stage& stage, const std::string& name) {
  const Buffer buffer = stage.pointed_buffer(name, large);
  const VkDeviceAddress address = stage.address_of(buffer);
  destroy(stage.gpu, buffer);
  return address;
}

void use_after_free(Stage& stage, Marker marker) {
  const VkDeviceAddress address = address_of_freed(stage, "Particles");
  std::printf("address %#lx\n", address + large / 2);
  std::fflush(stdout);
  std::this_thread::sleep_for(20ms);
  stage.frame({marker, {address, large / 2 / sizeof(uint32_t)}});
}

void reused(Stage& stage, Marker marker) {
  address_of_freed(stage, "Earlier");
  use_after_free(stage, marker);
}

// The frame's first submit still has the buffer.
void freed_within_frame(Stage& stage, Marker marker) {
  const Buffer buffer = stage.pointed_buffer("Particles", large);
  const VkDeviceAddress address = stage.address_of(buffer);
  stage.gpu.run(barrier);
  destroy(stage.gpu, buffer);
  stage.frame({marker, {address, large / 2 / sizeof(uint32_t)}});
}

// Nothing may be touched in the page after it.
void past_the_end(Stage& stage, Marker marker) {
  void* pages = mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages, page, PROT_READ | PROT_WRITE);
  stage.frame(
      {marker, {stage.address_of(stage.pointed_buffer("Histogram", page, pages)), (page + 128) / sizeof(uint32_t)}});
}

void fill_freed(Stage& stage, Marker marker) {
  const Buffer buffer = stage.pointed_buffer("Particles", large);
  stage.record({marker, {}, [&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, buffer.handle, large / 2, 4, 0); }});
  stage.gpu.destroy(buffer.memory);
  stage.gpu.submit({stage.cmd});
  stage.gpu.wait();
}

void loop(Stage& stage, Marker marker) {
  stage.frame({marker, {stage.address_of(stage.scratch), 0, endless}});
}

void event_never_set(Stage& stage, Marker marker) {
  VkEvent event = stage.gpu.create(vkCreateEvent, vkDestroyEvent, {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  stage.name(VK_OBJECT_TYPE_EVENT, event, "Ready");
  stage.frame({marker, {}, [&](VkCommandBuffer cmd) {
                 vkCmdWaitEvents(cmd, 1, &event, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                                 nullptr, 0, nullptr, 0, nullptr);
               }});
}

// The same command buffer is in flight three times: it ends twice, and then waits for 5 where there is only 3.
void semaphore_never_signalled(Stage& stage, Marker /*marker*/) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 3};
  VkSemaphore timeline =
      stage.gpu.create(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
  stage.name(VK_OBJECT_TYPE_SEMAPHORE, timeline, "Uploads");
  stage.record({}, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  for (const uint64_t value : {2, 3, 5}) {
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &value};
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    stage.gpu.submit(
        {stage.cmd},
        {.pNext = &values, .waitSemaphoreCount = 1, .pWaitSemaphores = &timeline, .pWaitDstStageMask = &all});
  }
  stage.gpu.wait();
}

void fence_never_submitted(Stage& stage, Marker /*marker*/) {
  stage.name(VK_OBJECT_TYPE_FENCE, stage.gpu.fence(), "Forgotten");
  stage.gpu.wait();
}

void fence_with_limit(Stage& stage, Marker /*marker*/) {
  VkFence fence = stage.gpu.create(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  if (vkWaitForFences(stage.gpu.device, 1, &fence, VK_TRUE, 2'500'000'000) != VK_TIMEOUT)
    die("the wait did not time out");
}

// While the GPU is in an endless loop.
template <void (*End)()>
void amid_loop(Stage& stage, Marker marker) {
  auto* counted = static_cast<volatile uint32_t*>(map(stage.gpu, stage.scratch.memory)) + 1;
  *counted = 0;
  stage.record({marker, {stage.address_of(stage.scratch), 0, endless}});
  stage.gpu.submit({stage.cmd});
  while (*counted == 0) std::this_thread::sleep_for(1ms);
  End();
}

volatile uintptr_t near_null = 16;

void crash_on_cpu() {
  *reinterpret_cast<volatile int*>(near_null) = 1;  // NOLINT(performance-no-int-to-ptr)
}

void kill_self() {
  kill(getpid(), SIGKILL);
}

void say(std::string_view text) {
  if (write(STDOUT_FILENO, text.data(), text.size()) < 0) _exit(1);
}

void install(void (*handler)(int, siginfo_t*, void*), struct sigaction* replaced = nullptr) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, replaced);
}

void own_handler(Stage& stage, Marker marker) {
  install([](int, siginfo_t*, void*) {
    say("handled\n");
    _exit(42);
  });
  use_after_free(stage, marker);
}

struct sigaction before_ours;

// As a crash reporter does.
void chaining_handler(Stage& stage, Marker marker) {
  install(
      [](int number, siginfo_t* info, void* context) {
        say("handled\n");
        if ((before_ours.sa_flags & SA_SIGINFO) != 0) return before_ours.sa_sigaction(number, info, context);
        sigaction(number, &before_ours, nullptr);
      },
      &before_ours);
  use_after_free(stage, marker);
}

// Both the program and the GPU touch a guarded page, which the handler opens.
void page_guards(Stage& stage, Marker marker) {
  install([](int, siginfo_t* info, void*) { mprotect(info->si_addr, page, PROT_READ | PROT_WRITE); });
  void* pages = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Buffer guarded = stage.pointed_buffer("Guarded", page, pages);
  mprotect(pages, page, PROT_NONE);
  stage.frame({marker, {stage.address_of(guarded)}});
  mprotect(pages, page, PROT_NONE);
  if (*static_cast<volatile uint32_t*>(pages) != 7) die("the shader's store is lost");
  std::exit(0);  // with its device alive, so that its record is left to be judged
}

// Stops for two seconds with work in flight, which then finishes.
void pause_in_debugger(Stage& stage, Marker marker) {
  VkEvent event = stage.gpu.create(vkCreateEvent, vkDestroyEvent, {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
  stage.record({marker, {}, [&](VkCommandBuffer cmd) {
                  vkCmdWaitEvents(cmd, 1, &event, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                                  nullptr, 0, nullptr, 0, nullptr);
                }});
  const pid_t program = getpid();
  if (fork() == 0) {
    sleep(2);
    kill(program, SIGCONT);
    _exit(0);
  }
  stage.gpu.submit({stage.cmd});
  kill(program, SIGSTOP);
  check(vkSetEvent(stage.gpu.device, event));
  stage.gpu.wait();
}

// The disguised device acts on these labels.
void lose_device(Stage& stage, Marker marker, const char* how) {
  const Gpu& gpu = stage.gpu;
  const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, how};
  stage.frame({marker, {}, [&](VkCommandBuffer cmd) { PROC(vkCmdInsertDebugUtilsLabelEXT)(cmd, &label); }});
}

void lose_in_image(Stage& stage, Marker marker) {
  destroy(stage.gpu, scenes::make_target(stage.gpu, "Bloom"));
  lose_device(stage, marker, "disguise: fault");
}

void lose_in_buffer(Stage& stage, Marker marker) {
  address_of_freed(stage, "Particles");
  lose_device(stage, marker, "disguise: fault");
}

// Creates and destroys more than the record keeps.
void churn(Stage& stage, Marker marker) {
  for (int round = 0; round < 3; ++round) {
    for (int count = 0; count < 20'000; ++count) destroy(stage.gpu, stage.pointed_buffer("Passing", 64));
    for (int count = 0; count < 50; ++count) stage.frame();
    for (const auto& file : std::filesystem::directory_iterator(std::getenv("GPUWHY_WATCH_FOLDER")))
      say(std::to_string(file.file_size()) + "\tbytes of record\n");
  }
  use_after_free(stage, marker);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Stage&, Marker)> ways{
      {"sound", [](Stage&, Marker) {}},
      {"fails", [](Stage&, Marker) { std::exit(3); }},
      {"sleeps", [](Stage&, Marker) { sleep(2); }},
      {"use-after-free", use_after_free},
      {"reused", reused},
      {"freed-within-frame", freed_within_frame},
      {"past-the-end", past_the_end},
      {"fill-freed", fill_freed},
      {"loop", loop},
      {"event", event_never_set},
      {"semaphore", semaphore_never_signalled},
      {"fence", fence_never_submitted},
      {"timed-wait", fence_with_limit},
      {"cpu", [](Stage&, Marker) { crash_on_cpu(); }},
      {"cpu-amid-loop", amid_loop<crash_on_cpu>},
      {"killed", amid_loop<kill_self>},
      {"abort", [](Stage&, Marker) { std::abort(); }},
      {"own-handler", own_handler},
      {"chaining-handler", chaining_handler},
      {"page-guards", page_guards},
      {"paused", pause_in_debugger},
      {"lose", [](Stage& stage, Marker marker) { lose_device(stage, marker, "disguise: hang"); }},
      {"lose-in-image", lose_in_image},
      {"lose-in-buffer", lose_in_buffer},
      {"churn", churn}};
  if (argc < 2 || !ways.contains(argv[1])) die("usage: crashes WAY [MARKER [dynamic|secondary]]");
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const std::string style = argc > 3 ? argv[3] : "";
  Stage stage(style == "dynamic" ? Style::dynamic : style == "secondary" ? Style::secondary : Style::plain);
  for (int frame = 0; frame < 3; ++frame) stage.frame();
  scenes::expect_pixels(stage.gpu, stage.target, scenes::showable, {{5, 5, {30, 0, 0}}});
  ways.at(argv[1])(stage, argc > 2 ? argv[2] : "Compute");
}
