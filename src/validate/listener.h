#pragma once

#include <mutex>

#include "base/file.h"
#include "replay/objects.h"
#include "validate/validate.h"

namespace gpuwhy::validate {

// Ties the layer's messages to events, drops those about calls that are ours, and writes the rest to a file at once,
// where they outlive a crash.
class Listener {
 public:
  enum class Wanted : uint8_t {
    recorded,  // those that a call raises as it is made
    hazards,   // only synchronization's, of those
    executed,  // those that come when commands are submitted or have run
  };

  Listener(const Job& job, Wanted wanted, File& log) : job_(job), wanted_(wanted), log_(log) {}

  [[nodiscard]] replay::DeviceChoice device_choice();
  // So that a message about a creation can name what is being created.
  void watch(replay::Objects& objects);
  // Until the next of these, messages are about this call of the program, or with no event about its creations.
  void enter(std::optional<capture::EventId> event, std::string_view call);
  void leave();

  static Result<std::vector<Message>> read(const File& log);

 private:
  void hear(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
            const VkDebugUtilsMessengerCallbackDataEXT& data);
  [[nodiscard]] bool is_about_program(std::string_view function) const;

  const Job& job_;
  Wanted wanted_;
  File& log_;
  std::mutex mutex_;
  bool entered_ = false;
  std::optional<capture::EventId> event_;  // kept after leave()
  std::string_view call_;
  vulkan::ObjectId creating_{};
};

// A debug label around one command, by which the layer names it in later messages.
class EventLabel {
 public:
  EventLabel(const vulkan::Gpu& gpu, VkCommandBuffer commands, capture::EventId event);
  EventLabel(const EventLabel&) = delete;
  EventLabel& operator=(const EventLabel&) = delete;
  ~EventLabel() { gpu_.vk->vkCmdEndDebugUtilsLabelEXT(commands_); }

 private:
  const vulkan::Gpu& gpu_;
  VkCommandBuffer commands_;
};

}  // namespace gpuwhy::validate
