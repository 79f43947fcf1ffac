#pragma once

#include <optional>

#include "vulkan/state/graph.h"

namespace gpuwhy::vulkan {

// How deep secondary command buffers may call each other.
inline constexpr int deepest_secondary = 32;

struct OpenPass {
  PassLayout layout;
  VkRect2D area{};
  uint32_t layers = 1;
  uint32_t subpass = 0;
  bool suspending = false;  // its end is not the real one

  [[nodiscard]] const Subpass& current() const { return layout.subpasses[subpass]; }
};

// What an attachment covers of its image.
struct AttachedImage {
  Image* image = nullptr;
  const ImageView* view = nullptr;
  VkImageSubresourceRange range{};
};

// Follows commands in the order in which they execute, and keeps the graph's layouts, queries and structures true.
class Execution {
 public:
  // With the family of the queue, it also follows which family owns each image.
  explicit Execution(Graph& graph, uint32_t family = VK_QUEUE_FAMILY_IGNORED) : graph_(graph), family_(family) {}

  // Whether apply() does anything with this call. Those few are all that the idle layer decodes.
  static bool follows(Call call);
  void apply(CallRef call);
  // Ends the open pass as replay does when it cuts one short.
  void end_storing_everything();

  // Null outside a pass. A suspended pass stays open until its last piece ends.
  [[nodiscard]] const OpenPass* pass() const { return pass_ ? &*pass_ : nullptr; }
  // No image for an unused attachment.
  [[nodiscard]] AttachedImage attached(uint32_t attachment) const;
  // Where the current subpass leaves its first colour: the image that it resolves to, if there is one.
  [[nodiscard]] AttachedImage first_color() const;

 private:
  void begin(const VkRenderPassBeginInfo& info);
  void begin(const VkRenderingInfo& info);
  void take_attachments();
  void end();
  [[nodiscard]] bool follows_owner_of(const Image& image) const;
  AccelerationStructure* mark_built(VkAccelerationStructureKHR id);
  void write_query(VkQueryPool pool, uint32_t query);
  template <class Barrier>
  void transition(std::span<const Barrier> barriers);

  Graph& graph_;
  uint32_t family_;
  std::optional<OpenPass> pass_;
};

bool is_draw(Call call);
// Tracing rays is one too.
bool is_dispatch(Call call);
bool traces_rays(Call call);
bool begins_pass(Call call);
bool ends_pass(Call call);
bool begins_subpass(Call call);
// Whether the call goes on with a dynamic rendering that was suspended.
bool resumes_pass(CallRef call);

}  // namespace gpuwhy::vulkan
