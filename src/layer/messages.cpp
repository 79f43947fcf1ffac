#include "layer/messages.h"

#include "layer/capturer.h"
#include "layer/session.h"

namespace gpuwhy::layer {

using vulkan::record::LayerMessage;

void hear(const VkDebugUtilsMessengerCallbackDataEXT& data, bool is_error);

namespace {

constexpr size_t most_kept = 1024;
constexpr size_t longest_text = 1 << 14;

thread_local HeardCall* current = nullptr;

// The first message of each id that no event of a capture will stand for.
struct Untied {
  // Never destroyed: programs call Vulkan from their own static destructors.
  static Untied& get() {
    static auto* const untied = new Untied;
    return *untied;
  }

  void add(LayerMessage message) {
    const std::scoped_lock lock(mutex);
    message.call.clear();
    if (const auto known = messages.find(message.id); known != messages.end()) {
      ++known->second.count;
    } else if (messages.size() < most_kept) {
      messages.emplace(message.id, message);
    }
  }

  std::mutex mutex;
  std::map<std::string, LayerMessage> messages;
};

VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                               VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                               const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*unused*/) {
  try {
    if (data->pMessageIdName != nullptr && data->pMessage != nullptr)
      hear(*data, severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT);
  } catch (const std::exception&) {
    Session::get().report_out_of_memory();
  }
  return VK_FALSE;
}

VkResult create_messenger(VkInstance handle, const VkDebugUtilsMessengerCreateInfoEXT* info,
                          const VkAllocationCallbacks* allocator, VkDebugUtilsMessengerEXT* messenger) {
  Instance& instance = Instance::of(handle);
  if (Session::get().is_waiting()) begin_listening(instance);
  return instance.next.vkCreateDebugUtilsMessengerEXT(handle, info, allocator, messenger);
}

}  // namespace

void hear(const VkDebugUtilsMessengerCallbackDataEXT& data, bool is_error) {
  HeardCall* call = current;
  if (call != nullptr && !call->forwarding_) return;
  LayerMessage message{data.pMessageIdName, is_error,
                       std::string(std::string_view(data.pMessage).substr(0, longest_text))};
  if (call == nullptr) return Untied::get().add(std::move(message));

  for (const VkDebugUtilsObjectNameInfoEXT& object : vulkan::items(data.pObjects, data.objectCount)) {
    const ObjectId id = call->device_.handles.find(object.objectType, object.objectHandle).id;
    if (id != ObjectId::none) message.objects.push_back(id);
  }
  if (call->commands_ == nullptr) {
    message.call = call->call_;
    if (call->messages_.size() < most_kept) call->messages_.push_back(std::move(message));
    return;
  }
  // The recording may never be submitted during a capture.
  Untied::get().add(message);
  message.command_buffer = call->commands_->id;
  message.offset = call->offset_;
  if (call->commands_->messages.size() < most_kept) call->commands_->messages.push_back(std::move(message));
}

void begin_listening(Instance& instance) {
  if (instance.next.vkCreateDebugUtilsMessengerEXT == nullptr || instance.listens.exchange(true)) return;
  const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
                                                                   VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
                                                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                .pfnUserCallback = on_message};
  if (instance.next.vkCreateDebugUtilsMessengerEXT(instance.handle, &info, nullptr, &instance.messenger) == VK_SUCCESS)
    hears_messages = true;
}

void end_listening(Instance& instance) {
  if (instance.messenger != VK_NULL_HANDLE)
    instance.next.vkDestroyDebugUtilsMessengerEXT(instance.handle, instance.messenger, nullptr);
}

PFN_vkVoidFunction message_hook(std::string_view name) {
  return name == "vkCreateDebugUtilsMessengerEXT" ? reinterpret_cast<PFN_vkVoidFunction>(create_messenger) : nullptr;
}

HeardCall::HeardCall(Device& device, CallRef call)
    : device_(device), outer_(std::exchange(current, this)), call_(call.name()) {}

HeardCall::HeardCall(CommandBuffer& commands, size_t offset)
    : device_(commands.device),
      outer_(std::exchange(current, this)),
      commands_(&commands),
      offset_(offset),
      forwarding_(true) {}

HeardCall::~HeardCall() {
  current = outer_;
}

void HeardCall::set_forwarding(bool forwarding) {
  if (current != nullptr) current->forwarding_ = forwarding;
}

void HeardCall::finish() {
  if (messages_.empty()) return;
  const std::scoped_lock lock(device_.mutex);
  if (device_.capturer) journal_messages(*device_.capturer);
  for (LayerMessage& message : messages_) Untied::get().add(std::move(message));
}

void journal_messages(Capturer& capturer) {
  if (current != nullptr) {
    for (const LayerMessage& message : std::exchange(current->messages_, {})) capturer.write(message);
  }
  Untied& untied = Untied::get();
  const std::scoped_lock lock(untied.mutex);
  for (const auto& [id, message] : std::exchange(untied.messages, {})) capturer.write(message);
}

}  // namespace gpuwhy::layer
