// What the loader sees of the flight recorder, and the lives of instances and devices.

#include <set>

#include "recorder/device.h"
#include "vulkan/layering/links.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr next_proc_address = nullptr;
  InstanceFunctions next{};
  std::once_flag listening;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  std::mutex mutex;
  std::set<Device*> reporting;  // a report of a binding does not say whose it is
};

struct Watched {
  Instance* instance = nullptr;
  Link link;
  std::unique_ptr<Device> device;  // null if it could not be given a record
};

const Hooks& hooks() {
  static const Hooks all = [] {
    Hooks made;
    for (const auto add : {add_command_hooks, add_object_hooks, add_pass_hooks, add_queue_hooks}) add(made);
    return made;
  }();
  return all;
}

thread_local bool has_forwarded = false;

// These keep exceptions from the program. Only memory can run out, and then the record lacks something.
struct Recorder {
  static void host(const void* dispatchable, CallRef call) noexcept {
    const auto& watched = owner_of<Watched>(dispatchable);
    if (!watched.device) return call.invoke(watched.link.next);
    Device& device = *watched.device;
    has_forwarded = false;
    try {
      hooks().hosts[static_cast<size_t>(call.call())](device, call);
      if (call.result() == VK_ERROR_DEVICE_LOST) device.note_loss(call.name());
    } catch (const std::exception&) {
      if (!has_forwarded) forward(device, call);
    }
  }

  static void command(VkCommandBuffer handle, CallRef call) noexcept {
    CommandBuffer* commands = CommandBuffer::of(handle);
    if (commands == nullptr) return call.invoke(owner_of<Watched>(handle).link.next);
    has_forwarded = false;
    try {
      hooks().commands[static_cast<size_t>(call.call())](*commands, call);
    } catch (const std::exception&) {
      if (!has_forwarded) forward(commands->device, call);
    }
  }
};

VkBool32 VKAPI_CALL hear_binding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                 VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                 const VkDebugUtilsMessengerCallbackDataEXT* data, void* context) {
  const auto* binding = find_in_chain<VkDeviceAddressBindingCallbackDataEXT>(
      data->pNext, VK_STRUCTURE_TYPE_DEVICE_ADDRESS_BINDING_CALLBACK_DATA_EXT);
  if (binding == nullptr || data->objectCount == 0) return VK_FALSE;
  guarded([&] {
    auto& instance = *static_cast<Instance*>(context);
    const std::scoped_lock lock(instance.mutex);
    for (Device* device : instance.reporting)
      device->objects.report(data->pObjects->objectType, data->pObjects->objectHandle, *binding);
    return VK_SUCCESS;
  });
  return VK_FALSE;
}

