#pragma once

#include <map>
#include <mutex>

#include "feed/layout.h"
#include "timer/queue.h"

namespace gpuwhy::timer {

// Copies the launcher's panel into the corner of each image as it is presented. What it covered is put back when the
// image is next acquired, so that neither the program nor a capture ever sees it.
class Hud {
 public:
  explicit Hud(Device& device);
  ~Hud();

  // Adds the usage that the copies need. False if there is to be no HUD on this swapchain.
  bool prepare(VkSwapchainCreateInfoKHR& info) const;
  void add(VkSwapchainKHR swapchain, const VkSwapchainCreateInfoKHR& info);
  void remove(VkSwapchainKHR swapchain);

  // Makes `info` wait for our copy in place of the program's semaphores.
  void draw(Queue& queue, VkPresentInfoKHR& info);
  // Null if the program may acquire with its own.
  VkSemaphore semaphore_for_acquire(VkSwapchainKHR swapchain);
  // After `acquired`, and before the program's `semaphore` and `fence`.
  void erase(VkSwapchainKHR swapchain, uint32_t index, VkSemaphore acquired, VkSemaphore semaphore, VkFence fence);

 private:
  struct Window;

  Window* window_of(VkSwapchainKHR swapchain);

  Device& device_;
  feed::Shared<feed::Panel> panel_;
  std::mutex mutex_;
  std::map<VkSwapchainKHR, std::unique_ptr<Window>> windows_;
};

}  // namespace gpuwhy::timer
