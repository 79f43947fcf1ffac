#pragma once

#include "vulkan/transfer/gpu.h"

namespace gpuwhy::vulkan {

// Bytes of our own that commands reach by address. They start at `offset`, which suits every use of an address.
struct AddressedBuffer {
  static constexpr uint64_t alignment = 256;

  static Result<AddressedBuffer> create(const Gpu& gpu, Owner& owner, uint64_t size, VkBufferUsageFlags usage = 0);
  // In memory that the host has filled.
  static Result<AddressedBuffer> create(const Gpu& gpu, Owner& owner, std::span<const uint8_t> contents);

  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};

}  // namespace gpuwhy::vulkan
