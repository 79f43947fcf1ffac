#pragma once

#include <optional>

#include "driver.h"

namespace disguise {

void offer_counters(void* features_chain);
// Takes out what lavapipe would refuse. `info` then points into the result.
std::vector<const char*> without_added(VkDeviceCreateInfo& info);
// Nothing unless it is a pool of performance queries.
std::optional<VkResult> read_counters(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, void* data,
                                      VkDeviceSize stride, VkQueryResultFlags flags);

}  // namespace disguise