void listen_for_bindings(Instance& instance, Device& device) {
  if (instance.next.vkCreateDebugUtilsMessengerEXT == nullptr) return;
  std::call_once(instance.listening, [&] {
    const VkDebugUtilsMessengerCreateInfoEXT info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT,
        .pfnUserCallback = hear_binding,
        .pUserData = &instance};
    instance.next.vkCreateDebugUtilsMessengerEXT(instance.handle, &info, nullptr, &instance.messenger);
  });
  const std::scoped_lock lock(instance.mutex);
  instance.reporting.insert(&device);
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* handle) {
  return guarded([&] {
    // The loader gives each driver only those that it has.
    VkInstanceCreateInfo changed = *info;
    std::vector<const char*> names;
    for (const char* name : {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME,
                             VK_KHR_EXTERNAL_MEMORY_CAPABILITIES_EXTENSION_NAME})
      enable_extension(changed, names, name);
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
  if (instance->messenger != VK_NULL_HANDLE)
    instance->next.vkDestroyDebugUtilsMessengerEXT(handle, instance->messenger, nullptr);
  instance->next.vkDestroyInstance(handle, allocator);
}

flight::Tier tier_for(const Abilities& abilities) {
  if (std::getenv(flight::precise_variable) != nullptr) return flight::Tier::precise;  // NOLINT(concurrency-mt-unsafe)
  if (abilities.buffer_markers) return flight::Tier::buffer_markers;
  return abilities.checkpoints ? flight::Tier::checkpoints : flight::Tier::edges;
}

std::unique_ptr<Device> begin_recording(const Watched& watched, VkPhysicalDevice physical, const DeviceCreation& made) {
  std::unique_ptr<RecordFile> record = RecordFile::create();
  if (!record) return nullptr;
  record->facts().gpu = made.gpu;
  record->facts().tier = tier_for(made.abilities);
  auto device = std::make_unique<Device>(watched.link, std::move(record), made.abilities);
  std::set<uint32_t> families;
  for (const auto& one : items(made.info.pQueueCreateInfos, made.info.queueCreateInfoCount))
    families.insert(one.queueFamilyIndex);
  const PFN_vkGetDeviceProcAddr get = watched.link.next_proc_address;
  if (!device->crumbs.create(made.abilities, std::vector(families.begin(), families.end()), get)) return nullptr;
  device->queues.create(made.info, enumerate<VkQueueFamilyProperties>(
                                       watched.instance->next.vkGetPhysicalDeviceQueueFamilyProperties, physical));
  if (made.abilities.faults)
    device->get_fault =
        reinterpret_cast<PFN_vkGetDeviceFaultInfoEXT>(get(device->gpu.device, "vkGetDeviceFaultInfoEXT"));
  if (made.abilities.bindings) listen_for_bindings(*watched.instance, *device);
  return device;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  return guarded([&] {
    auto& instance = owner_of<Instance>(physical);
    const std::optional<DeviceLink> next = take_device_link(*info, instance.handle);
    if (!next) return VK_ERROR_INITIALIZATION_FAILED;
    const DeviceCreation creation(instance.next, physical, *info);
    {
      const DriverThreads started_here;
      if (const VkResult result = next->create(physical, &creation.info, allocator, handle); result != VK_SUCCESS)
        return result;
    }
    auto watched = std::make_unique<Watched>(&instance);
    Link& down = watched->link;
    down.next_proc_address = next->device_proc_address;
    down.next = load_functions(*handle, down.next_proc_address);
    load_debug_utils(down.next, instance.handle, instance.next_proc_address);
    down.gpu = {.vk = &down.next, .device = *handle, .set_loader_data = next->set_loader_data};
    instance.next.vkGetPhysicalDeviceMemoryProperties(physical, &down.gpu.memory);
    watched->device = begin_recording(*watched, physical, creation);
    if (!watched->device)
      std::fputs("gpuwhy: there is no room for a flight record, so this device is not watched\n", stderr);
    add_owner(*handle, std::move(watched));
    return VK_SUCCESS;
  });
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const std::unique_ptr<Watched> watched(&owner_of<Watched>(handle));
  // A program need not have waited for our last command buffer, if it knows by an event that its own have finished.
  if (watched->device && watched->link.next.vkDeviceWaitIdle(handle) == VK_ERROR_DEVICE_LOST)
    watched->device->note_loss("vkDestroyDevice");
  {
    const std::scoped_lock lock(watched->instance->mutex);
    watched->instance->reporting.erase(watched->device.get());
  }
  watched->device.reset();
  forget_owner<Watched>(handle);
  watched->link.next.vkDestroyDevice(handle, allocator);
}

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name);

PFN_vkVoidFunction device_function(std::string_view name, PFN_vkVoidFunction next) {
  const std::optional<Call> call = schema::find_call(name);
  if (call == Call::vkGetDeviceProcAddr) return reinterpret_cast<PFN_vkVoidFunction>(get_device_proc_address);
  if (call == Call::vkDestroyDevice) return reinterpret_cast<PFN_vkVoidFunction>(destroy_device);
  if (!call || next == nullptr) return next;
  const auto index = static_cast<size_t>(*call);
  return hooks().hosts[index] != nullptr || hooks().commands[index] != nullptr ? thunk_for<Recorder>(*call) : next;
}

PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice handle, const char* name) {
  return device_function(name, owner_of<Watched>(handle).link.next_proc_address(handle, name));
}

constexpr PFN_vkGetInstanceProcAddr get_instance_proc_address =
    find_for_instance<Instance, create_instance, destroy_instance, create_device, device_function>;

}  // namespace

void forward(const Device& device, CallRef call) {
  has_forwarded = true;
  call.invoke(device.next);
}

}  // namespace gpuwhy::recorder

extern "C" [[gnu::visibility("default")]] VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* negotiated) {  // NOLINT(readability-*)
  return gpuwhy::vulkan::negotiate(*negotiated, gpuwhy::recorder::get_instance_proc_address,
                                   gpuwhy::recorder::get_device_proc_address);
}
