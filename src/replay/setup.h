#pragma once

#include <map>
#include <set>

#include "capture/capture.h"
#include "vulkan/codec/decode.h"
#include "vulkan/state/graph.h"
#include "vulkan/state/records.h"

namespace gpuwhy::replay {

// Leaves ids for handles, and gives the layouts that replay uses: it has no swapchain, and copies into images what the
// program wrote there before their first use.
class IdMap : public vulkan::HandleMap {
 public:
  uint64_t handle_of(VkObjectType /*type*/, vulkan::ObjectId id) override { return std::to_underlying(id); }
  VkImageLayout layout_for(VkImageLayout layout) override;
};

inline vulkan::ObjectId vulkan_id(capture::ObjectId id) {
  return vulkan::ObjectId{static_cast<uint64_t>(id)};
}

// All objects of a capture, whenever they were created, and what is known of them before any device is opened.
struct Setup {
  static Result<std::unique_ptr<Setup>> load(const capture::Capture& capture);

  // Whether replay gives it memory.
  [[nodiscard]] static bool is_placed(const vulkan::Buffer& buffer);
  [[nodiscard]] static bool is_placed(const vulkan::Image& image);
  // Whether buffers must be at the addresses that they had.
  [[nodiscard]] bool keeps_addresses() const;
  // Whether the captured driver said how to get each of those addresses again.
  [[nodiscard]] bool has_opaque_addresses() const;
  // Whether the program had both buffers at the same time.
  [[nodiscard]] bool coexist(const vulkan::Resource& a, const vulkan::Resource& b) const;
  // The allocation that stands for all which share their bytes with this one. Resources name only such.
  [[nodiscard]] vulkan::ObjectId origin_of(vulkan::ObjectId memory) const;

  vulkan::record::Header header;
  Bytes device_creation;
  uint64_t fault_address = 0;  // in the capture of a page fault
  vulkan::Graph graph;
  std::map<vulkan::ObjectId, std::vector<VkImageLayout>> first_layouts;  // of each placed image
  std::set<vulkan::ObjectId> displaced_at_first;
  std::map<vulkan::ObjectId, std::pair<capture::EventId, capture::EventId>> lives;  // of each buffer
  std::map<std::pair<vulkan::ObjectId, uint32_t>, std::vector<uint64_t>> query_results;
  std::map<vulkan::ObjectId, std::map<uint32_t, Bytes>> group_handles;  // by pipeline and group
};

}  // namespace gpuwhy::replay
