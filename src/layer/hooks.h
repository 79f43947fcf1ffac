#pragma once

#include <array>

#include "layer/device.h"

namespace gpuwhy::layer {

// What the layer does in each device-level call. A hook forwards the call itself. A call with no hook goes straight to
// the driver.
class Hooks {
 public:
  using Hook = void (*)(Device&, CallRef);
  // Writes down a command; the caller forwards it.
  using Recorder = void (*)(CommandBuffer&, CallRef);

  static const Hooks& get();

  // Takes a function or a plain lambda of a Device& and one of vulkan::args.
  template <class Args, auto Function>
  void add() {
    hooks[index(Args::call)] = [](Device& device, CallRef call) { Function(device, call.get<Args>()); };
  }
  template <class Args, auto Function>
  void add_recorder() {
    recorders[index(Args::call)] = [](CommandBuffer& commands, CallRef call) { Function(commands, call.get<Args>()); };
  }
  void add(std::initializer_list<vulkan::Call> calls, Hook hook) {
    for (const vulkan::Call call : calls) hooks[index(call)] = hook;
  }

  static size_t index(vulkan::Call call) { return static_cast<size_t>(call); }

  std::array<Hook, vulkan::call_count> hooks{};
  std::array<Recorder, vulkan::call_count> recorders{};
};

// The first gives every creating and destroying call a hook, which the others may replace.
void add_object_hooks(Hooks& hooks);
void add_command_hooks(Hooks& hooks);
void add_descriptor_hooks(Hooks& hooks);
void add_host_image_hooks(Hooks& hooks);
void add_memory_hooks(Hooks& hooks);
void add_queue_hooks(Hooks& hooks);
void add_ray_hooks(Hooks& hooks);
void add_swapchain_hooks(Hooks& hooks);
void add_wait_hooks(Hooks& hooks);

// Forwards a call of the host that changes objects, and tracks it if it succeeds.
void forward_and_track(Device& device, CallRef call);
// After a call that may have told the host that any work is finished.
void waited_for_all(Device& device);
// Writes a command into a recording as it is.
void record_command(CommandBuffer& commands, CallRef call);

}  // namespace gpuwhy::layer
