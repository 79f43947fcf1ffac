#pragma once

// Two parts of the survey: one follows each render pass, and one the commands that bind and set state.

#include <bitset>

#include "judge/accesses.h"

namespace gpuwhy::judge {

// Gathers the lapses of one pass, or of the commands between two.
class LapseList {
 public:
  explicit LapseList(Survey& survey) : survey_(survey) {}

  void begin(Index work);
  void add(Lapse::Kind kind, vulkan::Call call, EventId event, ObjectId object, uint64_t amount = 0, int64_t count = 1);

 private:
  Survey& survey_;
  Index work_ = none;
  std::map<std::pair<Lapse::Kind, vulkan::Call>, size_t> open_;
};

class PassWatcher {
 public:
  PassWatcher(Survey& survey, Accesses& accesses, LapseList& lapses, const analysis::BoundState& state)
      : survey_(survey), accesses_(accesses), lapses_(lapses), state_(state) {}

  // The pass is the newest piece of work, and the state has applied the call that begins it.
  void begin(vulkan::CallRef call);
  // For a draw whose program or settings are new.
  void draw(vulkan::CallRef command, const analysis::Program& program, EventId event);
  struct DepthTest {
    vulkan::Call call;
    EventId event;
    ObjectId pipeline;
    std::string_view compare;  // in capitals
    bool writes;
    bool blends;
  };
  void test_depth(const DepthTest& test, Target& depth);
  // Of the last such draw.
  [[nodiscard]] bool blends() const { return blends_; }
  void clear(const vulkan::args::vkCmdClearAttachments& clear, EventId event);
  // Before the state applies the call that ends it.
  void end_subpass();
  void end();

  // Whether a command sets something that draw() heeds.
  static bool heeds(vulkan::Call call);

 private:
  Work& pass() { return survey_.works.back(); }
  Target* target(uint32_t attachment, VkImageAspectFlags aspects);

  void load(Target& target);
  void store(Target& target);

  Survey& survey_;
  Accesses& accesses_;
  LapseList& lapses_;
  const analysis::BoundState& state_;
  bool blends_ = false;
  std::optional<bool> nearer_is_less_;
};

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
