// The GPUs that lavapipe can pretend to be.
#pragma once

#include <vulkan/vulkan_core.h>

#include <span>

namespace disguise {

struct Family {
  VkQueueFlags flags;
  uint32_t queues;
  bool presents;
  bool timestamps;
};

enum Holds : uint8_t { buffers = 1, linear_images = 2, tiled_images = 4 };

struct MemoryType {
  VkMemoryPropertyFlags flags;
  uint32_t heap;
  uint32_t holds;
};

struct Profile {
  const char* key;
  const char* device_name;
  std::span<const Family> families;
  std::span<const VkMemoryHeap> heaps;
  std::span<const MemoryType> types;
  VkDeviceSize atom_bytes;
  VkDeviceSize granularity_bytes;
  VkDeviceSize buffer_alignment;  // doubled by each of transfer-source, transfer-destination and storage usage
  VkDeviceSize image_alignment;   // also what each usage bit adds to an image's size
  uint8_t poison_byte;            // also the poisoned stencil value
  VkClearColorValue poison_color;
  float poison_depth;
  bool has_counters = false;

  [[nodiscard]] uint32_t types_holding(Holds kind) const;
  [[nodiscard]] uint32_t types_with(VkMemoryPropertyFlags flags) const;
};

// Reads GPUWHY_DISGUISE. The choice holds for the whole process, until the next instance is created.
bool choose_profile();
const Profile& profile();

}  // namespace disguise
