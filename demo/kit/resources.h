// Buffers and images, each in an allocation of its own, and the transfers that fill and read them.
#pragma once

#include <cstddef>
#include <span>

#include "kit/gpu.h"

namespace kit {

enum class Memory : uint8_t { device, mapped };  // Mapped memory is coherent.

struct Buffer {
  VkBuffer handle{};
  VkDeviceMemory memory{};
  VkDeviceSize size = 0;
  void* mapping = nullptr;

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(mapping), size / sizeof(T)};
  }
};

struct ImageDesc {
  std::string name;
  VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  VkExtent3D extent{};
  VkImageUsageFlags usage = 0;
  VkImageViewType view_type = VK_IMAGE_VIEW_TYPE_2D;
  uint32_t mips = 1;
  uint32_t layers = 1;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  Memory memory = Memory::device;  // A mapped image is linear and starts PREINITIALIZED.
};

struct Image {
  ImageDesc desc;
  VkImage handle{};
  VkImageView view{};  // null when only transfers use the image
  VkDeviceMemory memory{};
  void* mapping = nullptr;

  [[nodiscard]] VkExtent2D size() const { return {desc.extent.width, desc.extent.height}; }
  [[nodiscard]] VkImageSubresourceRange whole() const;
};

VkImageAspectFlags aspects(VkFormat format);
VkFormat depth_stencil_format(const Gpu& gpu);

VkDeviceMemory allocate(Gpu& gpu, const VkMemoryRequirements& requirements, Memory memory);
void* map(const Gpu& gpu, VkDeviceMemory memory);

Buffer make_buffer(Gpu& gpu, const std::string& name, VkDeviceSize size, VkBufferUsageFlags usage,
                   Memory memory = Memory::device);
Image make_image(Gpu& gpu, const ImageDesc& desc);
VkImageView make_view(Gpu& gpu, const Image& image);
// Clamps to the edge. With `compare` it is a shadow sampler.
VkSampler make_sampler(Gpu& gpu, VkFilter filter, bool compare = false);
void destroy(Gpu& gpu, const Buffer& buffer);
void destroy(Gpu& gpu, const Image& image);

// Both order everything before against everything after; barrier() includes the host.
void barrier(VkCommandBuffer cmd);
void transition(VkCommandBuffer cmd, const Image& image, VkImageLayout from, VkImageLayout to);

// Each of these is one submit, and waits for it.
Buffer upload_buffer(Gpu& gpu, const std::string& name, std::span<const std::byte> bytes, VkBufferUsageFlags usage);
std::vector<uint32_t> read_buffer(Gpu& gpu, const Buffer& buffer);
// The first mip and layer of a colour image with four bytes to a texel, row by row. It stays in `layout`.
std::vector<uint32_t> read_image(Gpu& gpu, const Image& image, VkImageLayout layout);

}  // namespace kit
