// Unusual ways to wait, and work that waits for what has yet to be given.
#include <thread>

#include "stage.h"

namespace traps {
namespace {

constexpr VkPipelineStageFlags all_commands = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

struct Timeline {
  VkSemaphore semaphore{};
  uint64_t wait = 0;  // 0 for none
  uint64_t signal = 0;
};

void submit_to(VkQueue queue, VkCommandBuffer cmd, const Record& record, VkFence fence, const Timeline& timeline = {}) {
  Gpu::begin(cmd);
  record(cmd);
  Gpu::end(cmd);
  const VkCommandBufferSubmitInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, cmd};
  const VkSemaphoreSubmitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, timeline.semaphore, timeline.wait,
                                   all_commands};
  const VkSemaphoreSubmitInfo signal{wait.sType, nullptr, timeline.semaphore, timeline.signal, all_commands};
  const VkSubmitInfo2 info{VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                           nullptr,
                           0,
                           timeline.wait != 0,
                           &wait,
                           1,
                           &commands,
                           timeline.signal != 0,
                           &signal};
  check(vkQueueSubmit2(queue, 1, &info, fence));
}

VkEvent make_event(Gpu& gpu) {
  return gpu.create(vkCreateEvent, vkDestroyEvent, {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
}

// Each frame submits work that waits, then more work behind it, and only then does the same thread set the mapped
// "Input" to 40+f and give the signal. The two submits copy Input into Result[0] and Result[1].
// Frame f is submits 4f+1 to 4f+4, of which these are the middle two.
void signal_late(uint32_t frames, bool by_event) {
  Stage stage(frames);
  const Buffer source = make_buffer(stage, "Input", word_bytes, buffer_transfers, Memory::mapped);
  VkSemaphore semaphore = stage.make_timeline();
  VkEvent event = make_event(stage);
  VkCommandBuffer held = stage.command_buffer("Held");
  VkCommandBuffer behind = stage.command_buffer("Behind");
  stage.play([&](uint32_t f) {
    const auto first = [&](VkCommandBuffer cmd) {
      if (by_event)
        vkCmdWaitEvents(cmd, 1, &event, VK_PIPELINE_STAGE_HOST_BIT, all_commands, 0, nullptr, 0, nullptr, 0, nullptr);
      stage.report(cmd, 0, source.handle);
    };
    submit_to(stage.queue, held, first, stage.fence(), {semaphore, by_event ? 0 : f + 1});
    submit_to(stage.queue, behind, [&](VkCommandBuffer cmd) { stage.report(cmd, 1, source.handle); }, stage.fence());
    source.as<uint32_t>()[0] = 40 + f;
    const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore, f + 1};
    check(by_event ? vkSetEvent(stage.device, event) : vkSignalSemaphore(stage.device, &signal));
    stage.wait();
    check(vkResetEvent(stage.device, event));
  });
  stage.expect_result({40 + stage.last, 40 + stage.last});
}

}  // namespace

void late_signal(uint32_t frames) {
  signal_late(frames, false);
}

// Vulkan has come to forbid this, but older programs do it.
void late_event(uint32_t frames) {
  signal_late(frames, true);
}

// The other queue fills "Relay", which both families share, with 600+f, and the main queue copies that into Result[0]
// once a timeline value says so. Where they are two queues, the copy is submitted first.
void order(uint32_t frames) {
  Stage stage(frames);
  const std::array sharing = {stage.main.family, stage.other.family};
  VkBuffer relay =
      stage.create(vkCreateBuffer, vkDestroyBuffer,
                   {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                    .size = word_bytes,
                    .usage = buffer_transfers,
                    .sharingMode = sharing[0] == sharing[1] ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT,
                    .queueFamilyIndexCount = 2,
                    .pQueueFamilyIndices = sharing.data()});
  check(vkBindBufferMemory(stage.device, stage.named(relay, "Relay"),
                           allocate(stage, stage.needs_of(relay), Memory::device), 0));
  VkSemaphore semaphore = stage.make_timeline();
  VkCommandBuffer producer = stage.commands_from(stage.make_pool(stage.other.family));
  VkCommandBuffer consumer = stage.command_buffer("Consumer");
  const bool two_queues = stage.other.handle != stage.main.handle;
  stage.play([&](uint32_t f) {
    const auto produce = [&] {
      submit_to(stage.other.handle, producer,
                [&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, relay, 0, word_bytes, 600 + f); }, stage.fence(),
                {semaphore, 0, f + 1});
    };
    if (!two_queues) produce();
    submit_to(stage.queue, consumer, [&](VkCommandBuffer cmd) { stage.report(cmd, 0, relay); }, stage.fence(),
              {semaphore, f + 1});
    if (two_queues) produce();
  });
  stage.expect_result({600 + stage.last});
}

// Twice the GPU writes a word of the mapped "Mailbox" in a submit with no fence, and the host learns of it by polling:
// first an event, then a query. The host adds 100 in place, and the GPU copies that. Result is 110+f, 120+f.
void polling(uint32_t frames) {
  Stage stage(frames);
  const Buffer mailbox = make_buffer(stage, "Mailbox", 2 * word_bytes, buffer_transfers, Memory::mapped);
  VkEvent event = make_event(stage);
  VkQueryPool query = stage.make_queries(VK_QUERY_TYPE_TIMESTAMP, 1);
  VkCommandBuffer first = stage.command_buffer("Sets the event");
  VkCommandBuffer second = stage.command_buffer("Writes the query");
  const auto post = [&](VkCommandBuffer cmd, uint32_t word, uint32_t value) {
    vkCmdFillBuffer(cmd, mailbox.handle, word * word_bytes, word_bytes, value);
    barrier(cmd);
  };
  const auto poll = [](VkResult done, const auto& ask) {
    for (VkResult answer = ask(); answer != done; answer = ask()) {
      check(answer);
      std::this_thread::yield();
    }
  };
  stage.play([&](uint32_t f) {
    check(vkResetEvent(stage.device, event));
    vkResetQueryPool(stage.device, query, 0, 1);
    const auto set_event = [&](VkCommandBuffer cmd) {
      post(cmd, 0, 10 + f);
      vkCmdSetEvent(cmd, event, all_commands);
    };
    submit_to(stage.queue, first, set_event, nullptr);
    poll(VK_EVENT_SET, [&] { return vkGetEventStatus(stage.device, event); });
    mailbox.as<uint32_t>()[0] += 100;

    const auto write_query = [&](VkCommandBuffer cmd) {
      stage.report(cmd, 0, mailbox.handle);
      post(cmd, 1, 20 + f);
      vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, query, 0);
    };
    submit_to(stage.queue, second, write_query, nullptr);
    uint64_t time = 0;
    poll(VK_SUCCESS, [&] {
      return vkGetQueryPoolResults(stage.device, query, 0, 1, sizeof time, &time, sizeof time, VK_QUERY_RESULT_64_BIT);
    });
    mailbox.as<uint32_t>()[1] += 100;
    stage.step([&](VkCommandBuffer cmd) { stage.report(cmd, 1, mailbox.handle, word_bytes); });
  });
  stage.expect_result({110 + stage.last, 120 + stage.last});
}

}  // namespace traps
