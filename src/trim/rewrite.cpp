#include "trim/rewrite.h"

#include "analysis/objects.h"
#include "probe/contents.h"
#include "replay/pass_pieces.h"
#include "replay/survey.h"
#include "trim/bridges.h"
#include "trim/host_calls.h"
#include "trim/results.h"
#include "trim/snapshot.h"
#include "vulkan/codec/chain.h"
#include "vulkan/state/check_records.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;

constexpr int64_t events_between_reports = 4096;

const VkRenderPassBeginInfo* render_pass_begun_by(CallRef call) {
  if (const auto* first = call.as<args::vkCmdBeginRenderPass>()) return first->pRenderPassBegin;
  const auto* second = call.as<args::vkCmdBeginRenderPass2>();
  return second != nullptr ? second->pRenderPassBegin : nullptr;
}

void make_inline(CallRef call) {
  using namespace args;
  if (auto* one = call.as<vkCmdBeginRenderPass>()) one->contents = VK_SUBPASS_CONTENTS_INLINE;
  if (auto* one = call.as<vkCmdNextSubpass>()) one->contents = VK_SUBPASS_CONTENTS_INLINE;
  if (auto* one = call.as<vkCmdBeginRenderPass2>())
    writable(one->pSubpassBeginInfo)->contents = VK_SUBPASS_CONTENTS_INLINE;
  if (auto* one = call.as<vkCmdNextSubpass2>()) writable(one->pSubpassBeginInfo)->contents = VK_SUBPASS_CONTENTS_INLINE;
  if (auto* one = call.as<vkCmdBeginRendering>()) {
    writable(one->pRenderingInfo)->flags &=
        ~(VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT | VK_RENDERING_CONTENTS_INLINE_BIT_KHR |
          VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT);
  }
}

// The encoded command that ends the condition, query or transform feedback that this begins. Empty for any other.
Bytes end_of_scope(CallRef call) {
  using namespace args;
  const auto encoded = [](auto end) { return edit::encoded(end); };
  if (const auto* one = call.as<vkCmdBeginQuery>()) return encoded(vkCmdEndQuery{{}, one->queryPool, one->query});
  if (const auto* one = call.as<vkCmdBeginQueryIndexedEXT>())
    return encoded(vkCmdEndQueryIndexedEXT{{}, one->queryPool, one->query, one->index});
  if (call.call() == Call::vkCmdBeginConditionalRenderingEXT) return encoded(vkCmdEndConditionalRenderingEXT{});
  return call.call() == Call::vkCmdBeginTransformFeedbackEXT ? encoded(vkCmdEndTransformFeedbackEXT{}) : Bytes{};
}

// Which scope a command begins or ends.
std::optional<std::tuple<Call, ObjectId, uint32_t>> scope_of(CallRef call) {
  using namespace args;
  const auto query = [](const auto& one) { return std::tuple(Call::vkCmdBeginQuery, id_in(one.queryPool), one.query); };
  switch (call.call()) {
    case Call::vkCmdBeginQuery: return query(call.get<vkCmdBeginQuery>());
    case Call::vkCmdBeginQueryIndexedEXT: return query(call.get<vkCmdBeginQueryIndexedEXT>());
    case Call::vkCmdEndQuery: return query(call.get<vkCmdEndQuery>());
    case Call::vkCmdEndQueryIndexedEXT: return query(call.get<vkCmdEndQueryIndexedEXT>());
    case Call::vkCmdBeginConditionalRenderingEXT:
    case Call::vkCmdEndConditionalRenderingEXT: return {{Call::vkCmdBeginConditionalRenderingEXT, {}, 0}};
    case Call::vkCmdBeginTransformFeedbackEXT:
    case Call::vkCmdEndTransformFeedbackEXT: return {{Call::vkCmdBeginTransformFeedbackEXT, {}, 0}};
    default: return std::nullopt;
  }
}

