#pragma once

// What a draw or a dispatch runs: a pipeline with its libraries, or shader objects that are bound together.

#include "analysis/layouts.h"
#include "spirv/interface.h"

namespace gpuwhy::analysis {

struct VertexInput {
  struct Binding {
    uint32_t stride = 0;
    bool per_instance = false;
    uint32_t divisor = 1;
  };

  std::map<uint32_t, Binding> bindings;
  std::vector<VkVertexInputAttributeDescription> attributes;
};

struct Stage {
  VkShaderStageFlagBits bit{};
  std::string name;
  std::string entry_point;
  ObjectId object{};   // that holds the code
  ObjectId creator{};  // whose creation names the stage
  size_t index = 0;    // among that creation's shaders
  spirv::Specialization specialization;
  const Result<spirv::Interface>* interface = nullptr;
};

// What all stages together do with one binding.
struct ProgramBinding {
  uint32_t set = 0;
  uint32_t number = 0;
  spirv::Access access;
  std::set<uint32_t> elements;  // that constants choose
  uint32_t computed_below = 0;  // a computed index may choose any element below this
};

struct StaticSetting {
  Json value;
  bool dynamic = false;
  bool overwrites = false;        // binding the pipeline undoes what a command has set
  std::optional<uint32_t> count;  // of viewports or scissors, where only their values are dynamic
};

struct Program {
  [[nodiscard]] bool has_stage(VkShaderStageFlags bits) const;

  ObjectId pipeline{};  // none for shader objects
  std::vector<ObjectId> libraries;
  std::vector<Stage> stages;
  PipelineLayout layout;
  std::vector<StaticSetting> settings;      // as in the table; empty unless it draws
  std::optional<VertexInput> vertex_input;  // nothing where a command gives it
  bool dynamic_strides = false;

  // Only once it is reflected. If a shader cannot be read, these allow for anything.
  std::vector<ProgramBinding> bindings;  // by set and number
  spirv::Access through_addresses;
  bool traces_rays = false;
  bool unreadable = false;
  bool reflected = false;
};

using BoundShaders = std::map<VkShaderStageFlagBits, ObjectId>;

class Programs {
 public:
  Programs(Objects& objects, Layouts& layouts) : objects_(objects), layouts_(layouts) {}

  // Without its shaders' interfaces, which take longer.
  const Program& pipeline(ObjectId id) { return load(id); }
  const Program& reflected(ObjectId pipeline) { return reflect(load(pipeline)); }
  const Program& reflected(const BoundShaders& shaders);
  Result<spirv::Shader> shader_of(const Stage& stage);

 private:
  Program& load(ObjectId id);
  void add_stages(Program& program, ObjectId creator, vulkan::CallRef creation);
  const Program& reflect(Program& program);
  void allow_for_anything(Program& program);

  Objects& objects_;
  Layouts& layouts_;
  std::unordered_map<ObjectId, Program> pipelines_;
  std::map<BoundShaders, Program> combinations_;
  // By the object that holds the code, the stage, its entry point and its constants.
  std::map<std::tuple<ObjectId, size_t, std::string, spirv::Specialization>, Result<spirv::Interface>> interfaces_;
};

}  // namespace gpuwhy::analysis
