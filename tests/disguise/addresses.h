// GPUWHY_DISGUISE_ADDRESSES chooses how the device treats device addresses:
//   not set   as lavapipe does, under its driver id
//   opaque    as another driver that has capture-replay for buffers and acceleration structures
//   plain     as another driver that has no way to give an address again
#pragma once

#include <memory>

#include "driver.h"

namespace disguise {

void disguise_driver_id(void* properties_chain);
void offer_capture_replay(void* features_chain);
// Creates lavapipe's device, which must not be asked for capture-replay.
VkResult create_without_capture_replay(VkPhysicalDevice physical, const VkDeviceCreateInfo& info,
                                       const VkAllocationCallbacks* allocator, VkDevice* handle);

// The pages behind an allocation with capture-replay. Lavapipe imports them, so their address is the device address.
struct Pages {
  std::shared_ptr<void> start;  // null for an allocation without capture-replay
  uint64_t opaque_address = 0;
};
VkResult take_pages(const VkMemoryAllocateInfo& info, Pages& pages);

}  // namespace disguise