class Rewriter {
 public:
  Rewriter(replay::Replayer& replayer, Source& source, const Selection& selection, const Cut& cut, Draft& draft,
           std::vector<capture::StateMark> edges)
      : replayer_(replayer),
        source_(source),
        capture_(source.capture),
        selection_(selection),
        cut_(cut),
        draft_(draft),
        timeline_(draft),
        edges_(std::move(edges)) {}

  Result<Rewritten> run() {
    TRY(capture_.each_step(EventId{1}, probe::before(selection_.first), [&](const capture::Step& step) {
      report(step.id);
      return source_.follow(step);
    }));
    Snapshot snapshot(source_, selection_, cut_, replayer_, draft_);
    TRY(snapshot.write());
    TRY(write_pieces());
    if (selection_.chosen) bridges_.emplace(source_, snapshot.layouts);
    TRY(read_lists());

    TRY(draft_.write(record::Begin{}));
    // A frame's end needs a seek, which reads steps too, and so cannot be inside a reading of them.
    EventId next{1};
    for (const auto& [last, end] : cut_.frame_ends) {
      TRY(capture_.each_step(next, last, [&](const capture::Step& step) { return take(step); }));
      if (last != selection_.last) TRY(end_frame(last, end));
      next = EventId{std::to_underlying(last) + 1};
    }
    TRY(close_everything());
    const record::FrameEnd& end = cut_.frame_ends.at(selection_.last);
    const bool pictured = TRY(end_frame(selection_.last, end));
    if (has_results_) TRY(write_hashes(replayer_, source_, cut_.needs, pictured ? end : record::FrameEnd{}, draft_));
    TRY(snapshot.write_facts());
    TRY(draft_.write(record::End{}));
    TRY(draft_.flush());
    return Rewritten{timeline_.runs(), has_results_};
  }

 private:
  struct OpenMarker {
    capture::ObjectId queue;
    Call ended_by;
  };
  struct OpenScope {
    std::tuple<Call, ObjectId, uint32_t> key;
    EventId begun;
    Bytes end;
  };
  struct KeptPass {
    EventId begun;
    Call begun_by;
    size_t subpasses_left = 0;
    std::vector<std::pair<ObjectId, VkImageSubresourceRange>> targets;
  };

  void report(EventId event) {
    if (std::to_underlying(event) % events_between_reports == 0) replayer_.report_progress("");
  }

  Result<void> read_lists() {
    for (capture::Event& marker :
         TRY(capture_.events({.kind = capture::Kind::marker, .last = selection_.last}, {})).items) {
      const EventId id = marker.id;
      if (marker.queue && selection_.meets(id, marker.last.value_or(id))) markers_.emplace(id, std::move(marker));
    }
    for (const Json& wait : TRY(capture_.meta("host_waits"))) {
      const auto is_whole = [](const Json& number) { return number.is_number_unsigned(); };
      if (!wait.is_array() || wait.size() != 3 || !std::ranges::all_of(wait, is_whole))
        return record::damaged(record::Type::host_wait);
      waits_.emplace(wait[0].get<EventId>(), record::HostWait{wait[1].get<ObjectId>(), wait[2].get<uint64_t>()});
    }
    const Json summary = TRY(capture_.meta("summary"));
    const Json::json_pointer suspect("/crash/events/0");
    has_results_ = !summary.contains(suspect) || summary[suspect] > std::to_underlying(selection_.last);
    return {};
  }

  // A render pass of its own for each pass that is cut.
  Result<void> write_pieces() {
    auto next = std::to_underlying(source_.rows.rbegin()->first);
    for (const auto& [event, subpass] : cut_.pieces) {
      Arena arena;
      const VkRenderPassBeginInfo* begin =
          render_pass_begun_by(TRY(analysis::call_in(TRY(capture_.payload(event)), arena)));
      const auto* whole = begin != nullptr ? source_.graph().find<RenderPass>(begin->renderPass) : nullptr;
      if (whole == nullptr) continue;
      const CallRef creation = TRY(decode(whole->creation, arena));
      replay::make_piece(creation, whole->layout, subpass);
      const ObjectId id = piece_ids_[event] = ObjectId{++next};
      if (auto* first = creation.as<args::vkCreateRenderPass>()) *first->pRenderPass = id_as<VkRenderPass>(id);
      if (auto* second = creation.as<args::vkCreateRenderPass2>()) *second->pRenderPass = id_as<VkRenderPass>(id);
      TRY(draft_.write_call(creation));
      if (!whole->name.empty()) TRY(draft_.write(record::Name{id, whole->name + " (cut)"}));
    }
    return {};
  }

