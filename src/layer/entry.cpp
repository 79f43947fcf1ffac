// What the loader sees of the layer: one exported function, and through it a function for each call that we intercept.

#include <vulkan/vk_layer.h>

#include "layer/callstacks.h"
#include "layer/device_choice.h"
#include "layer/frame_boundary.h"
#include "layer/hooks.h"
#include "layer/live/questions.h"
#include "layer/messages.h"
#include "layer/program_marks.h"
#include "layer/session.h"
#include "vulkan/layering/links.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// These two keep exceptions from the program, which runs on without being captured.
void run_hook(const void* dispatchable, CallRef call) noexcept {
  Device& device = Device::of(dispatchable);
  Device::take_forwarded();
  try {
    std::optional<HeardCall> heard;
    if (hears_messages && call.call() != Call::vkDestroyDevice) heard.emplace(device, call);
    Hooks::get().hooks[Hooks::index(call.call())](device, call);
    if (heard) heard->finish();
  } catch (const std::exception&) {
    Session::get().report_out_of_memory();
    if (!Device::take_forwarded()) device.forward(call);
  }
}

void run_recorder(VkCommandBuffer handle, CallRef call) noexcept {
  CommandBuffer* commands = CommandBuffer::of(handle);
  const size_t offset = commands != nullptr ? commands->calls.size() : 0;
  try {
    if (commands != nullptr) Hooks::get().recorders[Hooks::index(call.call())](*commands, call);
  } catch (const std::exception&) {
    Session::get().report_out_of_memory();
  }
  std::optional<HeardCall> heard;
  // Beginning a command buffer is no command of it.
  if (hears_messages && commands != nullptr && commands->calls.size() > offset) heard.emplace(*commands, offset);
  // The driver may lack VK_EXT_debug_marker, which we offer ourselves.
  const DeviceFunctions& next = commands != nullptr ? commands->device.next : Device::of(handle).next;
  if (call.available_in(next)) call.invoke(next);
}

struct Capturing {
  static constexpr auto host = run_hook;
  static constexpr auto command = run_recorder;
};

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name);

// Ours where we intercept the call and the rest of the chain has it, else the chain's own.
PFN_vkVoidFunction device_function(std::string_view name, PFN_vkVoidFunction next) {
  const std::optional<Call> call = schema::find_call(name);
  if (call == Call::vkGetDeviceProcAddr) return reinterpret_cast<PFN_vkVoidFunction>(get_device_proc_address);
  if (!call || (next == nullptr && !name.contains("DebugMarker"))) return next;
  const size_t index = Hooks::index(*call);
  return Hooks::get().hooks[index] != nullptr || Hooks::get().recorders[index] != nullptr ? thunk_for<Capturing>(*call)
                                                                                          : next;
}

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name) {
  return device_function(name, Device::of(handle).next_proc_address(handle, name));
}

PFN_vkVoidFunction instance_function(std::string_view name) {
  for (const auto find : {device_choice_hook, frame_boundary_hook, instance_hook, message_hook}) {
    if (const PFN_vkVoidFunction hook = find(name)) return hook;
  }
  return nullptr;
}

PFN_vkVoidFunction VKAPI_CALL get_instance_proc_address(VkInstance handle, const char* text) {
  const std::string_view name = text;
  if (name == "vkGetInstanceProcAddr") return reinterpret_cast<PFN_vkVoidFunction>(get_instance_proc_address);
  if (name == "vkCreateInstance" || name == "vkCreateDevice") return instance_function(name);
  if (handle == VK_NULL_HANDLE) return nullptr;
  const PFN_vkVoidFunction next = Instance::of(handle).next_proc_address(handle, text);
  const PFN_vkVoidFunction hook = instance_function(name);
  return hook != nullptr && next != nullptr ? hook : device_function(name, next);
}

Hooks all_hooks() {
  Hooks hooks;
  add_object_hooks(hooks);
  add_command_hooks(hooks);
  add_descriptor_hooks(hooks);
  add_host_image_hooks(hooks);
  add_memory_hooks(hooks);
  add_queue_hooks(hooks);
  add_ray_hooks(hooks);
  add_swapchain_hooks(hooks);
  add_wait_hooks(hooks);
  // These wrap hooks of the others.
  add_question_hooks(hooks);
  add_callstack_hooks(hooks);
  add_program_mark_hooks(hooks);
  return hooks;
}

}  // namespace

const Hooks& Hooks::get() {
  static const Hooks hooks = all_hooks();
  return hooks;
}

}  // namespace gpuwhy::layer

extern "C" [[gnu::visibility("default")]] VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* negotiated) {  // NOLINT(readability-*)
  return gpuwhy::vulkan::negotiate(*negotiated, gpuwhy::layer::get_instance_proc_address,
                                   gpuwhy::layer::get_device_proc_address);
}
