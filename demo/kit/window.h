// A swapchain on a headless surface, with one frame in flight.
#pragma once

#include "kit/resources.h"

namespace kit {

class Window {
 public:
  // The images are 8-bit UNORM, and keep their contents from one presentation to the next.
  Window(Gpu& gpu, VkExtent2D size);

  // Waits for the previous frame, so that its command buffers and mapped memory may be rewritten, and returns the
  // index of the image to draw to.
  uint32_t acquire();
  // The frame's one submit that touches the image. It must leave the image in the present layout.
  void submit(const std::vector<VkCommandBuffer>& commands);
  void present();

  // In place of submit() and present(): shows a picture that is in TRANSFER_SRC_OPTIMAL.
  void show(const Image& picture);

  std::vector<Image> images;

 private:
  Gpu& gpu_;
  VkSwapchainKHR swapchain_{};
  VkSemaphore acquired_{};
  std::vector<VkSemaphore> rendered_;  // one per image, since only its next acquire shows that a present has ended
  VkCommandBuffer blit_{};
  uint32_t index_ = 0;
};

}  // namespace kit