  Result<void> take(const capture::Step& step) {
    report(step.id);
    edges_.move_to(step.id, [](capture::StateMark::Reason) {});
    const bool in_range = step.id >= selection_.first;
    // A barrier of ours needs the layouts from before a command, and an update of descriptors what it has done.
    if (in_range && !step.batch) TRY(source_.follow(step));
    if (const auto marker = markers_.find(step.id); marker != markers_.end()) {
      TRY(begin_marker(marker->second, step));
    } else if (step.batch) {
      if (cut_.keeps(step.id)) TRY(command(step));
    } else if (in_range || cut_.keeps(step.id)) {
      TRY(host_event(step));
    }
    if (in_range && step.batch) TRY(source_.follow(step));
    if (ended_pass_) adopt_targets(*std::exchange(ended_pass_, std::nullopt));

    for (auto [ending, end] = marker_ends_.equal_range(step.id); ending != end;) TRY(end_marker((--end)->second));
    if (!in_range || step.id == selection_.last) return {};
    for (auto [wait, end] = waits_.equal_range(step.id); wait != end; ++wait) {
      TRY(timeline_.end_batch());
      TRY(draft_.write(wait->second));
    }
    return {};
  }

  Result<void> host_event(const capture::Step& step) {
    if (step.payload.empty()) return {};
    const std::optional<Call> call = peek_call(TRY(call_bytes(step.payload)));
    const std::string_view name = call ? schema::info(*call).arguments.name : "";
    if (name.starts_with("vkQueue") && !cut_.keeps(step.id)) return {};
    const Bytes left = TRY(what_is_left(source_, cut_.needs, step.payload));
    if (left.empty()) return {};
    if (bridges_ && call == Call::vkTransitionImageLayout) {
      Arena arena;
      const auto& moves = TRY(analysis::call_in(left, arena)).get<args::vkTransitionImageLayout>();
      for (const auto& one : items(moves.pTransitions, moves.transitionCount))
        bridges_->adopt(id_in(one.image), one.subresourceRange);
    }
    return name.starts_with("vkQueueSubmit") ? timeline_.submit(left, step.id) : timeline_.host_event(left, step.id);
  }

  // Opens the step's command buffer, if anything of that is kept. A pass or a scope is never split between two.
  Result<void> enter(const capture::Step& step) {
    const bool in_batch = timeline_.batch() == step.batch;
    if (in_batch && (timeline_.command_buffer() == edges_.primary() || entered_ == edges_.primary() || pass_))
      return {};
    if (!cut_.recordings.contains({*step.batch, edges_.primary()}))
      return in_batch ? Result<void>{} : timeline_.end_batch();
    entered_ = edges_.primary();
    return timeline_.enter(TRY(capture_.event(step.id)), entered_);
  }

  Result<void> begin_marker(const capture::Event& marker, const capture::Step& step) {
    const ByteView bytes = TRY(call_bytes(step.payload));
    // Of a marker from before the capture, only its end tells whose it is.
    const bool of_queue =
        !step.batch && (!bytes.empty() || !TRY(capture_.event(marker.last.value_or(marker.id))).batch);
    if (of_queue && !cut_.needs.has(replay::vulkan_id(*marker.queue))) return {};
    if (bytes.empty()) {
      WireWriter open;
      record::write(open, record::OpenLabel{replay::vulkan_id(*marker.queue), of_queue, marker.name});
      TRY(timeline_.host_event(open.bytes(), step.id));
    } else if (of_queue) {
      TRY(timeline_.host_event(step.payload, step.id));
    } else {
      TRY(enter(step));
      timeline_.begin_marker(*marker.queue, bytes, step.id);
    }
    Arena arena;
    const std::optional<CallRef> call = bytes.empty() ? std::nullopt : std::optional(TRY(decode(bytes, arena)));
    if (const auto label = call ? label_in(*call) : std::nullopt; label && label->action == Label::Action::insert)
      return {};
    const bool is_old = call && call->call() == Call::vkCmdDebugMarkerBeginEXT;
    open_markers_[step.id] = {*marker.queue, of_queue ? Call::vkQueueEndDebugUtilsLabelEXT
                                             : is_old ? Call::vkCmdDebugMarkerEndEXT
                                                      : Call::vkCmdEndDebugUtilsLabelEXT};
    marker_ends_.emplace(marker.last.value_or(marker.id), step.id);
    return {};
  }

