#include "timer/hud.h"

#include <bit>

#include "image/format.h"
#include "image/picture.h"
#include "timer/device.h"

namespace gpuwhy::timer {

using namespace vulkan;
using feed::Panel;

namespace {

constexpr VkImageUsageFlags copies_usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;

// For 0 to 1, with small values as 0.
uint64_t half_of(double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return value < 1e-4 ? 0 : (bits >> 13) - ((127 - 15) << 10);
}

// Nothing for a format that windows seldom have.
std::optional<uint64_t> texel_in(VkFormat format, uint32_t pixel) {
  const uint64_t red = pixel & 0xff;
  const uint64_t green = pixel >> 8 & 0xff;
  const uint64_t blue = pixel >> 16 & 0xff;
  const auto half = [](uint64_t stored) { return half_of(image::srgb_to_linear(static_cast<double>(stored) / 255)); };
  switch (format) {
    case VK_FORMAT_R8G8B8A8_UNORM:
    case VK_FORMAT_R8G8B8A8_SRGB:
    case VK_FORMAT_A8B8G8R8_UNORM_PACK32:
    case VK_FORMAT_A8B8G8R8_SRGB_PACK32: return pixel | 0xff000000;
    case VK_FORMAT_B8G8R8A8_UNORM:
    case VK_FORMAT_B8G8R8A8_SRGB: return blue | green << 8 | red << 16 | 0xff000000;
    case VK_FORMAT_A2B10G10R10_UNORM_PACK32: return red << 2 | green << 12 | blue << 22 | 0xc0000000;
    case VK_FORMAT_A2R10G10B10_UNORM_PACK32: return blue << 2 | green << 12 | red << 22 | 0xc0000000;
    case VK_FORMAT_R5G6B5_UNORM_PACK16: return blue >> 3 | green >> 2 << 5 | red >> 3 << 11;
    case VK_FORMAT_R16G16B16A16_UNORM: return red << 8 | green << 24 | blue << 40 | uint64_t{0xffff} << 48;
    case VK_FORMAT_R16G16B16A16_SFLOAT: return half(red) | half(green) << 16 | half(blue) << 32 | half_of(1) << 48;
    default: return std::nullopt;
  }
}

}  // namespace

struct Hud::Window {
  // Recorded once for each height that the panel has had.
  struct Copies {
    VkCommandBuffer draw;
    VkCommandBuffer erase;
  };
  struct Image {
    VkImage handle = VK_NULL_HANDLE;
    VkSemaphore drawn = VK_NULL_HANDLE;
    std::map<uint32_t, Copies> by_height;
    VkCommandBuffer erase = VK_NULL_HANDLE;  // while it has the panel in it
  };

  Window(Device& of, const VkSwapchainCreateInfoKHR& info)
      : device(of),
        owner(of.gpu),
        format(info.imageFormat),
        room{std::min(info.imageExtent.width, Panel::most_width),
             std::min(info.imageExtent.height, Panel::most_height)},
        texel_bytes(image::aspect_layout(format, VK_IMAGE_ASPECT_COLOR_BIT).block_bytes),
        panel_bytes(round_up(uint64_t{room.width} * room.height * texel_bytes, 256)) {}

