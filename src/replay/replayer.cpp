#include "replay/replayer.h"

#include "replay/seeker.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using capture::EventId;
using record::Type;

constexpr uint64_t events_between_reports = 4096;

template <class T>
Result<T*> placed(Graph& graph, ObjectId id, std::string_view what) {
  T* found = graph.find<T>(id);
  if (found == nullptr || found->handle == 0) {
    return fail("{} {} has no memory during the capture; choose another from `gpuwhy objects --type {}`", what,
                std::to_underlying(id), what);
  }
  return found;
}

}  // namespace

Replayer::Replayer(const capture::Capture& capture) : capture_(capture) {}

Replayer::~Replayer() = default;

Result<std::unique_ptr<Replayer>> Replayer::create(const capture::Capture& capture, const DeviceChoice& choice) {
  std::unique_ptr<Replayer> replayer(new Replayer(capture));
  replayer->setup_ = TRY(Setup::load(capture));
  replayer->placement_ = TRY(Placement::reserve(*replayer->setup_));
  replayer->device_ = TRY(Device::open(*replayer->setup_, choice));
  const Gpu& gpu = replayer->device_->gpu();
  replayer->objects_ = std::make_unique<Objects>(*replayer->setup_, *replayer->device_);
  TRY(replayer->objects_->create_resources());
  TRY(replayer->placement_->place(*replayer->device_, replayer->objects_->owner()));
  TRY(replayer->objects_->create_structures_and_queries());
  replayer->query_pools_ = replayer->setup_->graph.all<QueryPool>();
  replayer->transfer_ = TRY(Transfer::create(gpu));
  replayer->rays_ = std::make_unique<Rays>(*replayer->setup_, *replayer->device_, *replayer->transfer_);
  return replayer;
}

Result<Image*> Replayer::image(ObjectId id) {
  return placed<Image>(setup_->graph, id, "image");
}

Result<Buffer*> Replayer::buffer(ObjectId id) {
  return placed<Buffer>(setup_->graph, id, "buffer");
}

void Replayer::go_on_from(EventId event, Player::Paused paused) {
  Batch& batch = transfer_->batch();
  player_ = std::make_unique<Player>(*setup_, *objects_, *rays_, batch, std::move(paused));
  played_ = event;
  for (QueryPool* pool : query_pools_) {
    pool->mark(0, pool->written.size(), false);
    batch.gpu().vk->vkCmdResetQueryPool(batch.commands(), pool->as<VkQueryPool>(), 0, pool->written.size());
  }
}

Result<void> Replayer::restart(uint32_t pattern) {
  playing_ = true;
  pattern_ = pattern;
  Batch& batch = transfer_->batch();
  placement_->fill_undefined(batch, pattern);
  go_on_from(EventId{0}, {.earlier_queries = setup_->query_results});
  // All images are readied before any is written, as leaving UNDEFINED may spoil another that shares its memory.
  for (const auto& [id, layouts] : setup_->first_layouts) {
    Image& one = *TRY(image(id));
    std::ranges::fill(one.layouts, VK_IMAGE_LAYOUT_UNDEFINED);
    one.displaced = setup_->displaced_at_first.contains(id);
    one.set_discarded(one.whole(), one.displaced);
    std::vector<VkImageLayout> ready = layouts;
    std::ranges::replace_if(
        ready, [](VkImageLayout layout) { return layout != VK_IMAGE_LAYOUT_UNDEFINED; }, VK_IMAGE_LAYOUT_GENERAL);
    batch.transition(one, ready);
  }
  TRY(capture_.each_data(capture::Role::initial, std::nullopt,
                         [&](ByteView payload, ByteView bulk) { return restore(payload, bulk); }));
  for (const auto& [id, layouts] : setup_->first_layouts) batch.transition(*TRY(image(id)), layouts);
  TRY(transfer_->flush());
  playing_ = false;
  return {};
}

