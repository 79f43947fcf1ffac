#include "recorder/commands.h"

#include "recorder/device.h"
#include "vulkan/layering/handle_table.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;
using flight::Entry;
using flight::Tier;

// Never destroyed: programs call Vulkan from their own static destructors.
HandleTable<CommandBuffer, 12>& all_command_buffers() {
  static auto* const table = new HandleTable<CommandBuffer, 12>;
  return *table;
}

Entry entry_for(Entry::Kind kind, CallRef call) {
  Entry entry{.kind = kind, .call = call.info().stable_id};
  if (const auto* draw = call.as<args::vkCmdDraw>()) {
    entry.values = {draw->vertexCount, draw->instanceCount};
  } else if (const auto* indexed = call.as<args::vkCmdDrawIndexed>()) {
    entry.values = {indexed->indexCount, indexed->instanceCount};
  } else if (const auto* dispatch = call.as<args::vkCmdDispatch>()) {
    entry.values = {dispatch->groupCountX, dispatch->groupCountY, dispatch->groupCountZ};
  } else if (const auto* wait = call.as<args::vkCmdWaitEvents>(); wait != nullptr && wait->eventCount > 0) {
    entry.values = {wait->eventCount};
    entry.handle = handle_value(wait->pEvents[0]);
  } else if (const auto* wait2 = call.as<args::vkCmdWaitEvents2>(); wait2 != nullptr && wait2->eventCount > 0) {
    entry.values = {wait2->eventCount};
    entry.handle = handle_value(wait2->pEvents[0]);
  }
  return entry;
}

}  // namespace

CommandBuffer::CommandBuffer(Device& owner, VkCommandBuffer handle, bool is_secondary, bool takes_marks)
    : device(owner),
      handle_(handle),
      is_secondary_(is_secondary),
      takes_marks_(takes_marks),
      recording_(std::make_shared<Recording>(*owner.record)) {
  all_command_buffers().insert(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle), {this});
}

CommandBuffer::~CommandBuffer() {
  all_command_buffers().erase(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle_));
}

CommandBuffer* CommandBuffer::of(VkCommandBuffer handle) {
  return all_command_buffers().find(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle)).value;
}

void CommandBuffer::set_name(std::string_view name) {
  name_.set(name);
  if (recording_->block != 0) device.record->contents<flight::Commands>(recording_->block)->name = name_;
}

void CommandBuffer::push(uint32_t offset, uint64_t address) {
  const uint64_t bit = uint64_t{1} << offset / 8 % 64;
  if (address != 0 || (pushed_addresses_ & bit) != 0)
    add({.kind = Entry::Kind::push, .values = {offset}, .handle = address});
  pushed_addresses_ = address != 0 ? pushed_addresses_ | bit : pushed_addresses_ & ~bit;
}

