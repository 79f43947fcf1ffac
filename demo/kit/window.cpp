#include "kit/window.h"

namespace kit {
namespace {

VkSurfaceFormatKHR choose_format(const Gpu& gpu) {
  uint32_t size = 0;
  check(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, gpu.surface, &size, nullptr));
  std::vector<VkSurfaceFormatKHR> formats(size);
  check(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, gpu.surface, &size, formats.data()));
  for (const VkFormat wanted : {VK_FORMAT_B8G8R8A8_UNORM, VK_FORMAT_R8G8B8A8_UNORM})
    for (const VkSurfaceFormatKHR& offered : formats)
      if (offered.format == wanted) return offered;
  die("the surface has no 8-bit UNORM format");
}

VkSemaphore make_semaphore(Gpu& gpu) {
  return gpu.create(vkCreateSemaphore, vkDestroySemaphore, {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
}

}  // namespace

Window::Window(Gpu& gpu, VkExtent2D size)
    : gpu_(gpu), acquired_(make_semaphore(gpu)), blit_(gpu.command_buffer("Show")) {
  VkSurfaceCapabilitiesKHR capabilities;
  check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, gpu.surface, &capabilities));
  const auto [format, color_space] = choose_format(gpu);
  constexpr VkImageUsageFlags usage =
      VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  swapchain_ = gpu.create(vkCreateSwapchainKHR, vkDestroySwapchainKHR,
                          {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                           .surface = gpu.surface,
                           .minImageCount = capabilities.minImageCount,
                           .imageFormat = format,
                           .imageColorSpace = color_space,
                           .imageExtent = size,
                           .imageArrayLayers = 1,
                           .imageUsage = usage,
                           .preTransform = capabilities.currentTransform,
                           .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                           .presentMode = VK_PRESENT_MODE_FIFO_KHR});

  uint32_t image_count = 0;
  check(vkGetSwapchainImagesKHR(gpu.device, swapchain_, &image_count, nullptr));
  std::vector<VkImage> handles(image_count);
  check(vkGetSwapchainImagesKHR(gpu.device, swapchain_, &image_count, handles.data()));
  for (VkImage handle : handles) {
    const std::string name = "Swapchain " + std::to_string(images.size());
    Image image{.desc = {.name = name, .format = format, .extent = {size.width, size.height, 1}, .usage = usage},
                .handle = gpu.named(handle, name)};
    image.view = make_view(gpu, image);
    images.push_back(image);
    rendered_.push_back(make_semaphore(gpu));
  }
}

uint32_t Window::acquire() {
  gpu_.wait();
  check(vkAcquireNextImageKHR(gpu_.device, swapchain_, UINT64_MAX, acquired_, nullptr, &index_));
  return index_;
}

void Window::submit(const std::vector<VkCommandBuffer>& commands) {
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  gpu_.submit(commands, {.waitSemaphoreCount = 1,
                         .pWaitSemaphores = &acquired_,
                         .pWaitDstStageMask = &stages,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &rendered_[index_]});
}

void Window::present() {
  const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &rendered_[index_],
                              .swapchainCount = 1,
                              .pSwapchains = &swapchain_,
                              .pImageIndices = &index_};
  check(vkQueuePresentKHR(gpu_.queue, &info));
}

void Window::show(const Image& picture) {
  const Image& image = images[index_];
  const auto corner = [](const Image& of) {
    return VkOffset3D{static_cast<int32_t>(of.size().width), static_cast<int32_t>(of.size().height), 1};
  };
  constexpr VkImageSubresourceLayers first{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  const VkImageBlit region{first, {{}, corner(picture)}, first, {{}, corner(image)}};
  Gpu::begin(blit_);
  transition(blit_, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  vkCmdBlitImage(blit_, picture.handle, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, image.handle,
                 VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region, VK_FILTER_NEAREST);
  transition(blit_, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  Gpu::end(blit_);
  submit({blit_});
  present();
}

}  // namespace kit
