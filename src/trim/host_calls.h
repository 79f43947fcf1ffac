#pragma once

// What the host did, less all that concerns objects which are left out.

#include "trim/cut.h"

namespace gpuwhy::trim {

// Those that give a new set as much of this one's contents as is needed.
std::vector<VkWriteDescriptorSet> needed_writes(const vulkan::DescriptorSet& set, const Needs& needs, Arena& arena);

// The record that takes an event's place. Empty if nothing is left of it. The source must have followed the event.
Result<Bytes> what_is_left(const Source& source, const Needs& needs, ByteView payload);

}  // namespace gpuwhy::trim
