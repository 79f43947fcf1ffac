#pragma once

// The state of a device at the start of a capture: its objects, their descriptors and layouts, and their contents.

#include "layer/capturer.h"

namespace gpuwhy::layer {

// Returns the swapchain images whose texels are still to be read.
Result<std::unordered_set<ObjectId>> take_snapshot(Device& device, Capturer& capturer, uint64_t number);

// Those that hold something and whose bytes no later one has taken, with the bottom levels first.
std::vector<const vulkan::AccelerationStructure*> built_structures(const vulkan::Graph& graph);

// Queues the reads; the caller flushes them.
Result<void> journal_initial_texels(Device& device, Capturer& capturer, vulkan::Image& image);

// Whether a subresource has texels, and we may touch them.
bool is_readable(const Device& device, const vulkan::Image& image, const vulkan::Subresource& subresource);

}  // namespace gpuwhy::layer
