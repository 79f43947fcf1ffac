#include "validate/listener.h"

#include <ranges>

#include "base/text.h"
#include "validate/wording.h"

namespace gpuwhy::validate {
namespace {

using capture::EventId;

// Without its vendor's tag, as the layer names an alias by the name that was called.
std::string_view core_name(std::string_view function) {
  return function.substr(0, function.find_last_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") + 1);
}

// Recording alone builds nothing, so the layer takes every acceleration structure for one that was never built.
bool needs_built_structure(std::string_view rule) {
  constexpr auto endings =
      std::to_array<std::string_view>({"-pInfos-03667", "-src-04963", "-src-04959", "-pAccelerationStructures-04964"});
  return std::ranges::any_of(endings, [&](std::string_view ending) { return rule.ends_with(ending); });
}

std::string_view function_in(std::string_view text) {
  text = without_preface(text);
  return core_name(text.substr(0, text.find('(')));
}

}  // namespace

replay::DeviceChoice Listener::device_choice() {
  return {job_.gpu, true, std::bind_front(&Listener::hear, this)};
}

void Listener::watch(replay::Objects& objects) {
  objects.set_adapter([this](const vulkan::Object& object, vulkan::CallRef, Arena&) -> Result<void> {
    const std::scoped_lock lock(mutex_);
    creating_ = object.id;
    return {};
  });
}

void Listener::enter(std::optional<EventId> event, std::string_view call) {
  const std::scoped_lock lock(mutex_);
  entered_ = true;
  event_ = event;
  call_ = core_name(call);
}

void Listener::leave() {
  const std::scoped_lock lock(mutex_);
  entered_ = false;
}

// Objects are created, and sets filled, when a command first names them. Pools and fences are replay's own.
bool Listener::is_about_program(std::string_view function) const {
  if (function == call_ || function == "vkUpdateDescriptorSets") return true;
  return function.starts_with("vkCreate") && function != "vkCreateDescriptorPool" &&
         function != "vkCreateCommandPool" && function != "vkCreateFence";
}

void Listener::hear(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
                    const VkDebugUtilsMessengerCallbackDataEXT& data) {
  // The core checks give some advice on speed too.
  if (types == VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT && !job_.checks.best_practices) return;
  const bool is_error = severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  const std::scoped_lock lock(mutex_);
  const std::string_view rule = data.pMessageIdName != nullptr ? data.pMessageIdName : "";
  const std::string_view text = data.pMessage != nullptr ? data.pMessage : "";
  const std::string_view function = function_in(text);
  std::optional<EventId> event = event_;
  bool at_submit = false;
  if (is_about_layer(rule)) {
    event.reset();
  } else if (wanted_ == Wanted::executed) {
    if (entered_ || !event_) return;
    const std::optional<EventId> labelled = labelled_event(text);
    at_submit = !labelled;
    event = labelled.value_or(*event_);
  } else if (!entered_ || !is_about_program(function) || needs_built_structure(rule) ||
             (wanted_ == Wanted::hazards && !is_hazard(rule))) {
    return;
  }

  Json objects = Json::array();
  if (function.starts_with("vkCreate") && creating_ != vulkan::ObjectId::none) objects.push_back(creating_);
  for (const VkDebugUtilsObjectNameInfoEXT& object : vulkan::items(data.pObjects, data.objectCount)) {
    const std::string_view name = object.pObjectName != nullptr ? object.pObjectName : "";
    if (const auto id = name.starts_with('#') ? parse_number<int64_t>(name.substr(1)) : std::nullopt)
      objects.push_back(*id);
  }
  for (const capture::ObjectId id : objects_named_in(text)) objects.push_back(id);
  const Json line = Json::array({rule, is_error, text, event ? Json(*event) : Json(), objects, at_submit});
  // A message that is lost must not pass for none.
  if (!log_.append(text_bytes(json_text(line) + '\n'))) std::abort();
}

Result<std::vector<Message>> Listener::read(const File& log) {
  Bytes bytes(TRY(log.size()));
  bytes.resize(TRY(log.read_at(0, bytes)));
  std::vector<Message> messages;
  for (const auto text : std::views::split(as_text(bytes), '\n')) {
    const Json line = Json::parse(std::string_view(text), nullptr, false);
    if (!line.is_array()) continue;
    messages.push_back({.rule = line[0],
                        .is_error = line[1],
                        .text = line[2],
                        .event = line[3].is_null() ? std::nullopt : std::optional(line[3].get<EventId>()),
                        .objects = line[4],
                        .at_submit = line[5]});
  }
  return messages;
}

EventLabel::EventLabel(const vulkan::Gpu& gpu, VkCommandBuffer commands, EventId event)
    : gpu_(gpu), commands_(commands) {
  const std::string name = label_for(event);
  const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, name.c_str()};
  gpu.vk->vkCmdBeginDebugUtilsLabelEXT(commands, &label);
}

}  // namespace gpuwhy::validate
