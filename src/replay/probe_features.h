#pragma once

// What a replay's device is given beyond the program's own needs, so that draws can be examined.

#include "base/arena.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::replay {

struct ProbeFeatures {
  bool addresses = false;
  bool fragment_stores = false;
  bool vertex_stores = false;
  bool primitive_ids = false;
  bool adds_geometry_stage = false;  // which the program did not ask for, and so never binds
  bool draw_index = false;
  bool exact_counts = false;
  bool wireframe = false;
  bool quads = false;              // fragment shaders may read the other lanes of their quad
  bool statistics = false;         // of pipelines, by query
  bool hardware_counters = false;  // VK_KHR_performance_query
  bool shader_statistics = false;  // VK_KHR_pipeline_executable_properties
  uint32_t feedback_stride = 0;    // the most bytes of a vertex that transform feedback takes; 0 if there is none
  uint32_t varying_locations = 0;  // between a vertex and a fragment shader
};

// Enables them in a decoded VkDeviceCreateInfo, as far as the device has them.
ProbeFeatures add_probe_features(const vulkan::InstanceFunctions& vk, VkPhysicalDevice physical, uint32_t api_version,
                                 VkDeviceCreateInfo& info, Arena& arena);

}  // namespace gpuwhy::replay
