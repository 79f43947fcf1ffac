#pragma once

#include <deque>

#include "timer/commands.h"

namespace gpuwhy::timer {

// Times the batches of one queue without ever waiting for them.
//
// Each gets a command buffer of ours before it, which resets its queries, and one after it, which copies their results
// to memory of that run's own. So a command buffer may run again before its last times have been read.
class Queue {
 public:
  Queue(Device& device, VkQueue queue, uint32_t place, const feed::QueueFacts& facts);

  // Command buffers among which no query is written twice.
  struct Run;
  // What one submit call has handed to the driver.
  struct Submission {
    std::vector<Run*> runs;
    uint64_t time = 0;
    VkFence fence = VK_NULL_HANDLE;
  };
  ~Queue();

  // Gives one batch's command buffers with ours among them. Without `may_add` they are only counted.
  std::vector<VkCommandBuffer> wrap(std::span<const VkCommandBuffer> commands, bool may_add, Submission& submission);
  // One that must be signalled after the submission, or null if it needs none.
  VkFence fence_for(Submission& submission);
  // Gives the serial number of the last run.
  uint64_t submitted(Submission submission);
  void abandon(const Submission& submission);
  // Reports what has finished.
  void collect();
  void label(vulkan::CallRef call);

  VkQueue handle;
  uint32_t number;  // among the device's queues
  uint32_t family;
  // With a HUD we submit by ourselves, of which the program knows nothing.
  std::recursive_mutex use;

 private:
  Run& take_run();
  Result<void> record_around(Run& run);
  Result<void> reserve_results(Run& run, uint64_t bytes);
  void report(const Run& run, uint64_t submitted);
  void recycle(const Submission& submission);

  Device& device_;
  bool is_timed_;
  std::mutex mutex_;  // guards all below
  GpuClock clock_;
  vulkan::Owner owner_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<std::unique_ptr<Run>> runs_;
  std::vector<Run*> free_runs_;
  std::vector<VkFence> free_fences_;
  std::deque<Submission> in_flight_;
  uint64_t serial_ = 0;
  std::vector<std::string> labels_;
  feed::Batch batch_;
};

}  // namespace gpuwhy::timer
