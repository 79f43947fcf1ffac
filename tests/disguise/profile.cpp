#include "profile.h"

#include <atomic>
#include <cstdlib>

#include "driver.h"

namespace disguise {
namespace {

constexpr VkQueueFlags transfer = VK_QUEUE_TRANSFER_BIT;
constexpr VkQueueFlags compute = VK_QUEUE_COMPUTE_BIT | transfer;
constexpr VkQueueFlags graphics = VK_QUEUE_GRAPHICS_BIT | compute;

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

constexpr VkMemoryHeap video_heap{4ULL << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
constexpr VkMemoryHeap window_heap{256ULL << 20, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
constexpr VkMemoryHeap host_heap{8ULL << 30, 0};

// No index means the same in both profiles. Vulkan wants a type before any whose flags are a superset of its own.
constexpr Family amber_families[] = {{graphics, 4, true, true}, {transfer, 2, false, true}, {compute, 2, false, true}};
constexpr VkMemoryHeap amber_heaps[] = {video_heap, host_heap, window_heap};
constexpr MemoryType amber_types[] = {{local, 0, tiled_images},
                                      {local, 0, buffers | linear_images},
                                      {coherent, 1, buffers | linear_images},
                                      {cached, 1, buffers | linear_images},
                                      {coherent | cached, 1, buffers},
                                      {local | coherent, 2, buffers}};

// Family 0 presents, because vkcube crashes on a device whose first family does not.
constexpr Family cobalt_families[] = {{compute, 3, true, true}, {graphics, 2, true, true}, {transfer, 1, false, false}};
constexpr VkMemoryHeap cobalt_heaps[] = {host_heap, video_heap};
constexpr MemoryType cobalt_types[] = {{cached, 0, buffers | linear_images},
                                       {coherent, 0, buffers | linear_images},
                                       {local, 1, buffers},
                                       {local, 1, linear_images | tiled_images},
                                       {local | coherent, 1, buffers | linear_images | tiled_images}};

constexpr Profile profiles[] = {{.key = "amber",
                                 .device_name = "Disguise Amber",
                                 .families = amber_families,
                                 .heaps = amber_heaps,
                                 .types = amber_types,
                                 .atom_bytes = 256,
                                 .granularity_bytes = 4096,
                                 .buffer_alignment = 256,
                                 .image_alignment = 1024,
                                 .poison_byte = 0xa5,
                                 .poison_color = {.float32 = {1, 0.6F, 0.2F, 0.4F}},
                                 .poison_depth = 0.3125F,
                                 .has_counters = true},
                                {.key = "cobalt",
                                 .device_name = "Disguise Cobalt",
                                 .families = cobalt_families,
                                 .heaps = cobalt_heaps,
                                 .types = cobalt_types,
                                 .atom_bytes = 128,
                                 .granularity_bytes = 65536,
                                 .buffer_alignment = 512,
                                 .image_alignment = 8192,
                                 .poison_byte = 0xc7,
                                 .poison_color = {.float32 = {0.2F, 0.4F, 1, 0.6F}},
                                 .poison_depth = 0.6875F}};

std::atomic<const Profile*> chosen = profiles;

}  // namespace

uint32_t Profile::types_holding(Holds kind) const {
  uint32_t bits = 0;
  for (uint32_t type = 0; type < types.size(); ++type)
    if (types[type].holds & kind) bits |= 1U << type;
  return bits;
}

uint32_t Profile::types_with(VkMemoryPropertyFlags flags) const {
  uint32_t bits = 0;
  for (uint32_t type = 0; type < types.size(); ++type)
    if ((types[type].flags & flags) == flags) bits |= 1U << type;
  return bits;
}

bool choose_profile() {
  const char* key = std::getenv("GPUWHY_DISGUISE");
  for (const Profile& candidate : profiles) {
    if (key == nullptr || std::string_view(key) != candidate.key) continue;
    chosen = &candidate;
    return true;
  }
  complain("GPUWHY_DISGUISE names no profile; set it to amber or cobalt");
  return false;
}

const Profile& profile() {
  return *chosen;
}

}  // namespace disguise