Result<void> Replayer::restore(ByteView payload, ByteView bulk) {
  progress_("");
  if (record::type_of(payload) == Type::call)
    return objects_->restore_set(TRY(record::read<record::EncodedCall>(payload)).bytes);
  if (record::type_of(payload) == Type::initial_structure) return rays_->restore(payload, bulk);
  if (record::type_of(payload) == Type::initial_texels) {
    const auto texels = TRY(record::read<record::InitialTexels>(payload));
    return transfer_->write(*TRY(image(texels.image)), texels.box, bulk);
  }
  const auto contents = TRY(record::read<record::InitialMemory>(payload));
  if (contents.size > Transfer::piece_bytes) return record::damaged(contents.type);
  const Bytes zeros(bulk.empty() ? contents.size : 0);
  return placement_->write(*transfer_, contents.memory, {{{contents.offset, bulk.empty() ? ByteView(zeros) : bulk}}});
}

Result<void> Replayer::host_call(ByteView bytes) {
  const std::optional<Call> call = peek_call(bytes);
  Arena arena;
  IdMap ids;
  if (call == Call::vkUpdateDescriptorSets) return objects_->update_sets(bytes);
  if (call == Call::vkResetQueryPool) {
    const auto& reset = TRY(decode(bytes, arena)).get<args::vkResetQueryPool>();
    player_->reset_queries(id_in(reset.queryPool), reset.firstQuery, reset.queryCount);
  } else if (call == Call::vkTransitionImageLayout) {
    player_->transition(TRY(decode(bytes, arena, &ids)).get<args::vkTransitionImageLayout>());
  }
  return {};
}

Result<void> Replayer::step(const capture::Step& step, bool to_cut) {
  if (++events_played_ % events_between_reports == 0)
    progress_(std::format("replaying event {}", std::to_underlying(step.id)));
  if (step.batch != player_->batch()) {
    // The program's batch is finished before the host, or the next batch, touches anything.
    if (player_->batch()) {
      player_->pause();
      TRY(transfer_->flush());
      progress_("");
    }
    if (step.batch) transfer_->batch().barrier();
    player_->enter_batch(step.batch);
  }
  if (step.payload.empty()) return {};
  if (step.batch || record::type_of(step.payload) == Type::call) {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
    if (step.batch && command_hook_) return command_hook_(step, [&] { return player_->command(bytes, to_cut); });
    return step.batch ? player_->command(bytes, to_cut) : host_call(bytes);
  }
  if (record::type_of(step.payload) == Type::host_texels) {
    const auto texels = TRY(record::read<record::HostTexels>(step.payload));
    Image& written = *TRY(image(texels.image));
    written.set_discarded(range_of(texels.box.subresource), false);
    return transfer_->write(written, texels.box, texels.bytes);
  }
  const auto write = TRY(record::read<record::HostWrite>(step.payload));
  if (!write.runs.empty() && !write.found) {
    const ByteRange range{write.runs.front().offset, write.runs.back().offset + write.runs.back().bytes.size()};
    for (Image* written : setup_->graph.images_over(setup_->origin_of(write.memory), range)) {
      if (!written->is_tiled()) written->set_discarded(written->whole(), false);
    }
  }
  return placement_->write(*transfer_, write.memory, write.runs);
}

Result<void> Replayer::play_to(EventId event, std::optional<EventId> cut_pass) {
  playing_ = true;
  TRY(capture_.each_step(EventId{std::to_underlying(played_) + 1}, event,
                         [&](const capture::Step& next) { return step(next, next.id == cut_pass); }));
  played_ = std::max(played_, event);
  player_->pause();
  TRY(transfer_->flush());
  progress_("");
  playing_ = false;
  return {};
}

Result<void> Replayer::seek(EventId event, const std::optional<Interest>& interest) {
  TRY(survey());
  return seeker_->seek(std::to_underlying(event), interest);
}

void Replayer::set_policy(const CheckpointPolicy& policy) {
  policy_ = policy;
  if (seeker_ != nullptr) seeker_->checkpoints().set_budget(policy.budget_bytes);
}

uint64_t Replayer::checkpoint_bytes() const {
  return seeker_ != nullptr ? seeker_->checkpoints().bytes() : 0;
}

}  // namespace gpuwhy::replay
