// Buffers and images: larger memory requirements, and binds that hold the program to them.
#include "resources.h"

#include <algorithm>
#include <bit>

#include "memory.h"
#include "profile.h"
#include "table.h"

namespace disguise {

VkExtent3D Image::extent(uint32_t mip) const {
  const auto [width, height, depth] = info.extent;
  return {std::max(width >> mip, 1U), std::max(height >> mip, 1U), std::max(depth >> mip, 1U)};
}

VkImageSubresourceRange Image::resolve(VkImageSubresourceRange range) const {
  range.levelCount = std::min(range.levelCount, info.mipLevels - std::min(range.baseMipLevel, info.mipLevels));
  range.layerCount = std::min(range.layerCount, info.arrayLayers - std::min(range.baseArrayLayer, info.arrayLayers));
  return range;
}

VkImageAspectFlags aspects_of(VkFormat format) {
  switch (format) {
    case VK_FORMAT_D16_UNORM:
    case VK_FORMAT_X8_D24_UNORM_PACK32:
    case VK_FORMAT_D32_SFLOAT: return VK_IMAGE_ASPECT_DEPTH_BIT;
    case VK_FORMAT_S8_UINT: return VK_IMAGE_ASPECT_STENCIL_BIT;
    case VK_FORMAT_D16_UNORM_S8_UINT:
    case VK_FORMAT_D24_UNORM_S8_UINT:
    case VK_FORMAT_D32_SFLOAT_S8_UINT: return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    default: return VK_IMAGE_ASPECT_COLOR_BIT;
  }
}

bool is_compressed(VkFormat format) {
  return format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK && format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK;
}

namespace {

struct Buffer {
  using Handle = VkBuffer;
  VkBufferUsageFlags2 usage = 0;
};

struct Swapchain {
  using Handle = VkSwapchainKHR;
  VkImageCreateInfo image{};
};

VkBufferUsageFlags2 usage_of(const VkBufferCreateInfo& info) {
  const auto* wide =
      find_in_chain<VkBufferUsageFlags2CreateInfo>(info.pNext, VK_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS_2_CREATE_INFO);
  return wide != nullptr ? wide->usage : info.usage;
}

// Vulkan lets a buffer's size grow only as far as its alignment, so that is what usage changes.
void enlarge(VkMemoryRequirements& needs, VkBufferUsageFlags2 usage) {
  constexpr VkBufferUsageFlags2 costly =
      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  needs.alignment = std::max(needs.alignment, profile().buffer_alignment << std::popcount(usage & costly));
  needs.size = align_up(needs.size, needs.alignment);
  needs.memoryTypeBits = profile().types_holding(buffers);
}

void enlarge(VkMemoryRequirements& needs, const VkImageCreateInfo& info) {
  needs.alignment = std::max(needs.alignment, profile().image_alignment);
  needs.size = align_up(needs.size, needs.alignment) + std::popcount(info.usage) * needs.alignment;
  needs.memoryTypeBits = profile().types_holding(info.tiling == VK_IMAGE_TILING_LINEAR ? linear_images : tiled_images);
}

void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  next.vkGetBufferMemoryRequirements(device, buffer, needs);
  enlarge(*needs, all<Buffer>().at(buffer).usage);
}

void vkGetBufferMemoryRequirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                                    VkMemoryRequirements2* needs) {
  next.vkGetBufferMemoryRequirements2(device, info, needs);
  enlarge(needs->memoryRequirements, all<Buffer>().at(info->buffer).usage);
}

void vkGetDeviceBufferMemoryRequirements(VkDevice device, const VkDeviceBufferMemoryRequirements* info,
                                         VkMemoryRequirements2* needs) {
  next.vkGetDeviceBufferMemoryRequirements(device, info, needs);
  enlarge(needs->memoryRequirements, usage_of(*info->pCreateInfo));
}

void vkGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements* needs) {
  next.vkGetImageMemoryRequirements(device, image, needs);
  enlarge(*needs, all<Image>().at(image).info);
}

void vkGetImageMemoryRequirements2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                                   VkMemoryRequirements2* needs) {
  next.vkGetImageMemoryRequirements2(device, info, needs);
  enlarge(needs->memoryRequirements, all<Image>().at(info->image).info);
}

