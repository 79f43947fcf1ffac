#include "import/vulkan_events.h"

#include "import/event_kind.h"
#include "vulkan/codec/decode.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using capture::Event;
using capture::Kind;
using capture::Target;

std::string slot_for(VkImageAspectFlags aspect) {
  return aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? "depth" : aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? "stencil" : "color";
}

// Collects the first image that a copy or a clear writes.
class FirstImage : public WriteListener {
 public:
  void buffer_written(Buffer& /*buffer*/, ByteRange /*range*/) override {}
  void image_written(Image& image, const VkImageSubresourceRange& range) override {
    if (!targets.empty()) return;
    for (const VkImageAspectFlags aspect :
         {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
      if ((range.aspectMask & aspect) == 0) continue;
      targets.push_back({slot_for(aspect), 0, stored_id(image.id), range.baseMipLevel, range.baseArrayLayer,
                         static_cast<uint32_t>(image.info.format)});
    }
  }

  std::vector<Target> targets;
};

EventTree::Scope marker_scope(bool of_queue) {
  return of_queue ? EventTree::Scope::queue_marker : EventTree::Scope::command_marker;
}

}  // namespace

Result<void> VulkanEvents::label(CallRef call, Event event, ByteView payload) {
  const std::optional<Label> found = label_in(call);
  if (!found || !event.queue) return {};
  if (found->action == Label::Action::end) return tree_.end_marker(marker_scope(found->of_queue), *event.queue);
  event.name = found->name;
  if (found->action == Label::Action::begin) return tree_.begin_marker(marker_scope(found->of_queue), event, payload);
  TRY(tree_.add(event, payload));
  return {};
}

Result<void> VulkanEvents::open_label(const record::OpenLabel& open) {
  return tree_.begin_marker(marker_scope(open.of_queue),
                            {.kind = Kind::marker, .name = open.name, .queue = stored_id(open.queue)}, {});
}

Result<void> VulkanEvents::host_call(CallRef call, ByteView payload) {
  Event event{.kind = kind_of(call.call()), .name = std::string(call.name())};
  if (call.name().starts_with("vkQueue")) event.queue = stored_id(load<ObjectId>(call.arguments()));
  if (event.kind == Kind::marker) return label(call, event, payload);
  const capture::EventId id = TRY(tree_.add(event, payload));
  if (event.kind == Kind::submit) submits_.push_back(id);
  objects_.destroy(call, id);
  return index_changes(writer_, call, id);
}

void VulkanEvents::keep(const record::Recording& recording) {
  recordings_[recording.command_buffer].assign(recording.calls.begin(), recording.calls.end());
}

Result<void> VulkanEvents::execute(const record::Execute& batch) {
  if (batch.submit >= submits_.size()) return record::damaged(record::Type::execute);
  current_ = {.queue = stored_id(batch.queue), .submit = submits_[batch.submit], .batch = ++batches_};
  Execution execution(objects_.graph());
  for (const ObjectId command_buffer : batch.command_buffers) TRY(run(command_buffer, execution, 0));
  tree_.end_pass(stored_id(batch.queue));
  return writer_.set_last(submits_[batch.submit], tree_.last());
}

Result<void> VulkanEvents::run(ObjectId command_buffer, Execution& execution, int depth) {
  const auto recording = recordings_.find(command_buffer);
  if (recording == recordings_.end()) return {};
  if (depth > deepest_secondary) {
    return fail(
        "secondary command buffers call each other more than {} deep; check the program with the validation layer",
        deepest_secondary);
  }
  TRY(state_.enter(command_buffer, depth == 0, tree_.last()));
  Arena arena;
  for (WireReader in(recording->second); !in.at_end(); arena.reset()) {
    const ByteView start = in.rest();
    const CallRef call = TRY(decode(in, arena));
    payload_.clear();
    record::write(payload_, record::EncodedCall{start.first(start.size() - in.rest().size())});
    const capture::EventId before = tree_.last();
    TRY(command(call, payload_.bytes(), execution));
    if (tree_.last() != before) on_command(command_buffer, recording->second.size() - start.size(), tree_.last());
    TRY(state_.follow(call, tree_.last()));
    const auto* execute = call.as<args::vkCmdExecuteCommands>();
    if (execute == nullptr) continue;
    for (VkCommandBuffer secondary : items(execute->pCommandBuffers, execute->commandBufferCount)) {
      TRY(run(id_in(secondary), execution, depth + 1));
    }
    TRY(state_.enter(command_buffer, false, tree_.last()));
  }
  return {};
}

