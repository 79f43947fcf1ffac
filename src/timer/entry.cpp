// What the loader sees of the timer, and the lives of instances and devices.

#include "timer/device.h"
#include "vulkan/layering/links.h"

namespace gpuwhy::timer {
namespace {

using namespace vulkan;

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr next_proc_address = nullptr;
  InstanceFunctions next{};
};

struct Timed {
  Link link;
  std::unique_ptr<Device> device;  // null if there is nobody to tell
};

const Hooks& all_hooks() {
  static const Hooks all = [] {
    Hooks made;
    for (const auto add : {add_object_hooks, add_command_hooks, add_queue_hooks}) add(made);
    return made;
  }();
  return all;
}

thread_local bool has_forwarded = false;

// The driver may lack VK_EXT_debug_marker, which we offer ourselves.
void pass_on(const DeviceFunctions& next, CallRef call) {
  if (call.available_in(next)) call.invoke(next);
}

// These keep exceptions from the program. Only memory can run out, and then some times are missing.
struct Timing {
  static void host(const void* dispatchable, CallRef call) noexcept {
    const auto& timed = owner_of<Timed>(dispatchable);
    if (!timed.device) return pass_on(timed.link.next, call);
    has_forwarded = false;
    try {
      all_hooks().hosts[static_cast<size_t>(call.call())](*timed.device, call);
    } catch (const std::exception&) {
      if (!has_forwarded) pass_on(timed.link.next, call);
    }
  }

  static void command(VkCommandBuffer handle, CallRef call) noexcept {
    CommandBuffer* commands = CommandBuffer::of(handle);
    if (commands == nullptr) return pass_on(owner_of<Timed>(handle).link.next, call);
    has_forwarded = false;
    try {
      all_hooks().commands[static_cast<size_t>(call.call())](*commands, call);
    } catch (const std::exception&) {
      if (!has_forwarded) pass_on(commands->device.next, call);
    }
  }
};

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* handle) {
  return guarded([&] {
    // Calibrated timestamps depend on it.
    VkInstanceCreateInfo changed = *info;
    std::vector<const char*> names;
    enable_extension(changed, names, VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    auto instance = std::make_unique<Instance>();
    if (const VkResult result = create_next_instance(changed, allocator, handle, *instance); result != VK_SUCCESS)
      return result;
    add_owner(*handle, std::move(instance));
    return VK_SUCCESS;
  });
}

void destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  const std::unique_ptr<Instance> instance(&owner_of<Instance>(handle));
  forget_owner<Instance>(handle);
  instance->next.vkDestroyInstance(handle, allocator);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  return guarded([&] {
    const auto& instance = owner_of<Instance>(physical);
    const std::optional<DeviceLink> next = take_device_link(*info, instance.handle);
    if (!next) return VK_ERROR_INITIALIZATION_FAILED;
    const auto find = [&](const char* name) { return next->instance_proc_address(instance.handle, name); };
    Launcher* launcher = Launcher::get();
    DeviceCreation creation(instance.next, find, physical, *info, launcher != nullptr && launcher->board->statistics);
    if (const VkResult result = next->create(physical, &creation.info, allocator, handle); result != VK_SUCCESS)
      return result;

    auto timed = std::make_unique<Timed>(Link{&instance.next, physical, next->device_proc_address});
    Link& down = timed->link;
    down.next = load_functions(*handle, down.next_proc_address);
    load_debug_utils(down.next, instance.handle, instance.next_proc_address);
    if (!creation.abilities.has_debug_marker) {
      down.next.vkDebugMarkerSetObjectNameEXT = nullptr;
      down.next.vkDebugMarkerSetObjectTagEXT = nullptr;
    }
    down.gpu = {.vk = &down.next, .device = *handle, .set_loader_data = next->set_loader_data};
    instance.next.vkGetPhysicalDeviceMemoryProperties(physical, &down.gpu.memory);
    if (std::unique_ptr<Outlet> outlet = launcher != nullptr ? Outlet::open(*launcher) : nullptr)
      timed->device = std::make_unique<Device>(down, *launcher, std::move(outlet), creation);
    add_owner(*handle, std::move(timed));
    return VK_SUCCESS;
  });
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const std::unique_ptr<Timed> timed(&owner_of<Timed>(handle));
  if (timed->device) {
    // The program need not have waited for our last command buffer.
    timed->link.next.vkDeviceWaitIdle(handle);
    guarded([&] {
      timed->device->collect();
      timed->device->outlet->send(feed::Goodbye{});
      return VK_SUCCESS;
    });
  }
  timed->device.reset();
  forget_owner<Timed>(handle);
  timed->link.next.vkDestroyDevice(handle, allocator);
}

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name);

PFN_vkVoidFunction device_function(std::string_view name, PFN_vkVoidFunction next) {
  const std::optional<Call> call = schema::find_call(name);
  if (call == Call::vkGetDeviceProcAddr) return reinterpret_cast<PFN_vkVoidFunction>(get_device_proc_address);
  if (call == Call::vkDestroyDevice) return reinterpret_cast<PFN_vkVoidFunction>(destroy_device);
  if (!call || (next == nullptr && !name.contains("DebugMarker"))) return next;
  const auto index = static_cast<size_t>(*call);
  const bool is_hooked = all_hooks().hosts[index] != nullptr || all_hooks().commands[index] != nullptr;
  return is_hooked ? thunk_for<Timing>(*call) : next;
}

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name) {
  return device_function(name, owner_of<Timed>(handle).link.next_proc_address(handle, name));
}

constexpr PFN_vkGetInstanceProcAddr get_instance_proc_address =
    find_for_instance<Instance, create_instance, destroy_instance, create_device, device_function>;

}  // namespace

void forward(const Device& device, CallRef call) {
  has_forwarded = true;
  pass_on(device.next, call);
}

}  // namespace gpuwhy::timer

extern "C" [[gnu::visibility("default")]] VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* negotiated) {  // NOLINT(readability-*)
  return gpuwhy::vulkan::negotiate(*negotiated, gpuwhy::timer::get_instance_proc_address,
                                   gpuwhy::timer::get_device_proc_address);
}
