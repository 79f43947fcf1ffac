#pragma once

// The moments at which a capture may begin. Each of these begins one if the launcher's trigger says so. None may be
// called with a lock held.

#include "layer/device.h"

namespace gpuwhy::layer {

// A device has been created, or has ended a frame.
void before_frame(Device& device);

// False for nearly every submit, which then costs nothing more. `number` is that of the submit call.
bool has_cue_at_submit(uint64_t number);
void before_submit(Device& device, const Queue& queue, uint64_t number, std::span<const VkCommandBuffer> commands);

void before_queue_label(Device& device, const Queue& queue, CallRef call);

bool may_begin_within_frame();

}  // namespace gpuwhy::layer
