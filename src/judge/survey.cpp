#include "judge/survey.h"

#include "analysis/resources.h"
#include "analysis/settings.h"
#include "judge/bind_watcher.h"
#include "judge/pass_watcher.h"
#include "vulkan/state/labels.h"
#include "webgpu/forms.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;
using analysis::Program;

enum class Role : uint8_t {
  other,  // that no pass could hold
  harmless,
  constants,
  marker,
  binding,
  draw,
  dispatch,
  pass,
  transfer,
  barrier,
  structure,
};

Role role_of(Call call) {
  static const auto table = [] {
    constexpr auto by_prefix = std::to_array<std::pair<std::string_view, Role>>({
        {"vkCmdPushConstants", Role::constants},
        {"vkCmdPipelineBarrier", Role::barrier},
        {"vkCmdWaitEvents", Role::barrier},
        {"vkCmdSetEvent", Role::other},
        {"vkCmdBind", Role::binding},
        {"vkCmdSet", Role::binding},
        {"vkCmdPush", Role::binding},
        {"vkCmdWriteTimestamp", Role::harmless},
        {"vkCmdExecuteCommands", Role::harmless},
        {"vkCmdClearAttachments", Role::other},
        {"vkCmdClear", Role::transfer},
        {"vkCmdCopy", Role::transfer},
        {"vkCmdBlit", Role::transfer},
        {"vkCmdResolve", Role::transfer},
        {"vkCmdFill", Role::transfer},
        {"vkCmdUpdate", Role::transfer},
    });
    std::vector<Role> all(call_count);
    for (size_t index = 0; index < call_count; ++index) {
      const auto one = static_cast<Call>(index);
      const std::string_view name = schema::info(one).arguments.name;
      const auto* rule =
          std::ranges::find_if(by_prefix, [&](const auto& each) { return name.starts_with(each.first); });
      all[index] = is_draw(one)                                                          ? Role::draw
                   : is_dispatch(one)                                                    ? Role::dispatch
                   : begins_pass(one) || begins_subpass(one) || ends_pass(one)           ? Role::pass
                   : is_label(one)                                                       ? Role::marker
                   : name.starts_with("vkCmd") && name.contains("AccelerationStructure") ? Role::structure
                   : rule != by_prefix.end()                                             ? rule->second
                                                                                         : Role::other;
    }
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

class Surveyor {
 public:
  Surveyor(Survey& survey, analysis::Resources placed) : survey_(survey), placed_(std::move(placed)) {}

  Result<void> run() {
    const capture::Capture& capture = survey_.capture;
    TRY(capture.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
      arena_.reset();
      if (record::type_of(payload) == record::Type::call)
        survey_.catalog.update_sets(TRY(analysis::call_in(payload, arena_)));
      return {};
    }));
    const std::vector<capture::StateMark> edges = TRY(capture.command_buffer_edges());
    auto edge = edges.begin();
    TRY(capture.each_step(EventId{1}, analysis::never, [&](const capture::Step& step) -> Result<void> {
      for (; edge != edges.end() && edge->after < step.id; ++edge) enter(edge->reason, step.id);
      while (frame_ + 1 < survey_.frames.size() && survey_.frames[frame_].last_event < step.id) ++frame_;
      if (step.batch && std::exchange(batch_, *step.batch) != *step.batch) survey_.flow.let_host_look();
      return take(step);
    }));
    end_pass();
    accesses_.finish();
    return {};
  }

 private:
  void enter(capture::StateMark::Reason reason, EventId event) {
    state_.enter(reason);
    binds_.forget(event);
    bindings_changed_ = settings_changed_ = true;
    if (reason != capture::StateMark::Reason::primary) return;
    ++command_buffer_;
    joinable_ = false;
    queries_ = 0;
  }

  Result<void> take(const capture::Step& step) {
    switch (record::type_of(step.payload)) {
      case record::Type::call:
        arena_.reset();
        take(TRY(analysis::call_in(step.payload, arena_)), step);
        break;
      case record::Type::host_write: host_write(TRY(record::read<record::HostWrite>(step.payload)), step.id); break;
      case record::Type::host_texels: {
        const auto texels = TRY(record::read<record::HostTexels>(step.payload));
        const Part part = accesses_.image_part(texels.image, range_of(texels.box.subresource));
        if (in_pass_ || part.resource == none) break;
        add_work(Work::Type::upload, step.id).commands = 1;
        accesses_.write(part.resource, part.ranges, How::host_write, step.id, false, texels.bytes.size());
        survey_.uploads.push_back({step.id, frame_, texels.image, texels.bytes.size()});
        break;
      }
      default: break;
    }
    return {};
  }

  void host_write(const record::HostWrite& write, EventId event) {
    std::map<ObjectId, uint64_t> bytes;
    record::HostWrite one{write.memory, write.found, {{}}};
    for (const record::HostWrite::Run& run : write.runs) {
      one.runs[0] = run;
      const std::vector<ObjectId> ids = placed_.written_by(one, event);
      for (const ObjectId id : ids) bytes[id] += run.bytes.size() / ids.size();
    }
    for (const auto& [id, size] : bytes) {
      survey_.host_written.insert(id);
      if (!write.found) survey_.uploads.push_back({event, frame_, id, size, true});
    }
  }

  void take(CallRef call, const capture::Step& step) {
    const EventId event = step.id;
    switch (role_of(call.call())) {
      case Role::harmless:
      case Role::constants: return;
      case Role::marker: joinable_ = false; return;
      case Role::binding: return bind(call, step);
      case Role::draw: return draw(call, event);
      case Role::dispatch: return dispatch(call, event);
      case Role::pass: return follow_pass(call, event);
      case Role::transfer: return transfer(call, event);
      case Role::barrier: return barrier(call, event);
      case Role::structure: survey_.uses_addresses = true; [[fallthrough]];
      case Role::other: return other(call, event);
    }
  }

  Work& add_work(Work::Type type, EventId event) {
    joinable_ = false;
    bindings_changed_ = true;
    return survey_.works.emplace_back(Work{.type = type,
                                           .first = event,
                                           .last = event,
                                           .frame = frame_,
                                           .command_buffer = command_buffer_,
                                           .batch = batch_,
                                           .follows_other_commands = std::exchange(other_commands_, false)});
  }

  // The last piece of work goes on if it is of this type and for this object.
  Work& join_work(Work::Type type, ObjectId object, EventId event) {
    if (!joinable_ || survey_.works.back().type != type || joined_for_ != object) add_work(type, event);
    joinable_ = true;
    joined_for_ = object;
    Work& work = survey_.works.back();
    work.last = event;
    ++work.commands;
    return work;
  }

  void bind(CallRef call, const capture::Step& step) {
    if (binds_.repeats(call, step.payload, step.id)) return;
    const bool is_setting = !analysis::settings_set_by(call.call()).empty();
    // Settings are slow to follow, and most do not matter here.
    if (is_setting && !PassWatcher::heeds(call.call())) return;
    state_.apply(call, step.id);
    settings_changed_ |= is_setting;
    bindings_changed_ |= !is_setting;
  }

  // Gives the number that stands for the images.
  uint64_t run_program(CallRef call, const analysis::BindPoint& point, const Program& program, EventId event) {
    Work& work = survey_.works.back();
    work.uses_addresses |= program.through_addresses.any() || program.traces_rays;
    work.has_side_effects |= program.through_addresses.writes || queries_ > 0;
    survey_.uses_addresses |= work.uses_addresses || traces_rays(call.call());
    read_predicate(event);
    return accesses_.use_descriptors(state_, point, program, event);
  }

  void read_predicate(EventId event) {
    if (state_.condition()) accesses_.read_buffer(id_in(state_.condition()->buffer), How::predicate, event);
  }

  void write_counters(const args::vkCmdEndTransformFeedbackEXT& call, EventId event) {
    survey_.works.back().has_side_effects = true;
    for (uint32_t index = 0; call.pCounterBuffers != nullptr && index < call.counterBufferCount; ++index) {
      if (call.pCounterBuffers[index] == VK_NULL_HANDLE) continue;
      const uint64_t offset = call.pCounterBufferOffsets != nullptr ? call.pCounterBufferOffsets[index] : 0;
      const Part part = accesses_.buffer_part(vulkan::id_in(call.pCounterBuffers[index]), offset, sizeof(uint32_t));
      accesses_.write(part.resource, part.ranges, How::feedback, event);
    }
  }

  void read_arguments(CallRef call, EventId event) {
    if (call.call() == Call::vkCmdDraw || call.call() == Call::vkCmdDrawIndexed) return;
    analysis::each_handle(call, [&](std::string_view, VkObjectType type, ObjectId id) {
      if (type == VK_OBJECT_TYPE_BUFFER) accesses_.read_buffer(id, How::indirect, event);
    });
  }

  void read_geometry(CallRef call, const Program& program, EventId event) {
    const analysis::Bindings& bindings = state_.bindings();
    const auto read_from = [&](const analysis::BoundBuffer& bound, How how) {
      const ByteRange rest{bound.offset, UINT64_MAX};
      accesses_.read(accesses_.resource(bound.id), {&rest, 1}, how, event);
    };
    if (const analysis::VertexInput* input = state_.vertex_input(program)) {
      for (const auto& [number, bound] : bindings.vertex_buffers) {
        if (std::ranges::contains(input->attributes, number, &VkVertexInputAttributeDescription::binding))
          read_from(bound, How::vertex);
      }
    }
    if (bindings.index_buffer && call.name().contains("Indexed")) read_from(*bindings.index_buffer, How::index);
    if (!bindings.feeds_back) return;
    for (const auto& [number, bound] : bindings.feedback_buffers) {
      const Part part = accesses_.buffer_part(bound.id, bound.offset, bound.size);
      accesses_.write(part.resource, part.ranges, How::feedback, event);
    }
  }

  void note_fragment_shader(const Program& program, EventId event) {
    fragment_ = none;
    const auto stage = std::ranges::find(program.stages, VK_SHADER_STAGE_FRAGMENT_BIT, &analysis::Stage::bit);
    if (stage == program.stages.end()) return;
    const auto [entry, added] = fragments_.try_emplace(stage->interface, survey_.fragment_shaders.size());
    if (added)
      survey_.fragment_shaders.push_back(
          {&*stage, program.pipeline, static_cast<Index>(survey_.works.size() - 1), event});
    fragment_ = entry->second;
  }

  void draw(CallRef call, EventId event) {
    if (!in_pass_) return;
    Work& pass = survey_.works.back();
    ++pass.commands;
    pass.last = event;
    if (bindings_changed_ || call.call() != last_draw_) {
      const analysis::BindPoint& point = state_.bindings().points[0];
      const Program* program = state_.program_at(point);
      settings_changed_ |= std::exchange(program_, program) != program;
      if (program == nullptr) return;
      images_ = run_program(call, point, *program, event);
      read_geometry(call, *program, event);
      bindings_changed_ = false;
      last_draw_ = call.call();
    }
    if (program_ == nullptr) return;
    if (std::exchange(settings_changed_, false)) {
      passes_.draw(call, *program_, event);
      note_fragment_shader(*program_, event);
    }
    if (fragment_ != none) ++survey_.fragment_shaders[fragment_].draws;
    read_arguments(call, event);
    binds_.draw(call, *program_, images_, passes_.blends(), event);
  }

  void dispatch(CallRef call, EventId event) {
    end_pass();
    const analysis::BindPoint& point = state_.point_of(call.call());
    const ObjectId shader = point.shaders.empty() ? point.pipeline : point.shaders.begin()->second;
    join_work(Work::Type::compute, shader, event).pipeline = shader;
    read_arguments(call, event);
    if (const Program* program = state_.program_at(point)) run_program(call, point, *program, event);
    binds_.dispatch(call.call());
  }

  void end_pass() {
    if (!std::exchange(in_pass_, false)) return;
    binds_.end_pass();
    passes_.end();
    lapses_.begin(none);
  }

  void follow_pass(CallRef call, EventId event) {
    const OpenPass* before = state_.execution().pass();
    const bool suspends = ends_pass(call.call()) && before != nullptr && before->suspending;
    if (in_pass_ && !begins_pass(call.call()) && !suspends) {
      passes_.end_subpass();
      binds_.end_pass();
    }
    const bool resumes = in_pass_ && resumes_pass(call);
    if (begins_pass(call.call()) && !resumes) end_pass();
    if (in_pass_) survey_.works.back().last = event;
    state_.apply(call, event);
    binds_.forget(event);
    bindings_changed_ = settings_changed_ = true;
    if (state_.execution().pass() == nullptr) return end_pass();
    if (!begins_pass(call.call()) || resumes) return;
    add_work(Work::Type::render, event);
    in_pass_ = true;
    lapses_.begin(survey_.works.size() - 1);
    passes_.begin(call);
  }

  // Its bytes came from the host: it serves nothing but transfers, or the host was seen to write it.
  [[nodiscard]] bool is_staging(const Resource& source) const {
    constexpr VkBufferUsageFlags2 transfers = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (survey_.host_written.contains(source.id)) return true;
    return source.buffer != nullptr && !source.written && (source.buffer->usage & ~transfers) == 0;
  }

  void transfer(CallRef call, EventId event) {
    std::optional<Transfer> found = accesses_.transfer_in(call);
    if (!found || found->destinations.empty()) return;
    end_pass();
    if (!found->sources.empty() && is_staging(survey_.flow.resources[found->sources[0].resource]))
      found->type = Work::Type::upload;
    const ObjectId to = survey_.id_of(found->destinations[0].resource);
    join_work(found->type, to, event);
    for (const Part& part : found->sources) accesses_.read(part.resource, part.ranges, How::copy_source, event);
    uint64_t bytes = 0;
    for (const Part& part : found->destinations) {
      const How how = found->type == Work::Type::clear ? How::clear : How::copy_destination;
      accesses_.write(part.resource, part.ranges, how, event, part.whole, part.bytes);
      bytes += part.bytes;
    }
    if (found->type == Work::Type::upload) survey_.uploads.push_back({event, frame_, to, bytes});
  }

  struct BarrierFacts {
    void add(VkPipelineStageFlags2 from, VkPipelineStageFlags2 to, VkAccessFlags2 access, Index named) {
      constexpr VkPipelineStageFlags2 all = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
      constexpr VkPipelineStageFlags2 graphics = VK_PIPELINE_STAGE_2_ALL_GRAPHICS_BIT;
      constexpr VkPipelineStageFlags2 bottom = VK_PIPELINE_STAGE_2_BOTTOM_OF_PIPE_BIT;
      constexpr VkPipelineStageFlags2 top = VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT;
      for_host |= (access & VK_ACCESS_2_HOST_READ_BIT) != 0 && (to & all) == 0;
      if ((from & (all | graphics | bottom)) == 0 || (to & (all | graphics | top)) == 0) return;
      resource = !wide || resource == named ? named : none;
      wide = true;
      all_commands |= (from & (all | bottom)) != 0 && (to & (all | top)) != 0;
    }

    bool wide = false;
    bool all_commands = false;
    bool for_host = false;
    Index resource = none;
  };

  // `stages_of` gives the two masks of one barrier.
  void take_barriers(const auto& list, const auto& stages_of, BarrierFacts& facts, EventId event) {
    const auto add = [&](const auto& one, Index named) {
      const auto [from, to] = stages_of(one);
      facts.add(from, to, one.dstAccessMask, named);
    };
    const auto add_owned = [&](const auto& one, ObjectId id) {
      add(one, accesses_.resource(id));
      if (one.dstQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL || one.dstQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT)
        survey_.released.insert(id);
    };
    for (const auto& one : items(list.pMemoryBarriers, list.memoryBarrierCount)) add(one, none);
    for (const auto& one : items(list.pBufferMemoryBarriers, list.bufferMemoryBarrierCount))
      add_owned(one, id_in(one.buffer));
    for (const auto& one : items(list.pImageMemoryBarriers, list.imageMemoryBarrierCount)) {
      add_owned(one, id_in(one.image));
      // The two halves of a transfer between queue families are one transition, and what lies outside is unknown.
      if (one.oldLayout != VK_IMAGE_LAYOUT_UNDEFINED || one.newLayout == VK_IMAGE_LAYOUT_UNDEFINED ||
          one.srcQueueFamilyIndex != one.dstQueueFamilyIndex) {
        continue;
      }
      const Part part = accesses_.image_part(id_in(one.image), one.subresourceRange);
      if (part.resource == none) continue;
      // A barrier may name only some slices of a 3D image, and the host may fill a linear one afterwards.
      const Image& image = *survey_.flow.resources[part.resource].image;
      if (image.is_tiled() &&
          (image.info.flags & (VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT | VK_IMAGE_CREATE_ALIAS_BIT)) == 0)
        survey_.flow.discard(part.resource, part.ranges, {Discard::By::layout, event});
    }
  }

  void barrier(CallRef call, EventId event) {
    BarrierFacts facts;
    const auto old_form = [&](const auto& command) {
      take_barriers(
          command, [&](const auto&) { return std::pair(command.srcStageMask, command.dstStageMask); }, facts, event);
      if (!facts.wide) facts.add(command.srcStageMask, command.dstStageMask, 0, none);
    };
    const auto new_form = [&](const VkDependencyInfo& info) {
      take_barriers(info, [](const auto& one) { return std::pair(one.srcStageMask, one.dstStageMask); }, facts, event);
    };
    if (const auto* one = call.as<args::vkCmdPipelineBarrier>()) old_form(*one);
    if (const auto* one = call.as<args::vkCmdWaitEvents>()) old_form(*one);
    if (const auto* one = call.as<args::vkCmdPipelineBarrier2>()) new_form(*one->pDependencyInfo);
    if (const auto* one = call.as<args::vkCmdWaitEvents2>())
      std::ranges::for_each(items(one->pDependencyInfos, one->eventCount), new_form);

    joinable_ = false;
    binds_.end_run();
    if (facts.for_host) survey_.last_host_barrier = event;
    const bool waits_for_event = call.name().starts_with("vkCmdWait");
    other_commands_ |= waits_for_event;
    if (facts.wide && !waits_for_event)
      survey_.wide_barriers.push_back(
          {event, batch_, static_cast<Index>(survey_.works.size()), facts.resource, !facts.all_commands});
  }

  void present(const VkPresentInfoKHR& info, EventId event) {
    end_pass();
    add_work(Work::Type::present, event).has_side_effects = true;
    // In a trace's replay, the frame's image is one that stands in for the swapchain's.
    const auto frame = std::ranges::lower_bound(survey_.frames, event, {}, &capture::Frame::last_event);
    const bool ends_frame = frame != survey_.frames.end() && frame->last_event == event && info.swapchainCount == 1;
    for (uint32_t index = 0; index < info.swapchainCount; ++index) {
      ObjectId image = placed_.swapchain_image(id_in(info.pSwapchains[index]), info.pImageIndices[index]);
      if (ends_frame && frame->image) image = analysis::vulkan_id(*frame->image);
      const Part part = accesses_.image_part(image, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, VK_REMAINING_ARRAY_LAYERS});
      accesses_.read(part.resource, part.ranges, How::present, event);
    }
  }

  void other(CallRef call, EventId event) {
    const std::string_view name = call.name();
    binds_.end_run();
    bindings_changed_ = true;
    other_commands_ |= !in_pass_ && name.starts_with("vkCmd");
    if (const auto* update = call.as<args::vkUpdateDescriptorSets>()) {
      survey_.catalog.update_sets(call);
      accesses_.updated(*update);
    } else if (const auto* shown = call.as<args::vkQueuePresentKHR>()) {
      present(*shown->pPresentInfo, event);
    } else if (const auto* clear = call.as<args::vkCmdClearAttachments>(); clear != nullptr && in_pass_) {
      passes_.clear(*clear, event);
      read_predicate(event);
      settings_changed_ = true;
    } else if (name.starts_with("vkCmdBeginQuery")) {
      ++queries_;
    } else if (name.starts_with("vkCmdEndQuery")) {
      queries_ = std::max(queries_ - 1, 0);
    } else if (name.starts_with("vkCmdSetEvent")) {
      survey_.flow.let_host_look();
    } else if (name.contains("TransformFeedback") || name.contains("ConditionalRendering")) {
      state_.apply(call, event);
      if (in_pass_ && call.call() == Call::vkCmdBeginTransformFeedbackEXT) read_arguments(call, event);
      if (const auto* end = call.as<args::vkCmdEndTransformFeedbackEXT>(); end != nullptr && in_pass_)
        write_counters(*end, event);
    }
  }

  Survey& survey_;
  analysis::Resources placed_;
  analysis::BoundState state_{survey_.catalog};
  Accesses accesses_{survey_};
  LapseList lapses_{survey_};
  PassWatcher passes_{survey_, accesses_, lapses_, state_};
  BindWatcher binds_{survey_, lapses_, state_};
  Arena arena_;

  size_t frame_ = 0;
  int64_t batch_ = 0;
  uint32_t command_buffer_ = 0;
  int queries_ = 0;  // that are running
  bool in_pass_ = false;
  bool other_commands_ = false;
  bool joinable_ = false;
  ObjectId joined_for_{};

  // While nothing has changed, a draw uses what the last one did.
  bool bindings_changed_ = true;
  bool settings_changed_ = true;
  Call last_draw_{};
  const Program* program_ = nullptr;
  uint64_t images_ = 0;
  Index fragment_ = none;
  std::unordered_map<const void*, Index> fragments_;  // by interface, of which each specialised shader has one
};

}  // namespace

Result<std::unique_ptr<Survey>> take_survey(const capture::Capture& capture) {
  const Json summary = TRY(capture.meta("summary"));
  const std::string api = summary.is_object() ? summary.value("api", "") : "";
  if (!api.starts_with("Vulkan") && api != webgpu::api_name) {
    return fail("{} does not say what its commands read and write; make a capture with `gpuwhy capture`",
                capture.path().string());
  }
  auto survey = std::make_unique<Survey>(capture);
  survey->frames = TRY(capture.frames()).items;
  survey->begins_with_the_program =
      summary.value("first_frame", Json()) == 0 || summary.value("first_submit", Json()) == 0;
  survey->is_webgpu = api == webgpu::api_name;
  TRY(survey->is_webgpu ? survey_webgpu(*survey) : Surveyor(*survey, TRY(analysis::Resources::load(capture))).run());
  TRY(find_needs(*survey));
  TRY(name_works(*survey));
  TRY(Result<void>(survey->catalog.objects.check()));
  return survey;
}

}  // namespace gpuwhy::judge