  Result<void> end_marker(EventId begun) {
    const OpenMarker marker = open_markers_.extract(begun).mapped();
    args::vkQueueEndDebugUtilsLabelEXT of_queue{id_as<VkQueue>(replay::vulkan_id(marker.queue))};
    args::vkCmdEndDebugUtilsLabelEXT of_commands{};
    if (marker.ended_by == Call::vkQueueEndDebugUtilsLabelEXT) {
      TRY(timeline_.end_batch());
      return draft_.write_call(of_queue);
    }
    // Both extensions' ends have arguments of this shape.
    timeline_.end_marker(marker.queue, CallRef(marker.ended_by, &of_commands));
    return {};
  }

  Result<void> command(const capture::Step& step) {
    const ByteView bytes = TRY(call_bytes(step.payload));
    const Call kind = *peek_call(bytes);
    TRY(enter(step));
    const bool is_work =
        begins_pass(kind) || selection_.keeps(step.id) || kind == Call::vkCmdBeginConditionalRenderingEXT;
    if (bridges_ && !pass_ && is_work && step.id >= selection_.first)
      timeline_.command(bridges_->barrier(step.id), EventId{0});
    if (is_draw(kind) || replay::sets_state(kind)) {
      timeline_.command(bytes, step.id);
      return {};
    }
    arena_.reset();
    const CallRef call = TRY(decode(bytes, arena_));
    follow_scope(call, step.id);
    if (ends_pass(kind)) ended_pass_ = std::exchange(pass_, std::nullopt);
    if (begins_subpass(kind) && pass_ && pass_->subpasses_left > 0) --pass_->subpasses_left;
    if (begins_pass(kind)) begin_pass(call, step.id);
    if (!begins_pass(kind) && !begins_subpass(kind)) {
      timeline_.command(bytes, step.id);
      return {};
    }
    make_inline(call);
    timeline_.command(edit::encoded(call), step.id);
    return {};
  }

  void follow_scope(CallRef call, EventId event) {
    const auto key = scope_of(call);
    if (!key) return;
    std::erase_if(scopes_, [&](const OpenScope& open) { return open.key == *key; });
    if (Bytes end = end_of_scope(call); !end.empty()) scopes_.push_back({*key, event, std::move(end)});
  }

  void begin_pass(CallRef call, EventId event) {
    pass_ = {event, call.call()};
    const auto piece = cut_.pieces.find(event);
    if (auto* begin = writable(render_pass_begun_by(call))) {
      pass_->subpasses_left = source_.graph().find<RenderPass>(begin->renderPass)->layout.subpasses.size() - 1;
      const auto* framebuffer = source_.graph().find<Framebuffer>(begin->framebuffer);
      for (const ObjectId view : framebuffer->views) add_target(view);
      if (const auto* imageless = find_in_chain<VkRenderPassAttachmentBeginInfo>(
              begin->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO)) {
        for (VkImageView view : items(imageless->pAttachments, imageless->attachmentCount)) add_target(id_in(view));
      }
      if (piece != cut_.pieces.end()) begin->renderPass = id_as<VkRenderPass>(piece_ids_.at(event));
    } else if (piece != cut_.pieces.end()) {
      replay::make_piece(*writable(call.get<args::vkCmdBeginRendering>().pRenderingInfo), piece->second.has_value());
    }
  }

