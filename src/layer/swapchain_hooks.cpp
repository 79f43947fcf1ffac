// Swapchains and presenting. Each swapchain image is recorded as a plain image, which is what replay creates.

#include "layer/capturer.h"
#include "layer/cues.h"
#include "layer/hooks.h"
#include "layer/session.h"
#include "layer/trigger.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

bool can_copy_from(const Device& device, VkSurfaceKHR surface) {
  VkSurfaceCapabilitiesKHR capabilities{};
  device.instance.next.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(device.physical, surface, &capabilities);
  return (capabilities.supportedUsageFlags & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) != 0;
}

// The specification gives these as the parameters of a presentable image.
void track_images(Device& device, const VkSwapchainCreateInfoKHR& info, const Object& swapchain) {
  auto* handle = swapchain.as<VkSwapchainKHR>();
  VkImageSwapchainCreateInfoKHR owner{VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR, nullptr, handle};
  VkImageCreateInfo image{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                          .pNext = &owner,
                          .imageType = VK_IMAGE_TYPE_2D,
                          .format = info.imageFormat,
                          .extent = {info.imageExtent.width, info.imageExtent.height, 1},
                          .mipLevels = 1,
                          .arrayLayers = info.imageArrayLayers,
                          .samples = VK_SAMPLE_COUNT_1_BIT,
                          .usage = info.imageUsage};
  if ((info.flags & VK_SWAPCHAIN_CREATE_MUTABLE_FORMAT_BIT_KHR) != 0) {
    image.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
  }
  VkImageFormatListCreateInfo formats{};
  if (const auto* list =
          find_in_chain<VkImageFormatListCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO)) {
    formats = {list->sType, nullptr, list->viewFormatCount, list->pViewFormats};
    owner.pNext = &formats;
  }

  for (VkImage each : enumerate<VkImage>(device.next.vkGetSwapchainImagesKHR, device.gpu.device, handle)) {
    args::vkCreateImage call{device.gpu.device, &image, nullptr, &each};
    device.track_created(call, swapchain.id);
    device.swapchain_images[swapchain.id].push_back(device.id_of(VK_OBJECT_TYPE_IMAGE, each));
  }
}

void create_swapchain(Device& device, args::vkCreateSwapchainKHR& call) {
  VkSwapchainCreateInfoKHR info = *call.pCreateInfo;
  if (can_copy_from(device, info.surface)) {
    info.imageUsage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  } else {
    Session::get().report_failure("this driver does not let the window's images be copied; try another display system");
  }
  args::vkCreateSwapchainKHR sent{call.device, &info, call.pAllocator, call.pSwapchain};
  device.forward(sent);
  call.result = sent.result;
  if (call.result != VK_SUCCESS) return;
  Session::get().count_swapchain();
  const std::scoped_lock lock(device.mutex);
  if (const Object* swapchain = device.track_created(call)) track_images(device, *call.pCreateInfo, *swapchain);
}

Image* image_of(const Device& device, VkSwapchainKHR swapchain, uint32_t index) {
  const auto images = device.swapchain_images.find(device.id_of(VK_OBJECT_TYPE_SWAPCHAIN_KHR, swapchain));
  const bool found = images != device.swapchain_images.end() && index < images->second.size();
  return found ? device.graph.find<Image>(images->second[index]) : nullptr;
}

bool awaits_acquire(Device& device) {
  const std::scoped_lock lock(device.mutex);
  return device.capturer && device.capturer->awaits_acquire();
}

// `fence` belongs to `call`. To read the image we must know when it is ready, so we lend a fence if the program gave
// none. A capture that begins later in this frame will read it too.
void acquire(Device& device, CallRef call, VkSwapchainKHR swapchain, VkFence& fence, const uint32_t* index) {
  const DeviceFunctions& vk = device.next;
  const bool to_read = awaits_acquire(device);
  const bool to_await = to_read || may_begin_within_frame();
  Owner lent(device.gpu);
  if (to_await && fence == VK_NULL_HANDLE) {
    fence =
        lent.create(vk.vkCreateFence, vk.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "").value_or(nullptr);
  }
  device.forward(call);
  if (call.result() != VK_SUCCESS && call.result() != VK_SUBOPTIMAL_KHR) return;
  if (const std::scoped_lock lock(device.mutex); const Image* image = image_of(device, swapchain, *index)) {
    device.acquired.insert(image->id);
  }
  if (!to_await || fence == VK_NULL_HANDLE) return;
  vk.vkWaitForFences(device.gpu.device, 1, &fence, VK_TRUE, UINT64_MAX);
  if (!to_read) return;
  const bool read = with_borrowed_queue(device, [&](Capturer& capturer) {
    if (Image* image = image_of(device, swapchain, *index)) capturer.acquired(*image);
  });
  if (!read) device.note("the earlier contents of a swapchain image could not be read", false);
}

void acquire1(Device& device, args::vkAcquireNextImageKHR& call) {
  acquire(device, call, call.swapchain, call.fence, call.pImageIndex);
}

void acquire2(Device& device, args::vkAcquireNextImage2KHR& call) {
  VkAcquireNextImageInfoKHR info = *call.pAcquireInfo;
  call.pAcquireInfo = &info;
  acquire(device, call, info.swapchain, info.fence, call.pImageIndex);
}

void give_back(Device& device, VkSwapchainKHR swapchain, uint32_t index) {
  const std::scoped_lock lock(device.mutex);
  if (const Image* image = image_of(device, swapchain, index)) device.acquired.erase(image->id);
}

void release(Device& device, args::vkReleaseSwapchainImagesKHR& call) {
  const VkReleaseSwapchainImagesInfoKHR& info = *call.pReleaseInfo;
  for (const uint32_t index : items(info.pImageIndices, info.imageIndexCount)) give_back(device, info.swapchain, index);
  device.forward(call);
}

// While capturing, all submitted work has finished by now, so the image can be read without the present's semaphores.
void present(Device& device, args::vkQueuePresentKHR& call) {
  Queue* queue = device.queue(call.queue);
  const VkPresentInfoKHR& info = *call.pPresentInfo;
  if (queue == nullptr || info.swapchainCount == 0) return device.forward(call);
  bool ends_frame = true;
  ObjectId shown{};
  {
    const std::scoped_lock lock(device.mutex);
    device.journal(call);
    // Right after a frame boundary, a present shows the frame that has just been counted.
    ends_frame = !std::exchange(device.progress.at_boundary, false) || device.progress.submits_in_frame > 0;
    if (const Image* image = image_of(device, info.pSwapchains[0], info.pImageIndices[0])) shown = image->id;
  }
  if (ends_frame) end_frame(device, shown);
  for (uint32_t index = 0; index < info.swapchainCount; ++index) {
    give_back(device, info.pSwapchains[index], info.pImageIndices[index]);
  }
  {
    const std::scoped_lock own_queue(queue->mutex);
    device.forward(call);
  }
  before_frame(device);
}

}  // namespace

void add_swapchain_hooks(Hooks& hooks) {
  hooks.add<args::vkCreateSwapchainKHR, create_swapchain>();
  hooks.add<args::vkAcquireNextImageKHR, acquire1>();
  hooks.add<args::vkAcquireNextImage2KHR, acquire2>();
  hooks.add<args::vkReleaseSwapchainImagesKHR, release>();
  hooks.add<args::vkQueuePresentKHR, present>();
}

}  // namespace gpuwhy::layer
