#include "validate/runs.h"

#include "replay/replayer.h"
#include "validate/ordering.h"

namespace gpuwhy::validate {
namespace {

using namespace vulkan;
using capture::EventId;
using capture::Step;

constexpr int64_t events_between_reports = 256;

// A command, or a call of the host.
struct EncodedStep {
  ByteView bytes;
  Call call;

  [[nodiscard]] std::string_view name() const { return schema::info(call).arguments.name; }
};

Result<std::optional<EncodedStep>> call_of(const Step& step) {
  if (record::type_of(step.payload) != record::Type::call) return std::nullopt;
  const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
  return peek_call(bytes).transform([&](Call call) { return EncodedStep{bytes, call}; });
}

// Play turns these into full barriers.
bool uses_event(const EncodedStep& step) {
  return step.name().contains("Event");
}

// A capture's objects on a device, with no contents, and a command buffer that is never submitted.
class Recorder {
 public:
  Recorder(const Job& job, Listener::Wanted wanted, File& log) : job_(job), listener_(job, wanted, log) {}

  Result<void> open() {
    setup_ = TRY(replay::Setup::load(job_.capture));
    placement_ = TRY(replay::Placement::reserve(*setup_));
    device_ = TRY(replay::Device::open(*setup_, listener_.device_choice()));
    objects_ = std::make_unique<replay::Objects>(*setup_, *device_);
    objects_->keep_as_captured();
    listener_.watch(*objects_);
    listener_.enter(std::nullopt, "");
    TRY(objects_->create_resources());
    listener_.leave();
    TRY(placement_->place(*device_, objects_->owner()));
    TRY(objects_->create_structures_and_queries());
    transfer_ = TRY(Transfer::create(device_->gpu()));
    rays_ = std::make_unique<replay::Rays>(*setup_, *device_, *transfer_);
    for (const capture::StateMark& edge : TRY(job_.capture.command_buffer_edges())) {
      if (edge.reason == capture::StateMark::Reason::primary)
        primaries_[edge.after] = replay::vulkan_id(edge.command_buffer);
    }
    return job_.capture.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
      if (record::type_of(payload) != record::Type::call) return {};
      return objects_->restore_set(TRY(record::read<record::EncodedCall>(payload)).bytes);
    });
  }

  // Calls `at_primary` just before the first command of each primary command buffer.
  Result<void> record_all(const std::function<Result<void>(const Step&, ObjectId command_buffer)>& at_primary,
                          const std::function<Result<void>(const Step&, const EncodedStep&)>& command) {
    auto next = primaries_.begin();
    return job_.capture.each_step(EventId{1}, TRY(job_.capture.last_event()), [&](const Step& step) -> Result<void> {
      if (std::to_underlying(step.id) % events_between_reports == 0) job_.progress("");
      const std::optional<EncodedStep> encoded = TRY(call_of(step));
      if (!encoded || (!step.batch && encoded->call != Call::vkUpdateDescriptorSets)) return {};
      std::optional<ObjectId> primary;
      for (; step.batch && next != primaries_.end() && next->first < step.id; ++next) primary = next->second;
      if (primary) TRY(at_primary(step, *primary));
      if (step.batch && batch_ == nullptr) TRY(begin());
      if (!step.batch && !outlasts_updates) end();
      listener_.enter(step.id, encoded->name());
      const Result<void> done = step.batch ? command(step, *encoded) : objects_->update_sets(encoded->bytes);
      listener_.leave();
      return done;
    });
  }

  Result<void> record(const EncodedStep& command) {
    if (!uses_event(command)) return player_->command(command.bytes, false);
    Arena arena;
    const CallRef live = TRY(objects_->decode(command.bytes, arena));
    if (!live.name().starts_with("vkCmd") || !live.available_in(*gpu().vk)) return record::damaged(record::Type::call);
    store(live.arguments(), commands());
    live.invoke(*gpu().vk);
    return {};
  }

  // The next command begins another command buffer.
  void end() {
    player_.reset();
    batch_.reset();
  }

  // The next command that names this object gets a new one.
  void renew(ObjectId id) {
    if (Object* object = setup_->graph.find(id)) object->handle = 0;
  }

  [[nodiscard]] const Gpu& gpu() const { return device_->gpu(); }
  [[nodiscard]] bool is_recording() const { return batch_ != nullptr; }
  VkCommandBuffer commands() { return batch_->commands(); }

  // Updating a set invalidates the command buffers that have bound it, which only the core checks mind.
  bool outlasts_updates = false;

