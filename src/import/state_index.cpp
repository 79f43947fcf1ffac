#include "import/state_index.h"

#include "import/event_kind.h"
#include "import/object_table.h"
#include "vulkan/codec/scalar.h"
#include "vulkan/state/execution.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;
using capture::EventId;
using Reason = capture::StateMark::Reason;

constexpr uint64_t events_between_marks = 2048;
// Marks are further apart where they are long, so that they stay a small part of the file.
constexpr uint64_t events_per_setter = 4;

void add(WireWriter& key, auto... parts) {
  (key.number(parts), ...);
}

void add_sets(WireWriter& key, const auto& bind, uint32_t users) {
  add(key, users, handle_value(bind.layout), bind.firstSet, bind.descriptorSetCount);
}

void add_pushed_set(WireWriter& key, const auto& push, uint32_t users) {
  add(key, users, handle_value(push.layout), push.set);
  for (const auto& write : items(push.pDescriptorWrites, push.descriptorWriteCount))
    add(key, write.dstBinding, write.dstArrayElement, write.descriptorCount);
}

void add_constants(WireWriter& key, const auto& push) {
  add(key, handle_value(push.layout), push.stageFlags, push.offset, push.size);
}

// The other commands set a run of slots, a face, or all that they can.
void add_slots(WireWriter& key, CallRef call) {
  for (const schema::Member& member : call.info().arguments.members) {
    const std::string_view name = member.name;
    const uint8_t* at = static_cast<const uint8_t*>(call.arguments()) + member.offset;
    if (member.pointer) {
      add(key, load<const void*>(at) != nullptr);
    } else if (member.is_count || name.starts_with("first") || name == "faceMask") {
      add(key, schema::load_unsigned(at, member.size));
    }
  }
}

// Pipelines and layouts are part of the key, since each may disturb other state in its own way.
void add_key(WireWriter& key, CallRef call) {
  using namespace args;
  add(key, std::to_underlying(call.call()));
  if (const auto* pipeline = call.as<vkCmdBindPipeline>()) return add(key, handle_value(pipeline->pipeline));
  if (const auto* push = call.as<vkCmdPushConstants>()) return add_constants(key, *push);
  if (const auto* push = call.as<vkCmdPushConstants2>()) return add_constants(key, *push->pPushConstantsInfo);
  if (const auto* bind = call.as<vkCmdBindDescriptorSets>()) return add_sets(key, *bind, bind->pipelineBindPoint);
  if (const auto* bind = call.as<vkCmdBindDescriptorSets2>())
    return add_sets(key, *bind->pBindDescriptorSetsInfo, bind->pBindDescriptorSetsInfo->stageFlags);
  if (const auto* push = call.as<vkCmdPushDescriptorSet>()) return add_pushed_set(key, *push, push->pipelineBindPoint);
  if (const auto* push = call.as<vkCmdPushDescriptorSet2>())
    return add_pushed_set(key, *push->pPushDescriptorSetInfo, push->pPushDescriptorSetInfo->stageFlags);
  if (const auto* shaders = call.as<vkCmdBindShadersEXT>()) {
    for (const VkShaderStageFlagBits stage : items(shaders->pStages, shaders->stageCount)) add(key, stage);
    return;
  }
  add_slots(key, call);
}

}  // namespace

Result<void> StateIndex::enter(ObjectId command_buffer, bool starts_afresh, EventId last) {
  command_buffer_ = stored_id(command_buffer);
  // Not clear(), which takes as long as the largest table that there has been.
  bound_ = Setters();
  if (starts_afresh) {
    of_pass_.clear();
    condition_.reset();
  }
  return mark(starts_afresh ? Reason::primary : Reason::secondary, last);
}

Result<void> StateIndex::follow(CallRef call, EventId last) {
  const Call which = call.call();
  if (begins_pass(which) || ends_pass(which)) of_pass_.clear();
  if (begins_pass(which) || begins_subpass(which)) {
    of_pass_[std::to_string(std::to_underlying(last))] = last;
  } else if (which == Call::vkCmdSetRenderingAttachmentLocations) {
    of_pass_["locations"] = last;
  } else if (which == Call::vkCmdBeginConditionalRenderingEXT) {
    condition_ = last;
  } else if (which == Call::vkCmdEndConditionalRenderingEXT) {
    condition_.reset();
  } else if (kind_of(which) == capture::Kind::state || which == Call::vkCmdBeginTransformFeedbackEXT ||
             which == Call::vkCmdEndTransformFeedbackEXT) {
    key_.clear();
    add_key(key_, call);
    bound_[std::string(as_text(key_.bytes()))] = last;
  }
  const uint64_t passed = std::to_underlying(last) - std::to_underlying(marked_);
  if (passed < std::max(events_between_marks, events_per_setter * (bound_.size() + of_pass_.size()))) return {};
  return mark(Reason::interval, last);
}

Result<void> StateIndex::mark(Reason reason, EventId last) {
  capture::StateMark made{last, reason, command_buffer_};
  for (const Setters* setters : {&bound_, &of_pass_}) {
    for (const auto& [key, event] : *setters) made.setters.push_back(event);
  }
  if (condition_) made.setters.push_back(*condition_);
  std::ranges::sort(made.setters);
  marked_ = last;
  return writer_.add(made);
}

Result<void> index_changes(capture::Writer& writer, CallRef call, std::optional<EventId> event) {
  const auto* update = call.as<args::vkUpdateDescriptorSets>();
  if (update == nullptr) return {};
  VkDescriptorSet previous = VK_NULL_HANDLE;
  const auto note = [&](VkDescriptorSet set) {
    return std::exchange(previous, set) == set ? Result<void>{} : writer.add_change(stored_id(id_in(set)), event);
  };
  for (const auto& write : items(update->pDescriptorWrites, update->descriptorWriteCount)) TRY(note(write.dstSet));
  for (const auto& copy : items(update->pDescriptorCopies, update->descriptorCopyCount)) TRY(note(copy.dstSet));
  return {};
}

}  // namespace gpuwhy::import
