#pragma once

#include "feed/questions.h"
#include "layer/live/own_objects.h"

namespace gpuwhy::layer {

// Other shaders in a running program. Its pipelines stay as they are, and ours are bound in their place. A command
// buffer that was recorded before the change is recorded again, and that copy is submitted.
class ShaderSwaps {
 public:
  explicit ShaderSwaps(Device& device) : device_(device), own_(device) {}
  ShaderSwaps(const ShaderSwaps&) = delete;
  ShaderSwaps& operator=(const ShaderSwaps&) = delete;
  ~ShaderSwaps();

  // After a failure, the program runs as it did before.
  Result<feed::Reply> replace(const feed::Question& question);
  Result<feed::Reply> restore(const std::string& name);

  // Takes no lock.
  static VkPipeline pipeline_for(const Device& device, VkPipeline bound);
  VkCommandBuffer commands_for(VkCommandBuffer submitted, uint32_t family);
  [[nodiscard]] bool is_own(ObjectId id) const { return own_.has(id); }

 private:
  struct Swap {
    std::string name;
    std::vector<feed::StagePlace> stages;
    std::vector<ObjectId> pipelines;
    VkShaderModule module;
  };
  // A pipeline of the program's, and each that has stood in for it.
  struct Line {
    std::shared_ptr<vulkan::Object> original;
    std::vector<std::shared_ptr<vulkan::Object>> stand_ins;
  };
  struct Earlier {
    uint64_t generation = 0;
    bool is_examined = false;
    VkCommandPool pool = VK_NULL_HANDLE;
    VkCommandBuffer copy = VK_NULL_HANDLE;
  };

  // Gives how many pipelines are now changed.
  Result<uint64_t> apply(std::vector<Swap> swaps);
  bool binds_changed_pipeline(const CommandBuffer& commands) const;
  Result<void> record_copy(const CommandBuffer& commands, uint32_t family, Earlier& earlier);

  Device& device_;
  OwnObjects own_;
  std::vector<Swap> swaps_;
  std::map<ObjectId, Line> lines_;
  std::unordered_map<ObjectId, Earlier> earlier_;  // the recordings that there were at the last change
  std::map<uint32_t, VkCommandPool> pools_;        // by family
};

}  // namespace gpuwhy::layer
