#pragma once

// VK_EXT_frame_boundary, by which a program that does not present says where its frames end. We offer it ourselves, as
// drivers leave it to tools.

#include "layer/device.h"

namespace gpuwhy::layer {

// Set if a batch with this chain ends a frame: to that frame's image, or to none.
std::optional<ObjectId> frame_end_in(const Device& device, const void* chain);
// Once that batch has reached the driver and can run. No lock may be held.
void end_frame_at_boundary(Device& device, ObjectId image);

// Our version of an instance-level function, or null if we have none.
PFN_vkVoidFunction frame_boundary_hook(std::string_view name);

}  // namespace gpuwhy::layer