void vkGetDeviceImageMemoryRequirements(VkDevice device, const VkDeviceImageMemoryRequirements* info,
                                        VkMemoryRequirements2* needs) {
  next.vkGetDeviceImageMemoryRequirements(device, info, needs);
  enlarge(needs->memoryRequirements, *info->pCreateInfo);
}

VkResult check_fit(const VkMemoryRequirements& needs, VkDeviceMemory handle, VkDeviceSize offset) {
  const Memory& memory = all<Memory>().at(handle);
  if (!(needs.memoryTypeBits & (1U << memory.type)))
    return complain("a resource is bound to a memory type that cannot hold it; see its memoryTypeBits");
  if (offset % needs.alignment != 0) return complain("a resource is bound misaligned; see its memory requirements");
  if (offset > memory.bytes.size() || needs.size > memory.bytes.size() - offset)
    return complain("a resource is bound to too little memory; see its memory requirements");
  return VK_SUCCESS;
}

VkResult check_bind(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  return check_fit(needs, memory, offset);
}

VkResult place_image(VkDevice device, VkImage handle, VkDeviceMemory memory, VkDeviceSize offset) {
  Image& image = all<Image>().at(handle);
  if (memory == nullptr || (image.info.flags & VK_IMAGE_CREATE_DISJOINT_BIT)) return VK_SUCCESS;
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, handle, &needs);
  if (const VkResult fit = check_fit(needs, memory, offset); fit != VK_SUCCESS) return fit;
  image.memory = memory;
  image.offset = offset;
  if (!is_compressed(image.info.format)) return VK_SUCCESS;
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = needs.size, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  const VkResult result = next.vkCreateBuffer(device, &info, nullptr, &image.bytes);
  return result == VK_SUCCESS ? next.vkBindBufferMemory(device, image.bytes, memory, offset) : result;
}

VkResult vkBindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  const VkResult fit = check_bind(device, buffer, memory, offset);
  return fit == VK_SUCCESS ? next.vkBindBufferMemory(device, buffer, memory, offset) : fit;
}

VkResult vkBindBufferMemory2(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo* binds) {
  for (const VkBindBufferMemoryInfo& bind : items(binds, count))
    if (const VkResult fit = check_bind(device, bind.buffer, bind.memory, bind.memoryOffset); fit != VK_SUCCESS)
      return fit;
  return next.vkBindBufferMemory2(device, count, binds);
}

VkResult vkBindImageMemory(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset) {
  const VkResult fit = place_image(device, image, memory, offset);
  return fit == VK_SUCCESS ? next.vkBindImageMemory(device, image, memory, offset) : fit;
}

VkResult vkBindImageMemory2(VkDevice device, uint32_t count, const VkBindImageMemoryInfo* binds) {
  for (const VkBindImageMemoryInfo& bind : items(binds, count))
    if (const VkResult fit = place_image(device, bind.image, bind.memory, bind.memoryOffset); fit != VK_SUCCESS)
      return fit;
  return next.vkBindImageMemory2(device, count, binds);
}

VkResult vkCreateBuffer(VkDevice device, const VkBufferCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkBuffer* handle) {
  const VkResult result = next.vkCreateBuffer(device, info, allocator, handle);
  if (result == VK_SUCCESS) all<Buffer>().add(*handle, usage_of(*info));
  return result;
}

void vkDestroyBuffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
  all<Buffer>().remove(buffer);
  next.vkDestroyBuffer(device, buffer, allocator);
}

void add_image(VkDevice device, VkImage handle, VkImageCreateInfo info, VkSwapchainKHR swapchain) {
  info.pNext = nullptr;
  info.pQueueFamilyIndices = nullptr;
  Image image{.device = device, .handle = handle, .info = info, .swapchain = swapchain};
  if (info.sharingMode == VK_SHARING_MODE_EXCLUSIVE && info.tiling == VK_IMAGE_TILING_OPTIMAL)
    image.owners.resize(size_t{info.mipLevels} * info.arrayLayers);
  all<Image>().add(handle, std::move(image));
}

