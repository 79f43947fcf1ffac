#pragma once

#include "feed/records.h"
#include "timer/marker_quota.h"
#include "timer/queries.h"

namespace gpuwhy::timer {

struct Device;

// An edge of a marker or a pass.
struct Step {
  static constexpr int32_t earlier = -1;  // nothing has run since the last stamp before this command buffer
  static constexpr int32_t unknown = -2;

  feed::Mark mark;
  int32_t stamp = earlier;
  int32_t statistics = unknown;
};

// What a command buffer held when it was ended. It lasts while any batch in flight has it.
struct Recording {
  explicit Recording(Device& device);

  std::vector<Step> steps;
  std::vector<Query> stamps;  // those of its secondaries too
  std::vector<Query> statistics;
  int32_t last_stamp = Step::earlier;  // unknown if work has come since
  feed::Work work;
  MarkerQuota quota;
  bool simultaneous = false;
  bool ends_suspended = false;

  QueryLease stamp_lease;
  QueryLease render_lease;
  QueryLease compute_lease;
  std::vector<std::shared_ptr<const Recording>> secondaries;
};

// The view masks of a render pass's subpasses.
using ViewMasks = std::vector<uint32_t>;

// Writes timestamps at the edges of passes and markers as a command buffer is recorded. Edges with no work between them
// share one. Vulkan lets one thread at a time touch a command buffer, so this needs no lock.
class CommandBuffer {
 public:
  CommandBuffer(Device& owner, VkCommandBuffer handle, bool is_secondary, bool is_timed);
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  ~CommandBuffer();

  static CommandBuffer* of(VkCommandBuffer handle);

  // Each of these forwards its call.
  void begin(vulkan::CallRef call);
  void end(vulkan::CallRef call);
  void label(vulkan::CallRef call);
  void begin_pass(vulkan::CallRef call);
  void next_subpass(vulkan::CallRef call);
  void end_pass(vulkan::CallRef call);
  void execute(vulkan::CallRef call);
  void bind_pipeline(vulkan::CallRef call);
  void draw(vulkan::CallRef call);
  void dispatch(vulkan::CallRef call);
  void transfer(vulkan::CallRef call);
  void barrier(vulkan::CallRef call);

  [[nodiscard]] const std::shared_ptr<Recording>& recording() const { return recording_; }

  Device& device;

 private:
  // What has been recorded since the last stamp. A barrier's time goes to what follows, unless something ends first.
  enum class Since : uint8_t { nothing, barrier, work };

  void stamp();
  Step& mark(feed::Edge edge);
  void begin_statistics(QueryLease& lease);
  void end_statistics_and_pass();
  // Dispatches in a row are one pass, and so are transfers.
  void join_run(feed::Edge kind);
  void end_run();
  void enter_subpass(VkSubpassContents contents);

  VkCommandBuffer handle_;
  bool is_secondary_;
  bool is_timed_;
  std::shared_ptr<Recording> recording_;

  struct Progress {
    Since since = Since::nothing;
    bool may_stamp = false;
    uint32_t open_markers = 0;
    uint64_t compute_pipeline = 0;
    std::optional<feed::Edge> run;
    size_t run_step = 0;
    uint64_t largest_copy = 0;
    std::optional<size_t> open_statistics;

    bool in_pass = false;
    bool suspending = false;
    bool suspended = false;
    bool holds_secondaries = false;
    const ViewMasks* view_masks = nullptr;
    uint32_t subpass = 0;
    uint32_t view_mask = 0;
  } at_;
};

}  // namespace gpuwhy::timer