  // As an attachment, a view of depth or stencil stands for both.
  void add_target(ObjectId id) {
    const auto* view = source_.graph().find<ImageView>(id);
    if (view == nullptr) return;
    VkImageSubresourceRange range = view->range;
    range.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT | VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    pass_->targets.emplace_back(view->image, range);
  }

  void adopt_targets(const KeptPass& pass) {
    if (!bridges_) return;
    for (const auto& [image, range] : pass.targets) bridges_->adopt(image, range);
  }

  // From the innermost, of those begun after an event.
  Result<void> close_since(EventId event) {
    for (;;) {
      const EventId scope = scopes_.empty() ? EventId{0} : scopes_.back().begun;
      const EventId marker = open_markers_.empty() ? EventId{0} : open_markers_.rbegin()->first;
      if (std::max(scope, marker) <= event) return {};
      if (marker > scope) {
        TRY(end_marker(marker));
        continue;
      }
      timeline_.command(scopes_.back().end, EventId{0});
      scopes_.pop_back();
    }
  }

  Result<void> close_everything() {
    if (pass_) {
      TRY(close_since(pass_->begun));
      args::vkCmdNextSubpass next{.contents = VK_SUBPASS_CONTENTS_INLINE};
      for (; pass_->subpasses_left > 0; --pass_->subpasses_left) timeline_.command(next);
      // Both ends have arguments of this shape.
      args::vkCmdEndRenderPass end{};
      timeline_.command(CallRef(
          pass_->begun_by == Call::vkCmdBeginRendering ? Call::vkCmdEndRendering : Call::vkCmdEndRenderPass, &end));
    }
    return close_since(EventId{0});
  }

  // Gives whether it has a picture.
  Result<bool> end_frame(EventId event, const record::FrameEnd& end) {
    TRY(timeline_.end_batch());
    if (has_results_) TRY(replayer_.seek(event));
    const bool pictured = has_results_ && TRY(write_picture(replayer_, end, draft_));
    TRY(draft_.write(end));
    return pictured;
  }

  replay::Replayer& replayer_;
  Source& source_;
  const capture::Capture& capture_;
  const Selection& selection_;
  const Cut& cut_;
  Draft& draft_;
  Timeline timeline_;
  Edges edges_;
  std::optional<Bridges> bridges_;
  Arena arena_;
  std::unordered_map<EventId, capture::Event> markers_;  // that are kept
  std::multimap<EventId, record::HostWait> waits_;
  std::map<EventId, ObjectId> piece_ids_;
  bool has_results_ = true;

  ObjectId entered_{};
  std::map<EventId, OpenMarker> open_markers_;
  std::multimap<EventId, EventId> marker_ends_;  // their beginnings, by their last events
  std::vector<OpenScope> scopes_;
  std::optional<KeptPass> pass_;
  std::optional<KeptPass> ended_pass_;  // by the step under way
};

}  // namespace

Result<EventId> possible_start(replay::Replayer& replayer, EventId first) {
  const std::vector<ByteRange>& barred = TRY(replayer.survey())->no_pause;
  const auto position = static_cast<replay::Position>(probe::before(first));
  const auto around = std::ranges::upper_bound(barred, position, {}, &ByteRange::end);
  const bool is_barred = around != barred.end() && around->begin <= position;
  return is_barred ? std::max(static_cast<EventId>(around->begin), EventId{1}) : first;
}

Result<Rewritten> write_journal(replay::Replayer& replayer, const Selection& selection, const Path& journal) {
  Source source = TRY(Source::load(replayer.capture()));
  const Cut cut = TRY(Cut::of(source, selection, [&] { replayer.report_progress(""); }));
  Draft draft(TRY(journal::Writer::create(journal)));
  const Result<Rewritten> written =
      Rewriter(replayer, source, selection, cut, draft, TRY(source.capture.command_buffer_edges())).run();
  // Reads that a failure has left queued would go to a draft that is gone.
  if (!written) std::ignore = replayer.transfer().flush();
  return written;
}

}  // namespace gpuwhy::trim
