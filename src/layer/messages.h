#pragma once

// Keeps what a validation layer under ours says about the program's calls, but not about our own.

#include <atomic>

#include "layer/device.h"

namespace gpuwhy::layer {

// Whether any instance has our messenger. Until then, none of this costs a call anything.
inline std::atomic<bool> hears_messages;

void begin_listening(Instance& instance);
void end_listening(Instance& instance);
// A program that listens for messages itself gets our messenger too.
PFN_vkVoidFunction message_hook(std::string_view name);

// While it lasts, this thread's messages are about one call of the program. In a hook they count only during
// Device::forward, as all else that a hook does is ours.
class HeardCall {
 public:
  HeardCall(Device& device, CallRef call);
  HeardCall(CommandBuffer& commands, size_t offset);
  HeardCall(const HeardCall&) = delete;
  HeardCall& operator=(const HeardCall&) = delete;
  ~HeardCall();

  static void set_forwarding(bool forwarding);
  // Once the hook has returned, with the device not locked.
  void finish();

 private:
  friend void hear(const VkDebugUtilsMessengerCallbackDataEXT& data, bool is_error);
  friend void journal_messages(Capturer& capturer);

  Device& device_;
  HeardCall* outer_;
  std::string_view call_;
  CommandBuffer* commands_ = nullptr;
  size_t offset_ = 0;
  bool forwarding_ = false;
  std::vector<vulkan::record::LayerMessage> messages_;
};

// Those of this thread's call, and all that are tied to none.
void journal_messages(Capturer& capturer);

}  // namespace gpuwhy::layer
