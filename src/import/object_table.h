#pragma once

#include <map>

#include "capture/writer.h"
#include "vulkan/state/graph.h"

namespace gpuwhy::import {

inline capture::ObjectId stored_id(vulkan::ObjectId id) {
  return capture::ObjectId{static_cast<int64_t>(id)};
}

// Turns a journal's Vulkan objects into rows, with their links and shaders.
class ObjectTable {
 public:
  explicit ObjectTable(capture::Writer& writer) : writer_(writer) {}

  // `payload` is the record that holds the call, and `bytes` the call alone.
  Result<void> create(ByteView payload, ByteView bytes, std::optional<capture::EventId> event);
  Result<void> add_queue(vulkan::ObjectId id, uint32_t family, uint32_t index);
  Result<void> bind(vulkan::CallRef call);
  // Notes the end of whatever a call destroys or frees.
  void destroy(vulkan::CallRef call, capture::EventId event);
  // The row, to change before finish(). Null for an unknown id.
  capture::Object* row(vulkan::ObjectId id);
  // The program of shader objects that are bound together.
  Result<int64_t> program_of(const std::map<VkShaderStageFlagBits, vulkan::ObjectId>& bound);
  Result<void> finish();

  vulkan::Graph& graph() { return graph_; }
  [[nodiscard]] size_t count() const { return rows_.size(); }
  [[nodiscard]] Json memory_summary() const;

 private:
  using Stages = std::multimap<VkShaderStageFlagBits, capture::Shader>;  // rays may have many of one stage

  Result<void> add_shaders(vulkan::CallRef creation, vulkan::ObjectId id);
  Result<void> add_program(int64_t program, const Stages& stages);

  capture::Writer& writer_;
  vulkan::Graph graph_;
  std::map<vulkan::ObjectId, capture::Object> rows_;
  std::map<vulkan::ObjectId, Stages> programs_;
  std::map<std::map<VkShaderStageFlagBits, vulkan::ObjectId>, int64_t> combinations_;
  std::map<vulkan::ObjectId, std::vector<vulkan::ObjectId>> children_;  // which end with a pool or a swapchain
};

}  // namespace gpuwhy::import