  // The buffer holds the panel, and then what it covers of each image.
  Result<void> create(VkSwapchainKHR swapchain, Queue& presenter) {
    const DeviceFunctions& vk = device.next;
    VkDevice handle = device.gpu.device;
    const auto make_semaphore = [&] {
      return owner.create(vk.vkCreateSemaphore, vk.vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}, "");
    };
    for (VkImage one : enumerate<VkImage>(vk.vkGetSwapchainImagesKHR, handle, swapchain))
      images.push_back({one, TRY(make_semaphore())});
    // So many that the wait for one is long over when its turn comes again.
    while (acquired.size() < 3 * images.size()) acquired.push_back(TRY(make_semaphore()));
    pool = TRY(owner.create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                            {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, presenter.family}, ""));
    buffer = TRY(owner.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                              {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = panel_bytes * (1 + images.size()),
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                              ""));
    VkMemoryRequirements needs;
    vk.vkGetBufferMemoryRequirements(handle, buffer, &needs);
    VkDeviceMemory memory =
        TRY(owner.allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0));
    TRY(check(vk.vkBindBufferMemory(handle, buffer, memory, 0), ""));
    TRY(check(vk.vkMapMemory(handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped), ""));
    queue = &presenter;
    return {};
  }

  void take(const Panel& panel) {
    if (std::exchange(generation, panel.generation) == generation) return;
    height = std::min<uint32_t>(panel.height, room.height);
    auto* to = static_cast<uint8_t*>(mapped);
    uint32_t last = 0;
    uint64_t texel = *texel_in(format, last);
    for (uint32_t y = 0; y < height; ++y) {
      for (const uint32_t pixel : std::span(panel.pixels).subspan(size_t{y} * Panel::most_width, room.width)) {
        if (std::exchange(last, pixel) != pixel) texel = *texel_in(format, pixel);
        to = std::copy_n(bytes_of(texel).begin(), texel_bytes, to);
      }
    }
  }

  Result<Copies> copies_for(uint32_t index) {
    Image& target = images[index];
    if (const auto known = target.by_height.find(height); known != target.by_height.end()) return known->second;
    const DeviceFunctions& vk = device.next;
    std::array<VkCommandBuffer, 2> made{};
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 2};
    TRY(check(vk.vkAllocateCommandBuffers(device.gpu.device, &info, made.data()), ""));
    const auto region = [&](uint64_t offset) {
      return VkBufferImageCopy{offset, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {room.width, height, 1}};
    };
    const VkBufferImageCopy covered = region(panel_bytes * (1 + index));
    for (VkCommandBuffer commands : made) {
      device.gpu.set_loader_data(device.gpu.device, commands);
      const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
      TRY(check(vk.vkBeginCommandBuffer(commands, &begin), ""));
      VkImageLayout layout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;
      const auto move_to = [&](VkImageLayout wanted) {
        constexpr VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
        const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT, any};
        const VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                           nullptr,
                                           VK_ACCESS_MEMORY_WRITE_BIT,
                                           any,
                                           std::exchange(layout, wanted),
                                           wanted,
                                           VK_QUEUE_FAMILY_IGNORED,
                                           VK_QUEUE_FAMILY_IGNORED,
                                           target.handle,
                                           {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                                &all, 0, nullptr, 1, &barrier);
      };
      const bool draws = commands == made[0];
      if (draws) {
        move_to(VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
        vk.vkCmdCopyImageToBuffer(commands, target.handle, layout, buffer, 1, &covered);
      }
      move_to(VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
      const VkBufferImageCopy shown = draws ? region(0) : covered;
      vk.vkCmdCopyBufferToImage(commands, buffer, target.handle, layout, 1, &shown);
      move_to(VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
      TRY(check(vk.vkEndCommandBuffer(commands), ""));
    }
    return target.by_height[height] = {made[0], made[1]};
  }

  VkResult submit(std::span<const VkSemaphore> waits, VkCommandBuffer commands, VkSemaphore signal,
                  VkFence fence) const {
    const std::vector<VkPipelineStageFlags> stages(waits.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            nullptr,
                            static_cast<uint32_t>(waits.size()),
                            waits.data(),
                            stages.data(),
                            commands != VK_NULL_HANDLE ? 1U : 0U,
                            &commands,
                            signal != VK_NULL_HANDLE ? 1U : 0U,
                            &signal};
    const std::scoped_lock lock(queue->use);
    return device.next.vkQueueSubmit(queue->handle, 1, &info, fence);
  }

  Device& device;
  Owner owner;
  VkFormat format;
  VkExtent2D room;
  uint32_t texel_bytes;
  uint64_t panel_bytes;
  bool has_failed = false;
  Queue* queue = nullptr;  // once it has been presented
  VkCommandPool pool = VK_NULL_HANDLE;
  VkBuffer buffer = VK_NULL_HANDLE;
  void* mapped = nullptr;
  std::vector<Image> images;
  std::vector<VkSemaphore> acquired;
  size_t acquires = 0;
  uint32_t generation = 0;
  uint32_t height = 0;
};

