#pragma once

#include "analysis/programs.h"
#include "vulkan/state/execution.h"

namespace gpuwhy::analysis {

// What is learnt of one capture, and kept while its commands are followed.
struct Catalog {
  explicit Catalog(const capture::Capture& capture) : objects(capture) {}
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog() = default;

  // Applies a vkUpdateDescriptorSets.
  void update_sets(vulkan::CallRef call);

  Objects objects;
  Layouts layouts{objects};
  Programs programs{objects, layouts};
};

struct BoundSet {
  const PipelineLayout* layout = nullptr;  // null if nothing was ever bound
  EventId event{};
  ObjectId id{};
  std::shared_ptr<vulkan::DescriptorSet> pushed;
  std::vector<uint32_t> dynamic_offsets;
  std::optional<EventId> disturbed;
};

struct BindPoint {
  ObjectId pipeline{};
  BoundShaders shaders;
  std::vector<BoundSet> sets;
};

struct BoundBuffer {
  ObjectId id{};
  uint64_t offset = 0;
  uint64_t size = VK_WHOLE_SIZE;
};

struct Push {
  const PipelineLayout* layout;
  VkShaderStageFlags stages;
  uint32_t offset;
  Bytes bytes;
};

struct DynamicSetting {
  Json value;
  EventId event = never;
};

// What a secondary command buffer does not inherit, and leaves undefined.
struct Bindings {
  std::array<BindPoint, 3> points;                  // graphics, compute, ray tracing
  std::unordered_map<ObjectId, EventId> pipelines;  // when each graphics pipeline was last bound
  std::map<size_t, DynamicSetting> settings;        // by place in the table
  std::optional<VertexInput> vertex_input;
  std::map<uint32_t, BoundBuffer> vertex_buffers;
  std::map<uint32_t, uint32_t> strides;
  std::optional<BoundBuffer> index_buffer;
  VkIndexType index_type{};
  std::map<uint32_t, BoundBuffer> feedback_buffers;
  bool feeds_back = false;
  std::vector<Push> pushes;  // all that were applied, in order
};

// The state of the command buffer that is running.
class BoundState {
 public:
  explicit BoundState(Catalog& catalog) : catalog_(catalog) { enter(capture::StateMark::Reason::primary); }

  void enter(capture::StateMark::Reason reason);
  void apply(vulkan::CallRef call, EventId event);

  [[nodiscard]] const Bindings& bindings() const { return bindings_; }
  [[nodiscard]] const vulkan::Execution& execution() const { return *execution_; }
  [[nodiscard]] const std::optional<VkConditionalRenderingBeginInfoEXT>& condition() const { return condition_; }
  // Empty unless a command has remapped the colour targets.
  [[nodiscard]] std::span<const uint32_t> locations() const { return locations_; }

  // Those that a draw or a dispatch uses. Null if no shader is bound.
  [[nodiscard]] const BindPoint& point_of(vulkan::Call work) const;
  [[nodiscard]] const Program* program_at(const BindPoint& point) const;
  // Null if there is none.
  [[nodiscard]] const vulkan::DescriptorSet* contents_of(const BoundSet& set) const;
  // The pipeline's own value or, where it is dynamic, the last that was set. Null if there is none.
  [[nodiscard]] const Json& setting(const Program& program, size_t index) const;
  [[nodiscard]] const VertexInput* vertex_input(const Program& program) const;

 private:
  void bind_pipeline(const vulkan::args::vkCmdBindPipeline& bind, EventId event);
  void bind_shaders(const vulkan::args::vkCmdBindShadersEXT& bind);
  void bind_sets(const auto& bind, VkShaderStageFlags stages, EventId event);
  void push_set(const auto& push, VkShaderStageFlags stages, EventId event);
  void push_constants(const auto& push);
  void set_vertex_input(const vulkan::args::vkCmdSetVertexInputEXT& set);
  void set_settings(vulkan::CallRef call, EventId event);
  void follow_pass(vulkan::CallRef call);

  Catalog& catalog_;
  Bindings bindings_;
  std::optional<vulkan::Execution> execution_;
  std::optional<VkConditionalRenderingBeginInfoEXT> condition_;
  std::vector<uint32_t> locations_;
};

// Whether the set may be used by a program with this layout.
bool serves(const BoundSet& set, uint32_t number, const PipelineLayout& layout);

}  // namespace gpuwhy::analysis
