#pragma once

// The part of the survey that follows each render pass.

#include "judge/lapse_list.h"

namespace gpuwhy::judge {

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

}  // namespace gpuwhy::judge