 private:
  Result<void> begin() {
    batch_ = std::make_unique<Batch>(gpu());
    TRY(batch_->create());
    batch_->commands();
    player_ = std::make_unique<replay::Player>(*setup_, *objects_, *rays_, *batch_, replay::Player::Paused{});
    return {};
  }

  const Job& job_;
  Listener listener_;
  // Destroyed from the last to the first.
  std::unique_ptr<replay::Setup> setup_;
  std::unique_ptr<replay::Placement> placement_;
  std::unique_ptr<replay::Device> device_;
  std::unique_ptr<replay::Objects> objects_;
  std::unique_ptr<Transfer> transfer_;
  std::unique_ptr<replay::Rays> rays_;
  std::unique_ptr<Batch> batch_;
  std::unique_ptr<replay::Player> player_;
  std::map<EventId, ObjectId> primaries_;  // by the event after which each begins
};

void wait_at(const Gpu& gpu, VkCommandBuffer commands, VkPipelineStageFlags2 stages) {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  const VkPipelineStageFlags old_stages =
      stages <= UINT32_MAX ? stages : VkPipelineStageFlags2{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
  gpu.vk->vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, old_stages, 0, 1, &all, 0, nullptr, 0,
                               nullptr);
}

}  // namespace

// Each of these runs once, in a process that then exits at once. What they make is static, and so never taken down:
// that would raise messages of ours, and with pipeline libraries under the layer it aborts lavapipe.

Result<void> record_apart(const Job& job, File& log) {
  static Recorder recorder(job, Listener::Wanted::recorded, log);
  TRY(recorder.open());
  const auto at_primary = [&](const Step& step, ObjectId) -> Result<void> {
    // A rendering that is suspended at the end of one goes on in the next.
    const std::optional<capture::Pass> pass = TRY(job.capture.pass_at(step.id));
    if (!pass || pass->type != "render" || pass->first_event == step.id) recorder.end();
    return {};
  };
  return recorder.record_all(at_primary,
                             [&](const Step&, const EncodedStep& command) { return recorder.record(command); });
}

Result<void> record_together(const Job& job, File& log) {
  Ordering ordering = TRY(Ordering::of(job.capture));
  static Recorder recorder(job, Listener::Wanted::hazards, log);
  recorder.outlasts_updates = true;
  TRY(recorder.open());
  std::optional<int64_t> batch;
  const auto at_primary = [&](const Step& step, ObjectId command_buffer) -> Result<void> {
    if (std::exchange(batch, step.batch) == step.batch) return {};
    const VkPipelineStageFlags2 stages = ordering.stages_waiting(TRY(job.capture.event(step.id)), command_buffer);
    if (stages != 0 && recorder.is_recording()) wait_at(recorder.gpu(), recorder.commands(), stages);
    return {};
  };
  return recorder.record_all(at_primary, [&](const Step& step, const EncodedStep& command) -> Result<void> {
    // The host may have reset an event unseen, so each setting gets one that is new.
    if (command.name().starts_with("vkCmdResetEvent")) return {};
    if (command.name().starts_with("vkCmdSetEvent")) {
      Arena arena;
      const CallRef set = TRY(decode(command.bytes, arena));
      const auto* first = set.as<args::vkCmdSetEvent>();
      recorder.renew(id_in(first != nullptr ? first->event : set.get<args::vkCmdSetEvent2>().event));
    }
    std::optional<EventLabel> label;
    if (!replay::sets_state(command.call)) label.emplace(recorder.gpu(), recorder.commands(), step.id);
    return recorder.record(command);
  });
}

Result<void> execute(const Job& job, const std::set<EventId>& left_out, File& log) {
  static Listener listener(job, Listener::Wanted::executed, log);
  static std::unique_ptr<replay::Replayer> replayer;
  replayer = TRY(replay::Replayer::create(job.capture, listener.device_choice()));
  replayer->set_progress(job.progress);
  replayer->set_command_hook([&](const Step& step, const replay::Redraw::Draw& record) -> Result<void> {
    const std::optional<EncodedStep> command = TRY(call_of(step));
    if (!command || left_out.contains(step.id)) return {};
    listener.enter(step.id, command->name());
    std::optional<EventLabel> label;
    if (!replay::sets_state(command->call))
      label.emplace(replayer->device().gpu(), replayer->transfer().batch().commands(), step.id);
    const Result<void> done = record();
    label.reset();
    listener.leave();
    return done;
  });
  TRY(replayer->restart());
  TRY(replayer->play_to(TRY(job.capture.last_event())));
  const Gpu& gpu = replayer->device().gpu();
  return check(gpu.vk->vkDeviceWaitIdle(gpu.device), "the frame");
}

}  // namespace gpuwhy::validate