VkResult vkCreateImage(VkDevice device, const VkImageCreateInfo* info, const VkAllocationCallbacks* allocator,
                       VkImage* handle) {
  const VkResult result = next.vkCreateImage(device, info, allocator, handle);
  if (result == VK_SUCCESS) add_image(device, *handle, *info, nullptr);
  return result;
}

void vkDestroyImage(VkDevice device, VkImage handle, const VkAllocationCallbacks* allocator) {
  if (const Image* image = all<Image>().find(handle)) next.vkDestroyBuffer(device, image->bytes, nullptr);
  all<Image>().remove(handle);
  next.vkDestroyImage(device, handle, allocator);
}

VkResult vkCreateImageView(VkDevice device, const VkImageViewCreateInfo* info, const VkAllocationCallbacks* allocator,
                           VkImageView* handle) {
  const VkResult result = next.vkCreateImageView(device, info, allocator, handle);
  if (result == VK_SUCCESS) all<View>().add(*handle, info->image, info->format, info->subresourceRange);
  return result;
}

void vkDestroyImageView(VkDevice device, VkImageView view, const VkAllocationCallbacks* allocator) {
  all<View>().remove(view);
  next.vkDestroyImageView(device, view, allocator);
}

VkResult vkCreateSwapchainKHR(VkDevice device, const VkSwapchainCreateInfoKHR* info,
                              const VkAllocationCallbacks* allocator, VkSwapchainKHR* handle) {
  VkSwapchainCreateInfoKHR real = *info;
  real.imageSharingMode = VK_SHARING_MODE_EXCLUSIVE;
  real.queueFamilyIndexCount = 0;
  const VkResult result = next.vkCreateSwapchainKHR(device, &real, allocator, handle);
  if (result != VK_SUCCESS) return result;
  all<Swapchain>().add(*handle).image = {.imageType = VK_IMAGE_TYPE_2D,
                                         .format = info->imageFormat,
                                         .extent = {info->imageExtent.width, info->imageExtent.height, 1},
                                         .mipLevels = 1,
                                         .arrayLayers = info->imageArrayLayers,
                                         .samples = VK_SAMPLE_COUNT_1_BIT,
                                         .usage = info->imageUsage,
                                         .sharingMode = info->imageSharingMode};
  return result;
}

VkResult vkGetSwapchainImagesKHR(VkDevice device, VkSwapchainKHR swapchain, uint32_t* count, VkImage* images) {
  const VkResult result = next.vkGetSwapchainImagesKHR(device, swapchain, count, images);
  if (result < 0) return result;
  for (VkImage image : items(images, *count)) add_image(device, image, all<Swapchain>().at(swapchain).image, swapchain);
  return result;
}

void vkDestroySwapchainKHR(VkDevice device, VkSwapchainKHR swapchain, const VkAllocationCallbacks* allocator) {
  if (swapchain == nullptr) return;
  all<Image>().remove_if([&](const Image& image) { return image.swapchain == swapchain; });
  all<Swapchain>().remove(swapchain);
  next.vkDestroySwapchainKHR(device, swapchain, allocator);
}

}  // namespace

Hooks resource_hooks() {
  return {HOOK(vkGetBufferMemoryRequirements),
          HOOK(vkGetBufferMemoryRequirements2),
          HOOK(vkGetDeviceBufferMemoryRequirements),
          HOOK(vkGetImageMemoryRequirements),
          HOOK(vkGetImageMemoryRequirements2),
          HOOK(vkGetDeviceImageMemoryRequirements),
          HOOK(vkBindBufferMemory),
          HOOK(vkBindBufferMemory2),
          HOOK(vkBindImageMemory),
          HOOK(vkBindImageMemory2),
          HOOK(vkCreateBuffer),
          HOOK(vkDestroyBuffer),
          HOOK(vkCreateImage),
          HOOK(vkDestroyImage),
          HOOK(vkCreateImageView),
          HOOK(vkDestroyImageView),
          HOOK(vkCreateSwapchainKHR),
          HOOK(vkGetSwapchainImagesKHR),
          HOOK(vkDestroySwapchainKHR)};
}

}  // namespace disguise
