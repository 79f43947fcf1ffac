#pragma once

// The part of the survey that follows the commands that bind and set state.

#include <bitset>

#include "judge/lapse_list.h"

namespace gpuwhy::judge {

class BindWatcher {
 public:
  BindWatcher(Survey& survey, LapseList& lapses, const analysis::BoundState& state)
      : survey_(survey), lapses_(lapses), state_(state) {}

  // At each edge of a pass or a command buffer. To bind everything again after one is ordinary, and is let be.
  void forget(EventId event);
  // Before the state applies it. True if the command changes nothing.
  bool repeats(vulkan::CallRef call, ByteView payload, EventId event);
  void draw(vulkan::CallRef call, const analysis::Program& program, uint64_t images, bool blends, EventId event);
  void dispatch(vulkan::Call call);
  // For any other command that no instanced draw could stand for.
  void end_run();
  void end_pass();

 private:
  static constexpr size_t most_settings = 128;
  using Settings = std::bitset<most_settings>;

  struct BoundPipeline {
    ObjectId id{};
    EventId event{};
    bool used = true;
  };
  struct VertexBinding {
    std::array<uint64_t, 3> place;
    std::optional<uint64_t> stride;

    bool operator==(const VertexBinding&) const = default;
  };
  // Draws of the same vertices, with only constants and buffers changed between them.
  struct Run {
    std::array<uint64_t, 5> key{};
    vulkan::Call call{};
    ObjectId pipeline{};
    EventId first{};
    int64_t draws = 0;
  };
  // Changes of pipeline between draws that do not blend.
  struct Switches {
    const analysis::Program* last = nullptr;
    std::unordered_set<const analysis::Program*> programs;
    int64_t needless = 0;
    EventId first{};
    ObjectId pipeline{};
    size_t most_programs = 0;
  };

  bool bind_pipeline(const vulkan::args::vkCmdBindPipeline& bind, EventId event);
  bool same_sets(const auto& bind, size_t point);
  bool bind_vertices(const auto& bind, const VkDeviceSize* sizes, const VkDeviceSize* strides);
  bool set_state(vulkan::Call call, uint64_t hash);
  const Settings& dynamic_in(ObjectId pipeline);

  Survey& survey_;
  LapseList& lapses_;
  const analysis::BoundState& state_;
  EventId since_{};
  std::array<BoundPipeline, 3> pipelines_;
  bool overridden_ = false;  // a command has set what the graphics pipeline fixes, so binding it again has an effect
  std::map<uint32_t, VertexBinding> vertices_;
  uint64_t indices_ = 0;
  uint64_t shaders_ = 0;
  uint64_t vertex_input_ = 0;
  std::array<uint64_t, most_settings> settings_{};  // hashes of the commands that set them
  std::unordered_map<ObjectId, Settings> dynamic_;
  Run run_;
  Switches switches_;
};

}  // namespace gpuwhy::judge
