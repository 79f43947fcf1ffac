#include "replay/bound_state.h"

#include <algorithm>
#include <array>

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Whether a member says which state is set, and not to what.
bool selects(const schema::Structure& type, const schema::Member& member) {
  constexpr auto selectors = std::to_array<std::string_view>(
      {"pipelineBindPoint", "stageFlags", "pStages", "faceMask", "set", "dstBinding", "dstArrayElement"});
  const std::string_view name = member.name;
  return member.is_count || name.starts_with("first") || name.ends_with("Count") ||
         std::ranges::contains(selectors, name) ||
         (name == "offset" && std::string_view(type.name).contains("PushConstants"));
}

enum class StatePart : uint8_t { value, selector, sets, nested };

StatePart part_of(const schema::Structure& type, const schema::Member& member) {
  const std::string_view name = member.name;
  if (selects(type, member)) return StatePart::selector;
  if (name == "pDescriptorSets") return StatePart::sets;
  const bool holds_selectors =
      member.kind == schema::Kind::structure && (name.ends_with("Info") || name == "pDescriptorWrites");
  return member.pointer && holds_selectors ? StatePart::nested : StatePart::value;
}

const std::vector<StatePart>& parts_of(const schema::Structure& type) {
  static std::unordered_map<const schema::Structure*, std::vector<StatePart>> known;
  const auto [entry, added] = known.try_emplace(&type);
  for (size_t index = 0; added && index < type.members.size(); ++index) {
    entry->second.push_back(part_of(type, type.members[index]));
  }
  return entry->second;
}

// Two commands with the same place set exactly the same parts of the state. Telling too many apart costs only time.
void append_place(const schema::Structure& type, const char* data, std::string& place) {
  const std::vector<StatePart>& parts = parts_of(type);
  for (size_t index = 0; index < parts.size(); ++index) {
    const schema::Member& member = type.members[index];
    const char* first = member.pointer ? load<const char*>(data + member.offset) : data + member.offset;
    if (member.pointer) place += first != nullptr ? '1' : '0';
    if (first == nullptr || parts[index] == StatePart::value) continue;
    for (uint64_t element = 0; element < member.count_in(data); ++element) {
      const char* at = first + element * member.size;
      if (parts[index] == StatePart::selector) place.append(at, member.size);
      // A null set leaves the one before it bound.
      if (parts[index] == StatePart::sets) place += load<uint64_t>(at) != 0 ? '1' : '0';
      if (parts[index] == StatePart::nested) append_place(schema::structures[member.detail], at, place);
    }
  }
}

}  // namespace

bool sets_state(Call call) {
  static const auto table = [] {
    std::array<bool, call_count> all{};
    for (size_t index = 0; index < call_count; ++index) {
      const std::string_view name = schema::calls[index].arguments.name;
      all[index] = name.starts_with("vkCmdBind") || name.starts_with("vkCmdPush") ||
                   (name.starts_with("vkCmdSet") && !name.starts_with("vkCmdSetEvent"));
    }
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

void BoundState::note(CallRef call, ByteView bytes) {
  if (!sets_state(call.call())) return;
  place_ = as_text(bytes_of(call.call()));
  append_place(call.info().arguments, static_cast<const char*>(call.arguments()), place_);
  Command& command = by_place_[place_];
  command.call = call.call();
  command.order = ++noted_;
  command.bytes.assign(bytes.begin(), bytes.end());
}

void BoundState::end_pass() {
  std::erase_if(by_place_, [](const auto& entry) {
    return entry.second.call == Call::vkCmdSetRenderingAttachmentLocations ||
           entry.second.call == Call::vkCmdSetRenderingInputAttachmentIndices;
  });
}

std::vector<ByteView> BoundState::commands() const {
  std::vector<const Command*> ordered;
  for (const auto& [place, command] : by_place_) ordered.push_back(&command);
  std::ranges::sort(ordered, {}, &Command::order);
  std::vector<ByteView> all;
  for (const Command* command : ordered) all.emplace_back(command->bytes);
  return all;
}

}  // namespace gpuwhy::replay
