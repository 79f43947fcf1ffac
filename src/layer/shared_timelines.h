#pragma once

#include <chrono>

#include "layer/device.h"

namespace gpuwhy::layer {

// Work may wait on a timeline semaphore that is shared with another API or process, and the thread that we hold up may
// be the one that was to signal it. So ask this, with the device locked, before waiting for that work without a limit.
inline bool shared_signals_arrive(const Device& device, std::chrono::nanoseconds limit) {
  return std::ranges::all_of(device.order.awaited_shared(), [&](const auto& awaited) {
    auto* semaphore = device.graph.find(awaited.first)->template as<VkSemaphore>();
    const VkSemaphoreWaitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &awaited.second};
    return device.next.vkWaitSemaphores(device.gpu.device, &wait, limit.count()) != VK_TIMEOUT;
  });
}

}  // namespace gpuwhy::layer
