#pragma once

#include "replay/setup.h"
#include "vulkan/transfer/addressed_buffer.h"
#include "vulkan/transfer/batch.h"

namespace gpuwhy::replay {

// A program's shader binding tables hold the group handles of its own pipelines, which ours need not share. The GPU may
// have written a table a moment before it is used, so a dispatch just before each trace makes a copy with our handles.
// The program's buffers stay as they were.
class BindingTables {
 public:
  using Regions = std::array<VkStridedDeviceAddressRegionKHR*, 4>;

  BindingTables(const Setup& setup, vulkan::Batch& batch) : setup_(setup), batch_(batch), owner_(batch.gpu()) {}

  // Whether any handle of this pipeline differs from the captured one.
  Result<bool> differ(VkPipeline pipeline);
  // Records the copy and points the regions at it. This binds a compute pipeline, and changes no other state.
  Result<void> translate(VkPipeline pipeline, const Regions& regions);

 private:
  Result<vulkan::AddressedBuffer> pair_up_handles(VkPipeline pipeline);
  Result<void> create_translator();
  [[nodiscard]] uint64_t readable_bytes(const VkStridedDeviceAddressRegionKHR& region) const;

  const Setup& setup_;
  vulkan::Batch& batch_;
  vulkan::Owner owner_;
  std::map<VkPipeline, vulkan::AddressedBuffer> pairs_;  // empty where no handle differs
  vulkan::AddressedBuffer job_;
  vulkan::AddressedBuffer copy_;
  VkPipeline translator_ = VK_NULL_HANDLE;
};

}  // namespace gpuwhy::replay
