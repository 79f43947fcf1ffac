// The swapchain is made anew in every odd frame, from the old one, which holds an image that was acquired and is never
// presented. The old one is destroyed a frame later. Target is stretched over an image whose side is 64 in frame 0,
// 128 in frames 1 and 2, 64 in frames 3 and 4, and so on. The one step, Paint, is 100+f, 0, 0.
#include "stage.h"

#include "flat_frag.spv.h"

namespace features {
namespace {

class Presenter {
 public:
  explicit Presenter(Gpu& gpu) : gpu_(gpu) { recreate(side); }

  void recreate(uint32_t new_side) {
    VkSurfaceCapabilitiesKHR capabilities;
    check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu_.physical, gpu_.surface, &capabilities));
    retired_ = swapchain_;
    side_ = static_cast<int32_t>(new_side);
    const auto [format, color_space] = choose_format();
    swapchain_ = gpu_.create(vkCreateSwapchainKHR, vkDestroySwapchainKHR,
                             {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                              .surface = gpu_.surface,
                              .minImageCount = capabilities.minImageCount,
                              .imageFormat = format,
                              .imageColorSpace = color_space,
                              .imageExtent = {new_side, new_side},
                              .imageArrayLayers = 1,
                              .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                              .preTransform = capabilities.currentTransform,
                              .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                              .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                              .oldSwapchain = retired_});
    uint32_t number = 0;
    check(vkGetSwapchainImagesKHR(gpu_.device, swapchain_, &number, nullptr));
    images_.resize(number);
    check(vkGetSwapchainImagesKHR(gpu_.device, swapchain_, &number, images_.data()));
  }

  void destroy_retired() {
    check(vkQueueWaitIdle(gpu_.queue));
    if (retired_) gpu_.destroy(retired_);
    retired_ = nullptr;
  }

  // Fences alone order the acquire, the blit and the present.
  uint32_t acquire() {
    const VkAcquireNextImageInfoKHR info{.sType = VK_STRUCTURE_TYPE_ACQUIRE_NEXT_IMAGE_INFO_KHR,
                                         .swapchain = swapchain_,
                                         .timeout = UINT64_MAX,
                                         .fence = gpu_.fence(),
                                         .deviceMask = 1};
    uint32_t index = 0;
    check(vkAcquireNextImage2KHR(gpu_.device, &info, &index));
    gpu_.wait();
    return index;
  }

  void show(const Image& picture) {
    const uint32_t index = acquire();
    const Image image{.handle = images_[index]};
    constexpr VkImageSubresourceLayers first{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageBlit region{first, {{}, {side, side, 1}}, first, {{}, {side_, side_, 1}}};
    gpu_.run([&](VkCommandBuffer cmd) {
      transition(cmd, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
      vkCmdBlitImage(cmd, picture.handle, showable, image.handle, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region,
                     VK_FILTER_NEAREST);
      transition(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, presentable);
    });
    const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .swapchainCount = 1,
                                .pSwapchains = &swapchain_,
                                .pImageIndices = &index};
    check(vkQueuePresentKHR(gpu_.queue, &info));
  }

 private:
  [[nodiscard]] VkSurfaceFormatKHR choose_format() const {
    std::array<VkSurfaceFormatKHR, 256> formats{};
    uint32_t number = count(formats);
    check(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu_.physical, gpu_.surface, &number, nullptr));
    number = std::min(number, count(formats));
    check(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu_.physical, gpu_.surface, &number, formats.data()));
    for (const VkSurfaceFormatKHR& offered : formats)
      if (offered.format == VK_FORMAT_B8G8R8A8_UNORM || offered.format == target_format) return offered;
    skip("an 8-bit UNORM surface format");
  }

  Gpu& gpu_;
  VkSwapchainKHR swapchain_{};
  VkSwapchainKHR retired_{};
  std::vector<VkImage> images_;
  int32_t side_ = 0;
};

}  // namespace

void swapchains(const Options& options) {
  Stage stage("swapchains", {});
  Presenter presenter(stage.gpu);
  const Pipeline flat = stage.pipeline("Flat", flat_frag);
  const auto record = [&](uint32_t f) {
    flat.bind(stage.cmd);
    stage.render([&] { stage.step("Paint", {100 + f}, [&] { stage.fill(flat, {100 + f}); }); });
  };
  stage.play(options, record, [&](uint32_t f) {
    presenter.destroy_retired();
    if (f % 2 == 1) {
      presenter.acquire();
      presenter.recreate(f % 4 == 1 ? 2 * side : side);
    }
    presenter.show(stage.target);
  });
}

}  // namespace features
