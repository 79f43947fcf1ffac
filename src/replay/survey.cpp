#include "replay/survey.h"

#include <unordered_set>

#include "replay/pass_pieces.h"
#include "vulkan/state/bind_filter.h"
#include "vulkan/state/writes.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Smaller layers of an image are saved together, as each copy is an allocation.
constexpr uint64_t least_part_bytes = 4 << 20;

// Draws and plain state are nearly all of a large frame, and tell the survey nothing.
bool is_of_interest(Call call) {
  static const auto table = [] {
    constexpr auto dull =
        std::to_array<std::string_view>({"vkCmdDraw", "vkCmdDispatch", "vkCmdPushConstants", "vkCmdSet",
                                         "vkCmdBindVertex", "vkCmdBindIndex", "vkCmdBindPipeline", "vkCmdBindShaders"});
    std::array<bool, call_count> all{};
    for (size_t index = 0; index < call_count; ++index) {
      const std::string_view name = schema::calls[index].arguments.name;
      all[index] = std::ranges::none_of(dull, [&](std::string_view start) { return name.starts_with(start); });
    }
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

uint64_t layer_bytes(const Image& image) {
  uint64_t sum = 0;
  image.for_each({image.aspects, 0, image.info.mipLevels, 0, 1},
                 [&](const Subresource& at) { sum += image.size_of({at, 0, {}, image.extent_of(at)}); });
  return std::max<uint64_t>(sum * image.info.samples, 1);
}

class Surveyor : private WriteListener {
 public:
  Surveyor(Setup& setup, const Placement& placement)
      : setup_(setup), placement_(placement), execution_(setup.graph), binds_(setup.graph) {}

  Result<void> initial(ByteView call) { return host_call(call); }

  Result<void> step(const capture::Step& step) {
    if (step.batch != batch_) end_batch();
    batch_ = step.batch;
    now_ = std::to_underlying(step.id);
    until_ = nullptr;
    switch (record::type_of(step.payload)) {
      case record::Type::call: {
        const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
        return step.batch ? command(bytes) : host_call(bytes);
      }
      case record::Type::host_texels: {
        const auto texels = TRY(record::read<record::HostTexels>(step.payload));
        if (auto* image = setup_.graph.find<Image>(texels.image))
          image_written(*image, range_of(texels.box.subresource));
        return {};
      }
      case record::Type::host_write: {
        const auto write = TRY(record::read<record::HostWrite>(step.payload));
        if (write.runs.empty()) return {};
        const auto& last = write.runs.back();
        for (const auto& span :
             placement_.spans_of(write.memory, {write.runs[0].offset, last.offset + last.bytes.size()}))
          written(span);
        return {};
      }
      default: return {};
    }
  }

  Survey finish(const std::unordered_map<ObjectId, Bytes>& initial_updates) {
    end_batch();
    for (size_t index = 0; index < writers_.size(); ++index) survey_.parts[index].writers = writers_[index].within();
    for (const ObjectId pool : survey_.copied_pools) {
      for (const ByteRange open : open_queries_[pool]) no_pause_.add(open);
    }
    survey_.no_pause = no_pause_.within();
    for (const auto& [set, bytes] : initial_updates) {
      if (updated_sets_.contains(set)) survey_.descriptor_updates.emplace_back(0, bytes);
    }
    std::ranges::stable_sort(survey_.descriptor_updates, {}, [](const auto& update) { return update.first; });
    return std::move(survey_);
  }

 private:
  // Parts that may be written from an event on, until something ends.
  using Lasting = std::unordered_map<size_t, Position>;

  Result<void> host_call(ByteView bytes) {
    const std::optional<Call> kind = peek_call(bytes);
    if (kind != Call::vkUpdateDescriptorSets && kind != Call::vkTransitionImageLayout) return {};
    arena_.reset();
    const CallRef call = TRY(decode(bytes, arena_));
    if (const auto* moves = call.as<args::vkTransitionImageLayout>()) {
      discards(items(moves->pTransitions, moves->transitionCount));
      return {};
    }
    setup_.graph.update(call);
    if (now_ == 0) return {};
    const auto& update = call.get<args::vkUpdateDescriptorSets>();
    for (const auto& write : items(update.pDescriptorWrites, update.descriptorWriteCount))
      updated_sets_.insert(id_in(write.dstSet));
    for (const auto& copy : items(update.pDescriptorCopies, update.descriptorCopyCount))
      updated_sets_.insert(id_in(copy.dstSet));
    survey_.descriptor_updates.emplace_back(now_, Bytes(bytes.begin(), bytes.end()));
    return {};
  }

  Result<void> command(ByteView bytes) {
    const std::optional<Call> kind = peek_call(bytes);
    if (!kind) return {};
    if (setup_.graph.uses_addresses() && !runs_shaders_ && (is_draw(*kind) || is_dispatch(*kind))) addresses_written();
    if (!is_of_interest(*kind)) return {};
    const std::string_view name = schema::info(*kind).arguments.name;
    if (name.starts_with("vkCmdBind") || name.starts_with("vkCmdPush")) until_ = &until_batch_ends_;
    arena_.reset();
    const CallRef call = TRY(decode(bytes, arena_));
    binds_.drop_repeats(call);
    follow_pass(call);
    follow_scopes(call);
    follow_barriers(call);
    report_writes(call, setup_.graph, execution_, *this);
    return {};
  }

  void follow_pass(CallRef call) {
    const bool begins = begins_pass(call.call()) && !(in_pass_ && resumes_pass(call));
    if (begins) end_pass();
    execution_.apply(call);
    const OpenPass* pass = execution_.pass();
    if (pass == nullptr) return end_pass();
    if (begins_subpass(call.call()) && in_pass_) survey_.passes.back().later_subpasses.push_back(now_);
    if (!begins) return;
    in_pass_ = true;
    survey_.passes.push_back({now_, now_, {}, execution_});
    until_ = &until_pass_ends_;
    // Even one that is only read may be cleared or discarded.
    for (uint32_t index = 0; index < pass->layout.attachments.size(); ++index) {
      if (const AttachedImage target = execution_.attached(index); target.image)
        image_written(*target.image, target.range);
    }
  }

  void follow_scopes(CallRef call) {
    using namespace args;
    const auto begin_query = [&](const auto& one) { query_begun_[{id_in(one.queryPool), one.query}] = now_; };
    const auto end_query = [&](const auto& one) {
      open_queries_[id_in(one.queryPool)].push_back({query_begun_[{id_in(one.queryPool), one.query}], now_});
    };
    switch (call.call()) {
      case Call::vkCmdBeginQuery: return begin_query(call.get<vkCmdBeginQuery>());
      case Call::vkCmdBeginQueryIndexedEXT: return begin_query(call.get<vkCmdBeginQueryIndexedEXT>());
      case Call::vkCmdEndQuery: return end_query(call.get<vkCmdEndQuery>());
      case Call::vkCmdEndQueryIndexedEXT: return end_query(call.get<vkCmdEndQueryIndexedEXT>());
      case Call::vkCmdCopyQueryPoolResults:
        survey_.copied_pools.insert(id_in(call.get<vkCmdCopyQueryPoolResults>().queryPool));
        return;
      case Call::vkCmdBeginTransformFeedbackEXT: feedback_begun_ = now_; return;
      case Call::vkCmdEndTransformFeedbackEXT: return no_pause_.add({feedback_begun_, now_});
      default: return;
    }
  }

  void follow_barriers(CallRef call) {
    const auto of = [&](const auto& source) {
      discards(items(source.pImageMemoryBarriers, source.imageMemoryBarrierCount));
    };
    if (const auto* barrier = call.as<args::vkCmdPipelineBarrier>()) of(*barrier);
    if (const auto* barrier = call.as<args::vkCmdPipelineBarrier2>()) of(*barrier->pDependencyInfo);
    if (const auto* wait = call.as<args::vkCmdWaitEvents>()) of(*wait);
    if (const auto* wait = call.as<args::vkCmdWaitEvents2>())
      std::ranges::for_each(items(wait->pDependencyInfos, wait->eventCount), of);
  }

  template <class Transition>
  void discards(std::span<const Transition> transitions) {
    for (const Transition& one : transitions) {
      auto* image = setup_.graph.find<Image>(one.image);
      if (image != nullptr && one.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED) image_written(*image, one.subresourceRange);
    }
  }

  void addresses_written() {
    runs_shaders_ = true;
    until_ = &until_batch_ends_;
    if (!addressed_) {
      addressed_ = setup_.graph.all<Buffer>();
      std::erase_if(*addressed_, [](const Buffer* buffer) { return buffer->address == 0; });
    }
    for (Buffer* buffer : *addressed_) buffer_written(*buffer, {0, buffer->size});
    until_ = nullptr;
  }

  void end(Lasting& lasting) {
    for (const auto& [part, first] : std::exchange(lasting, {})) writers_[part].add({first, now_ + 1});
  }

  void end_pass() {
    if (!std::exchange(in_pass_, false)) return;
    SurveyedPass& pass = survey_.passes.back();
    pass.last = now_;
    if (!can_split(pass.begun.pass()->layout)) no_pause_.add({pass.first, pass.last});
    end(until_pass_ends_);
  }

  void end_batch() {
    end_pass();
    execution_.end_storing_everything();
    end(until_batch_ends_);
    binds_.next_batch();
    bound_for_writing_ = {};
    runs_shaders_ = false;
  }

  // `owner` and `number` name the part, which `make` describes the first time.
  void part_written(const void* owner, uint64_t number, const std::function<Part()>& make) {
    const auto [entry, added] = indices_.try_emplace({owner, number}, survey_.parts.size());
    if (added) {
      survey_.parts.push_back(make());
      writers_.emplace_back();
    }
    if (until_ != nullptr) until_->try_emplace(entry->second, now_);
    if (until_ == nullptr) writers_[entry->second].add({now_, now_ + 1});
  }

  void written(const Placement::Span& span) {
    for (uint64_t page = span.range.begin / Part::page_bytes; page * Part::page_bytes < span.range.end; ++page) {
      part_written(span.block, page, [&] {
        const ByteRange range{page * Part::page_bytes, std::min((page + 1) * Part::page_bytes, span.block_bytes)};
        return Part{.page = {span.block, span.block_bytes, range}, .bytes = Part::page_bytes};
      });
    }
  }

  void layers_written(Image& image, uint32_t first, uint32_t count, bool is_aliased) {
    const uint64_t bytes = layer_bytes(image);
    const auto together = static_cast<uint32_t>(divide_up(least_part_bytes, bytes));
    const uint32_t layers = image.info.arrayLayers;
    // The layers of a view of a 3D image are its slices.
    if (image.info.imageType == VK_IMAGE_TYPE_3D) first = 0;
    const uint64_t end = std::min<uint64_t>(uint64_t{first} + count, layers);
    for (uint32_t layer = first / together * together; layer < end; layer += together) {
      part_written(&image, layer, [&] {
        const uint32_t taken = std::min(together, layers - layer);
        return Part{&image, {image.aspects, 0, image.info.mipLevels, layer, taken}, is_aliased, {}, taken * bytes};
      });
    }
  }

  void buffer_written(Buffer& buffer, ByteRange range) override {
    if (until_ == &until_batch_ends_) {
      if (bound_for_writing_[buffer.id].gaps(range).empty()) return;
      bound_for_writing_[buffer.id].add(range);
    }
    if (const std::optional<Placement::Span> span = placement_.span_of(buffer, range)) written(*span);
  }

  void image_written(Image& image, const VkImageSubresourceRange& range) override {
    if (image.handle == 0) return;
    if (const std::optional<Placement::Span> bytes = placement_.span_of(image)) return written(*bytes);
    const std::span<Resource* const> sharers = placement_.sharing_memory_with(image);
    if (sharers.size() < 2) return layers_written(image, range.baseArrayLayer, range.layerCount, false);
    for (Resource* sharer : sharers) layers_written(*static_cast<Image*>(sharer), 0, VK_REMAINING_ARRAY_LAYERS, true);
  }

  Setup& setup_;
  const Placement& placement_;
  Execution execution_;
  BindFilter binds_;
  Survey survey_;
  Arena arena_;

  Position now_ = 0;
  std::optional<int64_t> batch_;
  bool in_pass_ = false;
  bool runs_shaders_ = false;
  std::unordered_map<ObjectId, RangeSet> bound_for_writing_;  // in this batch, by buffer
  std::optional<std::vector<Buffer*>> addressed_;

  std::map<std::pair<const void*, uint64_t>, size_t> indices_;
  std::vector<RangeSet> writers_;  // by part
  Lasting until_pass_ends_;
  Lasting until_batch_ends_;
  Lasting* until_ = nullptr;  // null while a write takes one event

  RangeSet no_pause_;
  Position feedback_begun_ = 0;
  std::map<std::pair<ObjectId, uint32_t>, Position> query_begun_;
  std::map<ObjectId, std::vector<ByteRange>> open_queries_;
  std::unordered_set<ObjectId> updated_sets_;
};

}  // namespace

bool Part::may_differ(Position a, Position b) const {
  const auto next = std::ranges::upper_bound(writers, std::min(a, b) + 1, {}, &ByteRange::end);
  return a != b && next != writers.end() && next->begin <= std::max(a, b);
}

Result<Survey> Survey::take(const capture::Capture& capture, Setup& setup, const Placement& placement,
                            const std::unordered_map<ObjectId, Bytes>& initial_updates,
                            const std::function<void(std::string_view)>& progress) {
  Surveyor surveyor(setup, placement);
  for (const auto& [set, call] : initial_updates) TRY(surveyor.initial(call));
  TRY(capture.each_step(capture::EventId{1}, capture::EventId{INT64_MAX - 1}, [&](const capture::Step& step) {
    if (std::to_underlying(step.id) % 1024 == 0) progress("");
    return surveyor.step(step);
  }));
  return surveyor.finish(initial_updates);
}

const SurveyedPass* Survey::pass_cut_at(Position position) const {
  const auto pass = std::ranges::upper_bound(passes, position, {}, &SurveyedPass::last);
  return pass != passes.end() && pass->first <= position ? &*pass : nullptr;
}

Position Survey::next_pause(Position position) const {
  const auto barred = std::ranges::upper_bound(no_pause, position, {}, &ByteRange::end);
  return barred != no_pause.end() && barred->begin <= position ? barred->end : position;
}

}  // namespace gpuwhy::replay