Hud::Hud(Device& device) : device_(device) {
  if (device.board.hud) panel_ = feed::open_shared<Panel>(device.launcher.folder / feed::panel_name).value_or(nullptr);
}

Hud::~Hud() = default;

bool Hud::prepare(VkSwapchainCreateInfoKHR& info) const {
  if (!panel_) return false;
  VkSurfaceCapabilitiesKHR offered{};
  device_.link.instance->vkGetPhysicalDeviceSurfaceCapabilitiesKHR(device_.link.physical, info.surface, &offered);
  const bool is_plain = info.presentMode != VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR &&
                        info.presentMode != VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR &&
                        (info.flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR) == 0;
  if (!is_plain || !texel_in(info.imageFormat, 0) || (offered.supportedUsageFlags & copies_usage) != copies_usage) {
    std::fputs("gpuwhy: the HUD cannot be copied into this window's images; use `gpuwhy top` to see the times\n",
               stderr);
    return false;
  }
  info.imageUsage |= copies_usage;
  return true;
}

void Hud::add(VkSwapchainKHR swapchain, const VkSwapchainCreateInfoKHR& info) {
  const std::scoped_lock lock(mutex_);
  const Window& window = *(windows_[swapchain] = std::make_unique<Window>(device_, info));
  panel_->room_width = window.room.width;
  panel_->room_height = window.room.height;
}

void Hud::remove(VkSwapchainKHR swapchain) {
  if (const Window* window = window_of(swapchain); window != nullptr && window->queue != nullptr) {
    const std::scoped_lock lock(window->queue->use);
    device_.next.vkQueueWaitIdle(window->queue->handle);
  }
  const std::scoped_lock lock(mutex_);
  windows_.erase(swapchain);
}

// The program keeps its threads apart on any one swapchain.
Hud::Window* Hud::window_of(VkSwapchainKHR swapchain) {
  if (!panel_) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = windows_.find(swapchain);
  return found != windows_.end() ? found->second.get() : nullptr;
}

void Hud::draw(Queue& queue, VkPresentInfoKHR& info) {
  Window* window = info.swapchainCount > 0 ? window_of(*info.pSwapchains) : nullptr;
  if (window == nullptr || window->has_failed) return;
  if (window->queue == nullptr) window->has_failed = !window->create(*info.pSwapchains, queue);
  if (window->queue != &queue || *info.pImageIndices >= window->images.size()) return;
  window->take(*panel_);
  if (window->height == 0) return;
  const Result<Window::Copies> copies = window->copies_for(*info.pImageIndices);
  Window::Image& shown = window->images[*info.pImageIndices];
  if (!copies || window->submit(items(info.pWaitSemaphores, info.waitSemaphoreCount), copies->draw, shown.drawn,
                                VK_NULL_HANDLE) != VK_SUCCESS)
    return;
  shown.erase = copies->erase;
  info.waitSemaphoreCount = 1;
  info.pWaitSemaphores = &shown.drawn;
}

VkSemaphore Hud::semaphore_for_acquire(VkSwapchainKHR swapchain) {
  const Window* window = window_of(swapchain);
  if (window == nullptr || std::ranges::none_of(window->images, [](const auto& one) { return one.erase != nullptr; }))
    return VK_NULL_HANDLE;
  return window->acquired[window->acquires % window->acquired.size()];
}

void Hud::erase(VkSwapchainKHR swapchain, uint32_t index, VkSemaphore acquired, VkSemaphore semaphore, VkFence fence) {
  Window& window = *window_of(swapchain);
  ++window.acquires;
  window.submit({&acquired, 1}, std::exchange(window.images[index].erase, VK_NULL_HANDLE), semaphore, fence);
}

}  // namespace gpuwhy::timer
