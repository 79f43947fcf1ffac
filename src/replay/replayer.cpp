#include "replay/replayer.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using capture::EventId;
using record::Type;

EventId moved(EventId event, int64_t by) {
  return EventId{std::to_underlying(event) + by};
}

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

Result<std::unique_ptr<Replayer>> Replayer::create(const capture::Capture& capture, const DeviceChoice& choice) {
  std::unique_ptr<Replayer> replayer(new Replayer(capture));
  replayer->setup_ = TRY(Setup::load(capture));
  replayer->placement_ = TRY(Placement::reserve(*replayer->setup_));
  replayer->device_ = TRY(Device::open(*replayer->setup_, choice));
  const Gpu& gpu = replayer->device_->gpu();
  replayer->objects_ = std::make_unique<Objects>(*replayer->setup_, *replayer->device_);
  TRY(replayer->objects_->create_resources());
  TRY(replayer->placement_->place(*replayer->device_, replayer->objects_->owner()));
  TRY(replayer->objects_->create_sets_and_queries());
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

Result<void> Replayer::restart(uint32_t pattern) {
  Batch& batch = transfer_->batch();
  player_ = std::make_unique<Player>(*setup_, *objects_, *rays_, batch);
  played_ = EventId{0};
  placement_->fill_undefined(batch, pattern);
  for (QueryPool* pool : setup_->graph.all<QueryPool>()) {
    pool->mark(0, pool->written.size(), false);
    batch.gpu().vk->vkCmdResetQueryPool(batch.commands(), pool->as<VkQueryPool>(), 0, pool->written.size());
  }
  // All images are readied before any is written, as leaving UNDEFINED may spoil another that shares its memory.
  for (const auto& [id, layouts] : setup_->first_layouts) {
    Image& one = *TRY(image(id));
    std::ranges::fill(one.layouts, VK_IMAGE_LAYOUT_UNDEFINED);
    one.set_discarded(one.whole(), setup_->displaced_at_first.contains(id));
    std::vector<VkImageLayout> ready = layouts;
    std::ranges::replace_if(
        ready, [](VkImageLayout layout) { return layout != VK_IMAGE_LAYOUT_UNDEFINED; }, VK_IMAGE_LAYOUT_GENERAL);
    batch.transition(one, ready);
  }
  TRY(capture_.each_data(capture::Role::initial, std::nullopt,
                         [&](ByteView payload, ByteView bulk) { return restore(payload, bulk); }));
  for (const auto& [id, layouts] : setup_->first_layouts) batch.transition(*TRY(image(id)), layouts);
  return transfer_->flush();
}

Result<void> Replayer::restore(ByteView payload, ByteView bulk) {
  if (record::type_of(payload) == Type::call) return host_call(TRY(record::read<record::EncodedCall>(payload)).bytes);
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
  if (call == Call::vkUpdateDescriptorSets) {
    auto& update = TRY(objects_->decode(bytes, arena)).get<args::vkUpdateDescriptorSets>();
    update.device = device_->gpu().device;
    CallRef(update).invoke(*device_->gpu().vk);
  } else if (call == Call::vkResetQueryPool) {
    const auto& reset = TRY(decode(bytes, arena)).get<args::vkResetQueryPool>();
    player_->reset_queries(id_in(reset.queryPool), reset.firstQuery, reset.queryCount);
  } else if (call == Call::vkTransitionImageLayout) {
    player_->transition(TRY(decode(bytes, arena, &ids)).get<args::vkTransitionImageLayout>());
  }
  return {};
}

Result<void> Replayer::step(const capture::Step& step, bool to_cut) {
  if (step.batch != open_batch_) {
    // The program's batch is finished before the host, or the next batch, touches anything.
    if (open_batch_) {
      player_->close();
      TRY(transfer_->flush());
    }
    if (step.batch) transfer_->batch().barrier();
    open_batch_ = step.batch;
  }
  if (step.payload.empty()) return {};
  if (step.batch || record::type_of(step.payload) == Type::call) {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
    return step.batch ? player_->command(bytes, to_cut) : host_call(bytes);
  }
  if (record::type_of(step.payload) == Type::host_texels) {
    const auto texels = TRY(record::read<record::HostTexels>(step.payload));
    return transfer_->write(*TRY(image(texels.image)), texels.box, texels.bytes);
  }
  const auto write = TRY(record::read<record::HostWrite>(step.payload));
  return placement_->write(*transfer_, write.memory, write.runs);
}

// Ending a pass early still runs its resolves and the clears of its later subpasses. An attachment that only those
// would change has, at `event`, the value that it had before the pass, so play stops there.
Result<EventId> Replayer::stop_for(const capture::Pass& pass, EventId event, const Interest& interest) {
  Execution execution(setup_->graph);
  TRY(capture_.each_step(pass.first_event, event, [&](const capture::Step& step) -> Result<void> {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
    const std::optional<Call> call = peek_call(bytes);
    Arena arena;
    if (call && (begins_pass(*call) || begins_subpass(*call))) execution.apply(TRY(decode(bytes, arena)));
    return {};
  }));
  const OpenPass* open = execution.pass();
  if (open == nullptr) return event;

  bool attached = false;
  bool written = false;
  bool resolved_later = false;
  for (uint32_t index = 0; index < open->layout.attachments.size(); ++index) {
    const AttachedImage target = execution.attached(index);
    if (target.image == nullptr || target.image->id != interest.image ||
        !std::ranges::contains(target.image->subresources(target.range), interest.subresource)) {
      continue;
    }
    attached = true;
    for (uint32_t number = 0; const Subpass& subpass : open->layout.subpasses) {
      const bool resolves = std::ranges::contains(subpass.resolves, index);
      const bool uses = subpass.draws_to(index) || std::ranges::contains(subpass.inputs, index);
      written |= (uses && number <= open->subpass) || (resolves && number < open->subpass);
      resolved_later |= resolves && number >= open->subpass;
      ++number;
    }
  }
  if (written && resolved_later) {
    return fail(
        "image {} is also a resolve target of this pass, which ending the pass early would overwrite; choose an event "
        "before or after the pass",
        std::to_underlying(interest.image));
  }
  return attached && !written ? moved(pass.first_event, -1) : event;
}

Result<void> Replayer::play_to(EventId event, const std::optional<Interest>& interest) {
  const std::optional<capture::Pass> pass = TRY(capture_.pass_at(event));
  const bool cuts = pass && pass->type == "render" && event < pass->last_event;
  if (cuts && interest) event = TRY(stop_for(*pass, event, *interest));
  TRY(capture_.each_step(moved(played_, 1), event,
                         [&](const capture::Step& next) { return step(next, cuts && next.id == pass->first_event); }));
  played_ = event;
  player_->close();
  open_batch_.reset();
  return transfer_->flush();
}

Result<void> Replayer::seek(EventId event, const std::optional<Interest>& interest) {
  TRY(restart());
  return play_to(event, interest);
}

}  // namespace gpuwhy::replay