Result<void> VulkanEvents::command(CallRef call, ByteView payload, Execution& execution) {
  const bool was_in_pass = execution.pass() != nullptr;
  const bool resumes = was_in_pass && resumes_pass(call);
  execution.apply(call);
  const OpenPass* pass = execution.pass();
  const bool begins = begins_pass(call.call()) && !resumes && pass != nullptr;
  if (begins) pass_ = tree_.next_pass();
  if (begins || (pass != nullptr && begins_subpass(call.call()))) TRY(enter_subpass(execution));
  bind(call);

  Event event = current_;
  event.kind = kind_of(call.call());
  event.name = call.name();
  if (begins) return tree_.begin_pass(event, payload, pass->area.extent.width, pass->area.extent.height);
  switch (event.kind) {
    case Kind::marker: return label(call, event, payload);
    case Kind::pass: event.kind = Kind::other; break;
    case Kind::draw: event.program = TRY(program_of(graphics_)); break;
    case Kind::dispatch: event.program = TRY(program_of(traces_rays(call.call()) ? rays_ : compute_)); break;
    case Kind::copy:
    case Kind::clear:
      if (pass == nullptr) event.targets = TRY(written_image(call, execution));
      break;
    default: break;
  }
  TRY(tree_.add(event, payload));
  if (was_in_pass && pass == nullptr) {
    tree_.end_pass(event.queue.value_or(capture::ObjectId{}));
    current_.targets.reset();
  }
  return {};
}

void VulkanEvents::bind(CallRef call) {
  if (const auto* pipeline = call.as<args::vkCmdBindPipeline>()) {
    const VkPipelineBindPoint point = pipeline->pipelineBindPoint;
    Bound& bound = point == VK_PIPELINE_BIND_POINT_COMPUTE           ? compute_
                   : point == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR ? rays_
                                                                     : graphics_;
    bound = {.program = static_cast<int64_t>(id_in(pipeline->pipeline))};
  } else if (const auto* shaders = call.as<args::vkCmdBindShadersEXT>()) {
    for (uint32_t index = 0; index < shaders->stageCount; ++index) {
      const VkShaderStageFlagBits stage = shaders->pStages[index];
      Bound& bound = stage == VK_SHADER_STAGE_COMPUTE_BIT ? compute_ : graphics_;
      bound.program.reset();
      bound.shader_objects[stage] = shaders->pShaders != nullptr ? id_in(shaders->pShaders[index]) : ObjectId::none;
    }
  }
}

Result<std::optional<int64_t>> VulkanEvents::program_of(Bound& bound) {
  if (!bound.program && !bound.shader_objects.empty()) bound.program = TRY(objects_.program_of(bound.shader_objects));
  return bound.program;
}

Result<int64_t> VulkanEvents::add_targets(const std::vector<Target>& targets, std::optional<int64_t> pass) {
  ++target_sets_;
  for (const Target& target : targets) TRY(writer_.add(target_sets_, pass, target));
  return target_sets_;
}

Result<void> VulkanEvents::enter_subpass(const Execution& execution) {
  const Subpass& subpass = execution.pass()->current();
  std::vector<Target> targets;
  const auto add = [&](const char* slot, size_t number, uint32_t attachment, VkImageAspectFlags aspects) {
    const AttachedImage attached = execution.attached(attachment);
    if (attached.image == nullptr || (attached.range.aspectMask & aspects) == 0) return;
    targets.push_back({slot, static_cast<uint32_t>(number), stored_id(attached.image->id), attached.range.baseMipLevel,
                       attached.range.baseArrayLayer, static_cast<uint32_t>(attached.view->format)});
  };
  for (size_t index = 0; index < subpass.colors.size(); ++index) add("color", index, subpass.colors[index], ~0U);
  add("depth", 0, subpass.depth, VK_IMAGE_ASPECT_DEPTH_BIT);
  add("stencil", 0, subpass.stencil, VK_IMAGE_ASPECT_STENCIL_BIT);
  for (size_t index = 0; index < subpass.resolves.size(); ++index) add("resolve", index, subpass.resolves[index], ~0U);
  current_.targets = TRY(add_targets(targets, pass_));
  first_targets_.try_emplace(pass_, std::move(targets));
  return {};
}

Result<std::optional<int64_t>> VulkanEvents::written_image(CallRef call, const Execution& execution) {
  FirstImage first;
  report_writes(call, objects_.graph(), execution, first);
  if (first.targets.empty()) return std::nullopt;
  return TRY(add_targets(first.targets, std::nullopt));
}

std::string VulkanEvents::name_of(const capture::Pass& pass) {
  if (pass.type == "compute") return "Compute pass";
  const std::vector<Target>& targets = first_targets_[pass.id];
  const capture::Object* image = targets.empty() ? nullptr : objects_.row(static_cast<ObjectId>(targets[0].image));
  if (image == nullptr) return "Pass without targets";
  const std::string sort = targets[0].slot == "color" ? "Colour" : "Depth";
  if (!image->name.empty()) return std::format("{} pass to {}", sort, image->name);
  if (image->properties.contains("swapchain")) return "Colour pass to the swapchain";
  return std::format("{} pass to image {}", sort, std::to_underlying(image->id));
}

}  // namespace gpuwhy::import
