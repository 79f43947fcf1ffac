#pragma once

#include "base/arena.h"
#include "feed/records.h"
#include "timer/outlet.h"

namespace gpuwhy::timer {

struct Abilities {
  double ns_per_tick = 1;
  bool calibrated = false;
  // Lavapipe takes a timestamp only when it rasterises the draws that follow, unless another timestamp comes first.
  bool doubles_stamps = false;
  bool has_debug_marker = false;
  bool has_unlisted_commands = false;  // which do work that we do not see
  bool statistics = false;
  VkQueryPipelineStatisticFlags render_statistics = 0;
  std::vector<VkQueueFamilyProperties> families;

  // Of lavapipe's two, the first joins the draws before it at no cost, and the second sends them off.
  [[nodiscard]] VkPipelineStageFlagBits stage_of_stamp(size_t which) const {
    return doubles_stamps && which == 0 ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  }
  // A queue that only transfers can neither reset queries nor copy their results.
  [[nodiscard]] bool can_time(uint32_t family) const;
};

// The program's creation of a device, with what timing needs added.
struct DeviceCreation {
  DeviceCreation(const vulkan::InstanceFunctions& vk, const std::function<PFN_vkVoidFunction(const char*)>& find,
                 VkPhysicalDevice physical, const VkDeviceCreateInfo& asked, bool wants_statistics);

  VkDeviceCreateInfo info;
  Abilities abilities;
  feed::Hello hello;

 private:
  bool enable_statistics();

  Arena arena_;
  std::vector<const char*> names_;
};

}  // namespace gpuwhy::timer
