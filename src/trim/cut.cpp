#include "trim/cut.h"

#include "image/format.h"
#include "replay/bound_state.h"
#include "trim/command_needs.h"
#include "vulkan/state/aliases.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;

constexpr int64_t events_between_signs = 4096;

// Settings are slow to follow, and none but the vertex input says what is read.
bool tells_what_is_read(CallRef call) {
  return call.call() == Call::vkCmdSetVertexInputEXT ||
         (!call.name().starts_with("vkCmdSet") && !call.name().starts_with("vkCmdPushConstants"));
}

class Cutter : private WriteListener {
 public:
  Cutter(const Source& source, const Selection& selection, std::vector<capture::StateMark> edges)
      : source_(source),
        selection_(selection),
        catalog_(source.capture),
        edges_(std::move(edges)),
        cut_{Needs(source), std::vector<bool>(std::to_underlying(selection.last) + 1)} {}

  Result<Cut> run(const std::function<void()>& moved_on) {
    const capture::Capture& capture = source_.capture;
    for (const capture::Pass& pass : TRY(capture.passes({})).items) pass_ends_[pass.first_event] = pass.last_event;
    first_batch_ = TRY(capture.event(selection_.first)).batch;
    TRY(capture.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
      arena_.reset();
      if (record::type_of(payload) == record::Type::call) catalog_.update_sets(TRY(analysis::call_in(payload, arena_)));
      return {};
    }));
    auto frame = std::ranges::lower_bound(source_.frames, selection_.first, {}, &capture::Frame::last_event);
    TRY(capture.each_step(EventId{1}, selection_.last, [&](const capture::Step& step) -> Result<void> {
      if (std::to_underlying(step.id) % events_between_signs == 0) moved_on();
      TRY(take(step));
      for (; frame != source_.frames.end() && frame->last_event == step.id && step.id < selection_.last; ++frame) {
        if (!selection_.chosen) end_frame(&*frame);
      }
      return {};
    }));
    end_last_frame(frame != source_.frames.end() ? &*frame : nullptr);
    TRY(name_shared_memory());
    if (selection_.whole_contents) cut_.needs.want_everything();
    TRY(catalog_.objects.check());
    return std::move(cut_);
  }

 private:
  // A command that is kept only if a later one turns out to need it.
  struct Held {
    EventId event{};
    Bytes bytes;
  };
  struct Picture {
    ObjectId image{};
    uint32_t mip = 0;
    uint32_t layer = 0;
  };

  Result<void> take(const capture::Step& step) {
    event_ = step.id;
    edges_.move_to(step.id, [&](capture::StateMark::Reason reason) {
      state_.enter(reason);
      setters_ = {};
      has_unkept_setters_ = false;
    });
    if (step.id < selection_.first && step.batch && step.batch != first_batch_) return {};
    const ByteView bytes = TRY(call_bytes(step.payload));
    if (bytes.empty()) return {};
    arena_.reset();
    const CallRef call = TRY(decode(bytes, arena_));
    if (!step.batch) return host_call(call);
    batch_ = *step.batch;
    return command(call, bytes);
  }

  Result<void> host_call(CallRef call) {
    if (const auto* update = call.as<args::vkUpdateDescriptorSets>()) {
      catalog_.update_sets(call);
      commands_.updated(*update);
    }
    if (!selection_.spans(event_)) return {};
    if (const auto* buffer = call.as<args::vkBindBufferMemory>()) cut_.bound_in_range.insert(id_in(buffer->buffer));
    if (const auto* image = call.as<args::vkBindImageMemory>()) cut_.bound_in_range.insert(id_in(image->image));
    if (selection_.chosen || !call.name().starts_with("vkQueue")) return {};
    keep_queue_call(event_, call);
    if (call.call() != Call::vkQueuePresentKHR) return {};
    presented_ = true;
    // A present names its image by its place among the swapchain's.
    for (const Image* image : source_.graph().all<Image>()) {
      if (cut_.needs.has(image->swapchain) && source_.created(image->id) < event_) cut_.needs.name(image->id);
    }
    return {};
  }

  void keep_queue_call(EventId event, CallRef call) {
    cut_.kept[std::to_underlying(event)] = true;
    analysis::each_handle(call, [&](std::string_view, VkObjectType type, ObjectId id) {
      if (type != VK_OBJECT_TYPE_COMMAND_BUFFER) cut_.needs.name(id);
    });
  }

  // Of the batch under way.
  Result<void> keep(EventId event) {
    cut_.kept[std::to_underlying(event)] = true;
    if (!cut_.recordings.emplace(batch_, edges_.primary()).second) return {};
    cut_.needs.name(edges_.primary());
    const std::optional<EventId> submit = TRY(source_.capture.event(event)).submit;
    if (!submit || *submit > event || *submit < EventId{1}) return record::damaged(record::Type::execute);
    if (cut_.keeps(*submit)) return {};
    Arena arena;
    keep_queue_call(*submit, TRY(analysis::call_in(TRY(source_.capture.payload(*submit)), arena)));
    return {};
  }

  Result<void> keep(const std::optional<Held>& held) {
    if (!held || cut_.keeps(held->event)) return {};
    Arena arena;
    commands_.add(TRY(decode(held->bytes, arena)), event_);
    return keep(held->event);
  }

  Result<void> keep(CallRef call) {
    commands_.add(call, event_);
    return keep(event_);
  }

  Result<void> keep_state_for(Call work) {
    if (!std::exchange(has_unkept_setters_, false)) return {};
    for (const ByteView entry : setters_.commands()) {
      const auto event = load<EventId>(entry.data());
      if (cut_.keeps(event)) continue;
      setter_arena_.reset();
      const CallRef setter = TRY(decode(entry.subspan(sizeof event), setter_arena_));
      const bool needed = commands_.relies_on(work, setter, event);
      has_unkept_setters_ |= !needed;
      if (!needed) continue;
      cut_.needs.name_all(setter);
      TRY(keep(event));
    }
    return {};
  }

  Result<void> set_state(CallRef call, ByteView bytes) {
    const bool kept = selection_.keeps(event_);
    has_unkept_setters_ |= !kept;
    if (has_unkept_setters_) {
      entry_.clear();
      entry_.raw(bytes_of(event_));
      entry_.raw(bytes);
      setters_.note(call, entry_.bytes());
    }
    if (!kept) return {};
    cut_.needs.name_all(call);
    return keep(event_);
  }

  Result<void> begin_pass(CallRef call) {
    const auto known = pass_ends_.find(event_);
    const EventId end = known != pass_ends_.end() ? known->second : event_;
    pass_ = event_;
    is_pass_kept_ = selection_.meets(event_, end) && state_.execution().pass() != nullptr;
    if (!is_pass_kept_) return {};
    const bool resumed = event_ < selection_.first;
    if (resumed || end > selection_.last) cut_.pieces[event_] = resumed ? std::optional(0U) : std::nullopt;
    cut_.needs.name_all(call);
    commands_.add_attachments(resumed);
    note_target(written_);
    pass_end_ = end;
    return keep(event_);
  }

  Result<void> follow_pass(CallRef call) {
    if (begins_pass(call.call())) {
      if (!pass_) return begin_pass(call);
      // The pieces of a suspended rendering are joined.
      return {};
    }
    if (begins_subpass(call.call())) {
      if (is_pass_kept_ && event_ < selection_.first) cut_.pieces[*pass_] = state_.execution().pass()->subpass;
      return is_pass_kept_ ? keep(event_) : Result<void>{};
    }
    if (state_.execution().pass() != nullptr) return {};
    pass_.reset();
    setters_.end_pass();
    return std::exchange(is_pass_kept_, false) ? keep(event_) : Result<void>{};
  }

  // The end of a condition, a query or transform feedback is kept with its beginning.
  Result<void> end_scope(std::optional<Held>& begun, CallRef end) {
    const std::optional<Held> held = std::exchange(begun, std::nullopt);
    return held && cut_.keeps(held->event) ? keep(end) : Result<void>{};
  }

  // A wait stands on the command that set its event.
  Result<void> keep_signals(const auto& wait) {
    for (VkEvent event : items(wait.pEvents, wait.eventCount)) TRY(keep(signals_[id_in(event)]));
    return {};
  }

  Result<void> command(CallRef call, ByteView bytes) {
    using namespace args;
    const Call kind = call.call();
    const bool selected = selection_.keeps(event_);
    const auto held = [&] { return Held{event_, {bytes.begin(), bytes.end()}}; };
    const auto query = [&](const auto& one) -> auto& { return queries_[{id_in(one.queryPool), one.query}]; };
    if (selected && kind == Call::vkCmdEndTransformFeedbackEXT) TRY(keep_feedback());
    if (tells_what_is_read(call)) state_.apply(call, event_);
    if (replay::sets_state(kind)) return set_state(call, bytes);
    if (begins_pass(kind) || begins_subpass(kind) || ends_pass(kind)) return follow_pass(call);
    switch (kind) {
      case Call::vkCmdExecuteCommands: return {};
      case Call::vkCmdBeginConditionalRenderingEXT: condition_ = held(); break;
      case Call::vkCmdEndConditionalRenderingEXT: return end_scope(condition_, call);
      case Call::vkCmdBeginTransformFeedbackEXT: feedback_ = held(); return selected ? keep_feedback() : Result<void>{};
      case Call::vkCmdEndTransformFeedbackEXT: return end_scope(feedback_, call);
      case Call::vkCmdBeginQuery: query(call.get<vkCmdBeginQuery>()) = held(); break;
      case Call::vkCmdBeginQueryIndexedEXT: query(call.get<vkCmdBeginQueryIndexedEXT>()) = held(); break;
      case Call::vkCmdEndQuery: return end_scope(query(call.get<vkCmdEndQuery>()), call);
      case Call::vkCmdEndQueryIndexedEXT: return end_scope(query(call.get<vkCmdEndQueryIndexedEXT>()), call);
      case Call::vkCmdSetEvent: signals_[id_in(call.get<vkCmdSetEvent>().event)] = held(); break;
      case Call::vkCmdSetEvent2: signals_[id_in(call.get<vkCmdSetEvent2>().event)] = held(); break;
      case Call::vkCmdWaitEvents:
        if (selected) TRY(keep_signals(call.get<vkCmdWaitEvents>()));
        break;
      case Call::vkCmdWaitEvents2:
        if (selected) TRY(keep_signals(call.get<vkCmdWaitEvents2>()));
        break;
      case Call::vkCmdPipelineBarrier:
      case Call::vkCmdPipelineBarrier2:
        // Ours cannot stand inside a pass.
        if (selection_.chosen && is_pass_kept_ && selection_.meets(*pass_, event_) &&
            selection_.meets(event_, pass_end_)) {
          return keep(call);
        }
        break;
      default: break;
    }
    return selected ? keep_selected(call) : Result<void>{};
  }

  Result<void> keep_feedback() {
    if (!feedback_) return {};
    TRY(keep_state_for(Call::vkCmdDraw));
    return keep(feedback_);
  }

  Result<void> keep_selected(CallRef call) {
    const Call kind = call.call();
    const bool runs_shaders = is_draw(kind) || is_dispatch(kind);
    if (runs_shaders || kind == Call::vkCmdClearAttachments) TRY(keep(condition_));
    if (runs_shaders) TRY(keep_state_for(kind));
    if (is_draw(kind)) {
      TRY(keep(feedback_));
      note_target(drawn_);
    }
    if (surely_writes(kind)) report_writes(call, source_.graph(), state_.execution(), *this);
    has_worked_ |= runs_shaders || surely_writes(kind);
    return keep(call);
  }

  void note_picture(const Image& image, const VkImageSubresourceRange& range, Picture& picture) {
    const bool is_plain = image.aspects == VK_IMAGE_ASPECT_COLOR_BIT && image.info.imageType != VK_IMAGE_TYPE_3D;
    if (is_plain) picture = {image.id, range.baseMipLevel, range.baseArrayLayer};
    has_worked_ = true;
  }

  void note_target(Picture& picture) {
    const AttachedImage target = state_.execution().first_color();
    if (target.image != nullptr) note_picture(*target.image, target.range, picture);
  }

  void buffer_written(Buffer& /*buffer*/, ByteRange /*range*/) override {}
  void image_written(Image& image, const VkImageSubresourceRange& range) override {
    note_picture(image, range, written_);
  }

  void end_frame(const capture::Frame* frame) {
    Picture picture = drawn_.image != ObjectId::none ? drawn_ : written_;
    if (frame != nullptr && frame->image && frame->last_event == event_) {
      const ObjectId own = replay::vulkan_id(*frame->image);
      if (presented_ || cut_.needs.images.contains(own)) picture = {own, frame->mip, frame->layer};
    }
    if (const auto& spot = selection_.spot; spot && event_ == selection_.last) {
      if (const auto* image = source_.graph().find<Image>(spot->image))
        note_picture(*image, range_of(spot->subresource), picture);
    }
    if (!source_.exists_at(picture.image, event_)) picture = {};
    cut_.needs.read(picture.image, range_of(Subresource{VK_IMAGE_ASPECT_COLOR_BIT, picture.mip, picture.layer}));
    const std::optional<uint64_t> number = frame != nullptr ? frame->number : std::nullopt;
    cut_.frame_ends[event_] = {number, picture.image, picture.mip, picture.layer};
    drawn_ = written_ = {};
    presented_ = has_worked_ = false;
  }

  void end_last_frame(const capture::Frame* frame) {
    if (selection_.spot) cut_.needs.read(selection_.spot->image, range_of(selection_.spot->subresource));
    if (has_worked_ || presented_ || selection_.spot || cut_.frame_ends.empty()) return end_frame(frame);
    // What follows the last whole frame makes no picture, so it joins that.
    const record::FrameEnd end = cut_.frame_ends.extract(std::prev(cut_.frame_ends.end())).mapped();
    cut_.frame_ends[event_] = end;
  }

  // A resource may be bound to an allocation that imports the one that stands for it.
  Result<void> name_shared_memory() {
    return source_.capture.each_record(capture::Role::setup, [&](ByteView payload) -> Result<void> {
      if (record::type_of(payload) != record::Type::call) return {};
      arena_.reset();
      const CallRef call = TRY(analysis::call_in(payload, arena_));
      const auto* buffer = call.as<args::vkBindBufferMemory>();
      const auto* image = call.as<args::vkBindImageMemory>();
      if ((buffer != nullptr && cut_.needs.has(id_in(buffer->buffer))) ||
          (image != nullptr && cut_.needs.has(id_in(image->image)))) {
        cut_.needs.name_all(call);
      }
      return {};
    });
  }

  const Source& source_;
  const Selection& selection_;
  analysis::Catalog catalog_;
  analysis::BoundState state_{catalog_};
  Edges edges_;
  Cut cut_;
  CommandNeeds commands_{source_, catalog_, state_, cut_.needs};
  Arena arena_;
  Arena setter_arena_;
  std::unordered_map<EventId, EventId> pass_ends_;
  std::optional<int64_t> first_batch_;

  EventId event_{};
  int64_t batch_ = 0;
  replay::BoundState setters_;  // each after its event's id
  WireWriter entry_;
  bool has_unkept_setters_ = false;
  std::optional<EventId> pass_;
  EventId pass_end_{};
  bool is_pass_kept_ = false;
  std::optional<Held> condition_;
  std::optional<Held> feedback_;
  std::map<std::pair<ObjectId, uint32_t>, std::optional<Held>> queries_;
  std::map<ObjectId, std::optional<Held>> signals_;

  // Since the last end of a frame.
  Picture drawn_;
  Picture written_;
  bool presented_ = false;
  bool has_worked_ = false;
};

}  // namespace

Result<Cut> Cut::of(const Source& source, const Selection& selection, const std::function<void()>& moved_on) {
  return Cutter(source, selection, TRY(source.capture.command_buffer_edges())).run(moved_on);
}

}  // namespace gpuwhy::trim
