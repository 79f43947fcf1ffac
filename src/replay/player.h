#pragma once

// Records a capture's commands into one command buffer on one queue.
//
// The program's command buffers, secondary ones too, follow each other in it, and a suspended rendering is joined to
// its other pieces. That is sound because a command buffer may assume no state from another. Events become barriers,
// and a transfer between queue families becomes one transition.

#include <set>

#include "replay/bound_state.h"
#include "replay/objects.h"
#include "replay/rays.h"
#include "vulkan/state/writes.h"
#include "vulkan/transfer/batch.h"

namespace gpuwhy::replay {

class Player : private vulkan::WriteListener {
 public:
  // All that play needs to go on from where a command buffer was ended, but for the contents of resources.
  struct Paused {
    std::optional<int64_t> batch;  // of the program, which may have more commands
    BoundState bound;
    Bytes pass_begun_by;
    std::optional<uint32_t> subpass;  // none outside a pass
    Bytes condition_begun_by;
    bool condition_in_pass = false;
    // Results that the pools do not hold, as they were written before the capture or a checkpoint, and not yet reset.
    decltype(Setup::query_results) earlier_queries;
  };

  Player(Setup& setup, Objects& objects, Rays& rays, vulkan::Batch& batch, Paused from)
      : setup_(setup),
        objects_(objects),
        rays_(rays),
        batch_(batch),
        execution_(setup.graph),
        state_(std::move(from)) {}

  // With `to_cut`, the command begins a pass that pause() will end early, which must then store all its attachments.
  Result<void> command(ByteView bytes, bool to_cut);
  // Ends whatever is open, so that the command buffer can end here. The next command opens it again, but for queries
  // and transform feedback.
  void pause();
  // Opens it again at once. With `area`, the pass touches no more than that.
  Result<void> resume_within(std::optional<VkRect2D> area);
  // Undoes what another has bound or set in the command buffer. If paused, opens it again.
  Result<void> restate();
  // Once paused. None of the state lasts into another batch of the program.
  void enter_batch(std::optional<int64_t> batch);
  [[nodiscard]] std::optional<int64_t> batch() const { return state_.batch; }
  // Once paused and run, with the results that these pools hold.
  [[nodiscard]] Paused paused(const std::set<vulkan::ObjectId>& pools) const;

  // What the host did, as commands.
  void reset_queries(vulkan::ObjectId pool, uint32_t first, uint32_t count);
  void transition(const vulkan::args::vkTransitionImageLayout& with_ids);

 private:
  // Something begun that must be ended, inside the pass if it was begun there.
  struct Open {
    vulkan::Call begun_by;
    VkQueryPool pool;
    uint32_t query;
    uint32_t index;
    bool in_pass;
  };

  void buffer_written(vulkan::Buffer& /*buffer*/, ByteRange /*range*/) override {}
  void image_written(vulkan::Image& image, const VkImageSubresourceRange& range) override {
    image.set_discarded(range, false);
  }

  Result<void> record(vulkan::CallRef live, vulkan::CallRef with_ids, bool to_cut);
  Result<void> invoke(vulkan::CallRef live);
  Result<void> resume();
  Result<void> repeat(ByteView bytes);
  Result<void> begin_pass(vulkan::CallRef live, vulkan::CallRef with_ids, bool as_piece,
                          std::optional<uint32_t> resumed_subpass = std::nullopt);
  template <class Barriers>
  bool drop_queue_families(Barriers& live, const Barriers& with_ids) const;
  void barrier(vulkan::args::vkCmdPipelineBarrier live, const vulkan::args::vkCmdPipelineBarrier& with_ids);
  void barrier(VkDependencyInfo live, const VkDependencyInfo& with_ids);
  void copy_queries(const vulkan::args::vkCmdCopyQueryPoolResults& live, vulkan::ObjectId pool);
  void forget_queries(vulkan::ObjectId pool, uint32_t first, uint32_t count);
  // False for the end of a query that a pause has ended already.
  bool track_open(vulkan::CallRef live);
  void end_open(bool in_pass);

  Setup& setup_;
  Objects& objects_;
  Rays& rays_;
  vulkan::Batch& batch_;
  vulkan::Execution execution_;
  Paused state_;
  bool is_paused_ = true;
  std::vector<Open> open_;
  bool dynamic_pass_ = false;
  std::optional<VkRect2D> area_;
  Arena arena_;
};

}  // namespace gpuwhy::replay
