#include "kit/resources.h"

#include <cstring>

namespace kit {
namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

std::vector<uint32_t> download(Gpu& gpu, VkDeviceSize size, const auto& copy_into) {
  const Buffer staging = make_buffer(gpu, "Readback", size, VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
  gpu.run([&](VkCommandBuffer cmd) {
    barrier(cmd);
    copy_into(cmd, staging.handle);
    barrier(cmd);
  });
  const auto mapped = staging.as<uint32_t>();
  std::vector<uint32_t> words(mapped.begin(), mapped.end());
  destroy(gpu, staging);
  return words;
}

}  // namespace

VkImageSubresourceRange Image::whole() const {
  return {aspects(desc.format), 0, desc.mips, 0, desc.layers};
}

VkImageAspectFlags aspects(VkFormat format) {
  switch (format) {
    case VK_FORMAT_D16_UNORM:
    case VK_FORMAT_D32_SFLOAT: return VK_IMAGE_ASPECT_DEPTH_BIT;
    case VK_FORMAT_D24_UNORM_S8_UINT:
    case VK_FORMAT_D32_SFLOAT_S8_UINT: return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    default: return VK_IMAGE_ASPECT_COLOR_BIT;
  }
}

VkFormat depth_stencil_format(const Gpu& gpu) {
  // Every device has one of these two.
  VkFormatProperties properties;
  vkGetPhysicalDeviceFormatProperties(gpu.physical, VK_FORMAT_D24_UNORM_S8_UINT, &properties);
  return properties.optimalTilingFeatures & VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
             ? VK_FORMAT_D24_UNORM_S8_UINT
             : VK_FORMAT_D32_SFLOAT_S8_UINT;
}

VkDeviceMemory allocate(Gpu& gpu, const VkMemoryRequirements& requirements, Memory memory) {
  const VkMemoryPropertyFlags wanted = memory == Memory::device
                                           ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                           : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties properties;
  vkGetPhysicalDeviceMemoryProperties(gpu.physical, &properties);
  for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
    if (!(requirements.memoryTypeBits >> type & 1) || (properties.memoryTypes[type].propertyFlags & wanted) != wanted)
      continue;
    return gpu.create(vkAllocateMemory, vkFreeMemory,
                      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                       .allocationSize = requirements.size,
                       .memoryTypeIndex = type});
  }
  die("the device has no suitable memory type");
}

void* map(const Gpu& gpu, VkDeviceMemory memory) {
  void* mapping = nullptr;
  check(vkMapMemory(gpu.device, memory, 0, VK_WHOLE_SIZE, 0, &mapping));
  return mapping;
}

Buffer make_buffer(Gpu& gpu, const std::string& name, VkDeviceSize size, VkBufferUsageFlags usage, Memory memory) {
  Buffer buffer{.size = size};
  buffer.handle = gpu.create(vkCreateBuffer, vkDestroyBuffer,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
  gpu.named(buffer.handle, name);
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &requirements);
  buffer.memory = allocate(gpu, requirements, memory);
  check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
  if (memory == Memory::mapped) buffer.mapping = map(gpu, buffer.memory);
  return buffer;
}

Image make_image(Gpu& gpu, const ImageDesc& desc) {
  const bool mapped = desc.memory == Memory::mapped;
  VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                         .imageType = desc.view_type == VK_IMAGE_VIEW_TYPE_3D ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                         .format = desc.format,
                         .extent = desc.extent,
                         .mipLevels = desc.mips,
                         .arrayLayers = desc.layers,
                         .samples = desc.samples,
                         .tiling = mapped ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
                         .usage = desc.usage,
                         .initialLayout = mapped ? VK_IMAGE_LAYOUT_PREINITIALIZED : VK_IMAGE_LAYOUT_UNDEFINED};
  if (desc.view_type == VK_IMAGE_VIEW_TYPE_CUBE) info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  Image image{.desc = desc, .handle = gpu.named(gpu.create(vkCreateImage, vkDestroyImage, info), desc.name)};
  VkMemoryRequirements requirements;
  vkGetImageMemoryRequirements(gpu.device, image.handle, &requirements);
  image.memory = allocate(gpu, requirements, desc.memory);
  check(vkBindImageMemory(gpu.device, image.handle, image.memory, 0));
  if (mapped) image.mapping = map(gpu, image.memory);
  if (desc.usage & ~(VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT))
    image.view = make_view(gpu, image);
  return image;
}

VkImageView make_view(Gpu& gpu, const Image& image) {
  VkImageView view = gpu.create(vkCreateImageView, vkDestroyImageView,
                                {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                 .image = image.handle,
                                 .viewType = image.desc.view_type,
                                 .format = image.desc.format,
                                 .subresourceRange = image.whole()});
  return image.desc.name.empty() ? view : gpu.named(view, image.desc.name + " view");
}

VkSampler make_sampler(Gpu& gpu, VkFilter filter, bool compare) {
  constexpr VkSamplerAddressMode clamp = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  return gpu.create(vkCreateSampler, vkDestroySampler,
                    {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                     .magFilter = filter,
                     .minFilter = filter,
                     .addressModeU = clamp,
                     .addressModeV = clamp,
                     .addressModeW = clamp,
                     .compareEnable = compare,
                     .compareOp = VK_COMPARE_OP_LESS_OR_EQUAL,
                     .maxLod = VK_LOD_CLAMP_NONE});
}

void destroy(Gpu& gpu, const Buffer& buffer) {
  gpu.destroy(buffer.handle);
  gpu.destroy(buffer.memory);
}

void destroy(Gpu& gpu, const Image& image) {
  if (image.view) gpu.destroy(image.view);
  gpu.destroy(image.handle);
  gpu.destroy(image.memory);
}

void barrier(VkCommandBuffer cmd) {
  constexpr VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT,
                               .dstAccessMask = any_access | VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
  vkCmdPipelineBarrier(cmd, stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void transition(VkCommandBuffer cmd, const Image& image, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = any_access,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image.handle,
                                    .subresourceRange = image.whole()};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
                       nullptr, 1, &change);
}

Buffer upload_buffer(Gpu& gpu, const std::string& name, std::span<const std::byte> bytes, VkBufferUsageFlags usage) {
  const Buffer buffer = make_buffer(gpu, name, bytes.size(), usage | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Buffer staging = make_buffer(gpu, "Staging", bytes.size(), VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
  std::memcpy(staging.mapping, bytes.data(), bytes.size());
  gpu.run([&](VkCommandBuffer cmd) {
    const VkBufferCopy region{.size = bytes.size()};
    vkCmdCopyBuffer(cmd, staging.handle, buffer.handle, 1, &region);
    barrier(cmd);
  });
  destroy(gpu, staging);
  return buffer;
}

std::vector<uint32_t> read_buffer(Gpu& gpu, const Buffer& buffer) {
  return download(gpu, buffer.size, [&](VkCommandBuffer cmd, VkBuffer staging) {
    const VkBufferCopy region{.size = buffer.size};
    vkCmdCopyBuffer(cmd, buffer.handle, staging, 1, &region);
  });
}

std::vector<uint32_t> read_image(Gpu& gpu, const Image& image, VkImageLayout layout) {
  const auto [width, height] = image.size();
  return download(gpu, VkDeviceSize{4} * width * height, [&](VkCommandBuffer cmd, VkBuffer staging) {
    const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = image.desc.extent};
    transition(cmd, image, layout, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    vkCmdCopyImageToBuffer(cmd, image.handle, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, staging, 1, &region);
    transition(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, layout);
  });
}

}  // namespace kit
