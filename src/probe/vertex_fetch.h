#pragma once

// What the vertex shader of a draw is given, read from the buffers as they are just before the draw.

#include "analysis/work_state.h"
#include "replay/replayer.h"

namespace gpuwhy::probe {

// One of the draws of a command. Its place in the list is the shader's DrawIndex.
struct Subdraw {
  uint32_t count = 0;  // of vertices, or of indices
  uint32_t instances = 1;
  uint32_t first = 0;       // vertex, or index
  int32_t base_vertex = 0;  // what is added to each index; without indices, the first vertex
  uint32_t base_instance = 0;
};

struct VertexAttribute {
  uint32_t location = 0;
  std::string name;  // the shader's; empty if it has none
  std::string type;  // empty if the shader does not declare this location
  VkFormat format{};
  uint32_t binding = 0;
  uint32_t offset = 0;
  analysis::VertexInput::Binding step;  // with the stride that applies
  vulkan::ObjectId buffer{};            // none for a null binding
  ByteRange bound;                      // of that buffer
  std::string unknown;                  // why it cannot be read, if it cannot
};

struct AttributeValue {
  uint64_t offset = 0;  // in the buffer
  // Empty if the attribute is unknown, or lies beyond what is bound. The shader's value is then not defined.
  Bytes bytes;
  // As the shader gets it, with 0, 0, 1 for missing channels. A 64-bit integer is exact only in `bytes`.
  std::array<double, 4> value{0, 0, 0, 1};
};

struct FetchedVertex {
  enum class Status : uint8_t {
    fetched,
    restart,            // the index only ends a strip or a fan
    index_out_of_range  // the index itself lies beyond the index buffer
  };

  Status status = Status::fetched;  // the rest is set only where it is `fetched`
  std::optional<uint32_t> index;    // as the index buffer has it
  uint32_t vertex_index = 0;
  uint32_t instance_index = 0;
  std::vector<AttributeValue> values;  // in the order of attributes()
};

// Each call leaves the replay just before the draw.
class VertexFetch {
 public:
  // Fails for what has no vertex shader, such as a mesh draw. Indirect arguments and counts are read here.
  static Result<VertexFetch> open(replay::Replayer& replayer, analysis::WorkState& work);

  [[nodiscard]] const std::vector<Subdraw>& draws() const { return draws_; }
  [[nodiscard]] const std::vector<VertexAttribute>& attributes() const { return attributes_; }  // by location
  [[nodiscard]] bool is_indexed() const { return index_bytes_ != 0; }
  // Mistakes of the program that show without reading any vertex.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  // Vertices and instances count from 0 within their draw. Fails, naming the range, for a number that the draw lacks.
  Result<std::vector<FetchedVertex>> fetch(uint64_t draw, uint64_t instance, uint64_t first_vertex, uint64_t count = 1);
  // What any vertex or instance of a draw reads beyond its buffers, in words. This reads all of its indices.
  Result<std::vector<std::string>> overruns(uint64_t draw);

 private:
  VertexFetch(replay::Replayer& replayer, capture::EventId event) : replayer_(&replayer), event_(event) {}

  Result<void> read_draws(analysis::WorkState& work);
  Result<void> read_indirect(VkBuffer buffer, uint64_t offset, uint32_t count, uint32_t stride);
  Result<void> find_indices(analysis::WorkState& work);
  Result<void> find_attributes(analysis::WorkState& work);
  [[nodiscard]] bool is_restart(uint32_t index) const {
    return restarts_ && index == UINT32_MAX >> (32 - 8 * index_bytes_);
  }
  // Nothing if the draw has no vertex.
  Result<std::optional<uint64_t>> highest_vertex(const Subdraw& draw);
  Result<Bytes> read(vulkan::ObjectId buffer, ByteRange range);
  Result<ByteView> page(vulkan::ObjectId buffer, uint64_t number);

  replay::Replayer* replayer_;
  capture::EventId event_;
  std::vector<Subdraw> draws_;
  std::vector<VertexAttribute> attributes_;
  std::vector<std::string> problems_;
  uint32_t index_bytes_ = 0;
  vulkan::ObjectId index_buffer_{};
  ByteRange indices_;
  bool restarts_ = false;
  std::map<std::pair<vulkan::ObjectId, uint64_t>, Bytes> pages_;
};

}  // namespace gpuwhy::probe