void CommandBuffer::begin(CallRef call) {
  const VkCommandBufferUsageFlags flags = call.get<args::vkBeginCommandBuffer>().pBeginInfo->flags;
  recording_ = std::make_shared<Recording>(*device.record);
  recording_->simultaneous = (flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0;
  if (takes_marks_) recording_->crumb = device.record->take_crumb();
  if (recording_->crumb != 0) device.crumbs.clear(recording_->crumb);
  entries_.clear();
  text_.clear();
  pushed_addresses_ = 0;
  has_marks_ = just_marked_ = owes_mark_ = suspended_ = false;
  pass.reset();
  if (is_secondary_ && (flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT) != 0) pass.emplace();
  forward(device, call);
}

void CommandBuffer::end(CallRef call) {
  // After a primary comes the next one's first mark, or the batch's last.
  if (is_secondary_) pay_mark();
  if (recording_->simultaneous && has_marks_ && !suspended_) write_crumb(0);
  forward(device, call);
  RecordFile& record = *device.record;
  const std::span entries(entries_);
  const flight::Offset block = record.allocate(sizeof(flight::Commands) + entries.size_bytes() + text_.size());
  if (block == 0) return;
  auto* head = record.contents<flight::Commands>(block);
  *head = {
      handle_value(handle_), flight::now(), has_marks_ ? recording_->crumb : 0, static_cast<uint32_t>(entries.size()),
      text_.size(),          name_};
  Entry* end = std::ranges::copy(entries, reinterpret_cast<Entry*>(head + 1)).out;
  std::ranges::copy(text_, reinterpret_cast<char*>(end));
  record.publish(block, flight::Block::Kind::commands);
  record.release(std::exchange(recording_->block, block));
}

void CommandBuffer::label(CallRef call) {
  forward(device, call);
  const Label label = label_in(call).value_or(Label{});
  std::vector<std::string>& open = recording_->open_labels;
  if (label.action != Label::Action::end) {
    add({.kind = Entry::Kind::begin_label,
         .values = {static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(label.name.size())}});
    text_ += label.name;
    open.emplace_back(label.name);
  }
  if (label.action == Label::Action::begin) return;
  add({.kind = Entry::Kind::end_label});
  if (open.empty()) {
    ++recording_->ended_labels;
  } else {
    open.pop_back();
  }
}

bool CommandBuffer::marks_each_command() const {
  return device.tier() != Tier::edges;
}

void CommandBuffer::write_crumb(uint32_t place) const {
  const bool by_markers = pass ? device.abilities.buffer_markers : device.tier() == Tier::buffer_markers;
  if (by_markers) return device.crumbs.write_buffer_markers(handle_, recording_->crumb, place);
  device.crumbs.write_between(handle_, recording_->crumb, place);
}

void CommandBuffer::mark_inside_pass(uint32_t place) {
  const Tier tier = device.tier();
  if (tier == Tier::precise && pass->can_be_cut()) {
    pass->cut(device.next, handle_, [&] { device.crumbs.write_between(handle_, recording_->crumb, place, true); });
  } else if (pass->holds_only_secondaries || tier == Tier::edges) {
    return;
  } else if (tier == Tier::checkpoints) {
    // One in a secondary could not be told from that of an earlier run.
    if (!has_marks_) return;
    device.crumbs.set_checkpoint(handle_, recording_->crumb, place);
    return add({.kind = Entry::Kind::checkpoint});
  } else if (device.abilities.buffer_markers || device.abilities.software) {
    // Vulkan forbids the core mark here, but a software GPU takes its commands one by one wherever they are.
    write_crumb(place);
  } else {
    return;
  }
  add({.kind = Entry::Kind::mark});
  has_marks_ = just_marked_ = true;
}

void CommandBuffer::mark() {
  if (recording_->crumb == 0) return;
  const auto place = static_cast<uint32_t>(entries_.size() + 1);
  if (pass) return mark_inside_pass(place);
  write_crumb(place);
  add({.kind = Entry::Kind::mark});
  has_marks_ = just_marked_ = true;
}

// By default it waits for the barriers that programs put after such work, where ours then stalls nothing more.
void CommandBuffer::mark_after() {
  owes_mark_ = !pass && !marks_each_command();
  if (!owes_mark_) mark();
}

void CommandBuffer::pay_mark() {
  if (std::exchange(owes_mark_, false)) mark();
}

void CommandBuffer::mark_before() {
  pay_mark();
  if (!just_marked_ && (!pass || (is_secondary_ && !has_marks_))) mark();
}

// Copies are many and short, so by default a run of them shares one mark.
void CommandBuffer::work(Entry::Kind kind, CallRef call) {
  const bool alone = kind != Entry::Kind::transfer || marks_each_command();
  if (alone || !has_marks_ || owes_mark_) mark_before();
  add(entry_for(kind, call));
  just_marked_ = false;
  forward(device, call);
  if (alone) mark_after();
}

void CommandBuffer::begin_pass(CallRef call) {
  const auto* rendering = call.as<args::vkCmdBeginRendering>();
  const VkRenderingFlags flags = rendering != nullptr ? rendering->pRenderingInfo->flags : 0;
  // Nothing may stand between the parts of a suspended pass.
  const bool resumes = (flags & VK_RENDERING_RESUMING_BIT) != 0;
  if (!resumes) mark_before();
  add({.kind = Entry::Kind::begin_pass, .call = call.info().stable_id});
  suspended_ = (flags & VK_RENDERING_SUSPENDING_BIT) != 0;
  just_marked_ = false;
  pass.emplace().begin(device, call);
}

void CommandBuffer::end_pass(CallRef call) {
  forward(device, call);
  add({.kind = Entry::Kind::end_pass});
  pass.reset();
  just_marked_ = false;
  if (!suspended_) mark_after();
}

void CommandBuffer::execute(CallRef call) {
  const auto& all = call.get<args::vkCmdExecuteCommands>();
  pay_mark();
  // Outside a pass, a secondary has marks of its own.
  for (VkCommandBuffer handle : items(all.pCommandBuffers, all.commandBufferCount)) {
    const CommandBuffer* secondary = of(handle);
    if (secondary == nullptr) continue;
    recording_->secondaries.push_back(secondary->recording_);
    add({.kind = Entry::Kind::execute, .handle = secondary->recording_->block});
    suspended_ = pass ? suspended_ : secondary->suspended_;
  }
  just_marked_ = false;
  forward(device, call);
  if (pass) mark();
}

}  // namespace gpuwhy::recorder
