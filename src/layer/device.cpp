#include "layer/device.h"

#include "layer/capturer.h"
#include "layer/messages.h"
#include "vulkan/codec/decode.h"
#include "vulkan/layering/loader.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// A program that begins markers and never ends them must not make us grow.
constexpr size_t most_open_labels = 64;

thread_local bool forwarded = false;

// Never destroyed: programs call Vulkan from their own static destructors.
HandleTable<Device, 4>& all_devices() {
  static auto* const table = new HandleTable<Device, 4>;
  return *table;
}

HandleTable<CommandBuffer, 12>& all_command_buffers() {
  static auto* const table = new HandleTable<CommandBuffer, 12>;
  return *table;
}

// Replay makes no use of these, and keeping them would chain each old swapchain to the next for ever.
bool is_needed_at_replay(VkObjectType type) {
  return type != VK_OBJECT_TYPE_SWAPCHAIN_KHR && type != VK_OBJECT_TYPE_PIPELINE_CACHE &&
         type != VK_OBJECT_TYPE_DESCRIPTOR_POOL && type != VK_OBJECT_TYPE_COMMAND_POOL;
}

}  // namespace

CommandBuffer* CommandBuffer::of(VkCommandBuffer handle) {
  return all_command_buffers().find(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_value(handle)).value;
}

void CommandBuffer::restart() {
  ++generation;
  calls.clear();
  callstacks.clear();
  followed.clear();
  retained.clear();
  host_events.clear();
  messages.clear();
}

ObjectId LiveFacts::id_of(VkObjectType type, uint64_t handle) {
  const auto [object, id] = device_.handles.find(type, handle);
  const bool keep =
      keep_ == Keep::all ? is_needed_at_replay(type) : keep_ == Keep::layouts && type == VK_OBJECT_TYPE_PIPELINE_LAYOUT;
  if (keep && object != nullptr && (kept_->empty() || kept_->back().get() != object)) {
    kept_->push_back(object->shared_from_this());
  }
  return id;
}

SubpassUse LiveFacts::subpass_use(VkRenderPass pass, uint32_t subpass) {
  const auto* found = device_.live<RenderPass>(pass);
  if (found == nullptr || subpass >= found->layout.subpasses.size()) return {};
  const Subpass& used = found->layout.subpasses[subpass];
  return {.color = !used.colors.empty(), .depth_stencil = used.depth != VK_ATTACHMENT_UNUSED};
}

void LiveFacts::unknown_structure(VkStructureType tag) {
  if (tag == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO) return;
  const std::string_view name = schema::enumerator_name("VkStructureType", tag);
  device_.note(std::format("a chained structure that gpuwhy does not know was left out ({})",
                           name.empty() ? std::to_string(tag) : std::string(name)),
               false);
}

Device::Device(Instance& owner) : instance(owner) {}

Device::~Device() {
  capturer.reset();
  for (const auto& [id, commands] : command_buffers) {
    all_command_buffers().erase(VK_OBJECT_TYPE_COMMAND_BUFFER, graph.find(id)->handle);
  }
}

Device& Device::add(Instance& instance, VkPhysicalDevice physical, VkDevice handle, const VkDeviceCreateInfo& info,
                    PFN_vkGetDeviceProcAddr next_proc_address, PFN_vkSetDeviceLoaderData set_loader_data) {
  auto device = std::make_unique<Device>(instance);
  device->physical = physical;
  device->next_proc_address = next_proc_address;
  device->next = load_functions(handle, next_proc_address);
  load_debug_utils(device->next, instance.handle, instance.next_proc_address);
  device->gpu = {.vk = &device->next, .device = handle, .set_loader_data = set_loader_data};
  instance.next.vkGetPhysicalDeviceMemoryProperties(physical, &device->gpu.memory);
  device->add_queues(info);

  args::vkCreateDevice call{.pCreateInfo = &info};
  LiveFacts facts(*device);
  encode(call, facts, device->encoded_);
  device->creation = device->encoded_.copy();
  for (const char* name : items(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    if (schema::find_extension(name) == nullptr) {
      device->note(std::format("the program enabled {}, which gpuwhy hides because it cannot replay it", name), true);
    }
  }
  all_devices().insert(VK_OBJECT_TYPE_DEVICE, dispatch_key(handle), {device.get()});
  return *device.release();
}

void Device::add_queues(const VkDeviceCreateInfo& info) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(instance.next.vkGetPhysicalDeviceQueueFamilyProperties, physical);
  // We borrow the queue that can do most: samples are read by drawing, and acceleration structures need compute.
  const auto rank = [&](uint32_t family) {
    const VkQueueFlags flags = families[family].queueFlags;
    return std::pair(flags & VK_QUEUE_GRAPHICS_BIT, flags & VK_QUEUE_COMPUTE_BIT);
  };
  for (const VkDeviceQueueCreateInfo& family : items(info.pQueueCreateInfos, info.queueCreateInfoCount)) {
    for (uint32_t index = 0;
         index < family.queueCount && family.flags == 0 && family.queueFamilyIndex < families.size(); ++index) {
      Queue& queue = *queues.emplace_back(std::make_unique<Queue>());
      queue.id = ObjectId{++last_id_};
      queue.family = family.queueFamilyIndex;
      queue.index = index;
      next.vkGetDeviceQueue(gpu.device, queue.family, index, &queue.handle);
      gpu.set_loader_data(gpu.device, queue.handle);
      handles.insert(VK_OBJECT_TYPE_QUEUE, handle_value(queue.handle),
                     {&graph.add(queue.id, VK_OBJECT_TYPE_QUEUE), queue.id});

      if (gpu.queue == VK_NULL_HANDLE || rank(queue.family) > rank(gpu.family)) {
        gpu.queue = queue.handle;
        gpu.family = queue.family;
        gpu.can_draw = (families[queue.family].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
      }
    }
  }
}

Device& Device::of(const void* dispatchable) {
  return *all_devices().find(VK_OBJECT_TYPE_DEVICE, dispatch_key(dispatchable)).value;
}

void Device::remove(Device& device) {
  all_devices().erase(VK_OBJECT_TYPE_DEVICE, dispatch_key(device.gpu.device));
  delete &device;
}

void Device::forward(CallRef call) const {
  forwarded = true;
  if (!hears_messages) return call.invoke(next);
  HeardCall::set_forwarding(true);
  call.invoke(next);
  HeardCall::set_forwarding(false);
}

bool Device::take_forwarded() {
  return std::exchange(forwarded, false);
}

Queue* Device::queue(VkQueue queue_handle) const {
  const auto found = std::ranges::find(queues, queue_handle, [](const auto& queue) { return queue->handle; });
  return found != queues.end() ? found->get() : nullptr;
}

void Device::note(std::string text, bool prevents_replay) {
  const std::scoped_lock lock(notes_mutex);
  notes.emplace(std::move(text), prevents_replay);
}

Result<CallRef> Device::with_ids(CallRef call, LiveFacts facts) {
  encoded_.clear();
  decoded_.reset();
  encode(call, facts, encoded_);
  Result<CallRef> decoded = decode(encoded_.bytes(), decoded_);
  if (!decoded) note(std::format("the program called {} with a null pointer that Vulkan forbids", call.name()), true);
  return decoded;
}

Object* Device::track_created(CallRef call, ObjectId parent) {
  const schema::Member& output = *created_member(call.call());
  const auto type = static_cast<VkObjectType>(output.detail);
  const uint64_t handle = *load<const uint64_t*>(static_cast<const uint8_t*>(call.arguments()) + output.offset);
  if (handle == 0) return nullptr;
  if (const auto [existing, id] = handles.find(type, handle); existing != nullptr) {
    ++duplicates_[id];
    return nullptr;
  }

  // The id must be known while the call is encoded, which is before there is an object.
  const ObjectId id{++last_id_};
  handles.insert(type, handle, {nullptr, id});
  std::vector<std::shared_ptr<Object>> needs;
  const Result<CallRef> decoded = with_ids(call, LiveFacts(*this, LiveFacts::Keep::all, needs));
  handles.erase(type, handle);
  Object* object = decoded ? graph.create(*decoded) : nullptr;
  if (object == nullptr) return nullptr;

  object->handle = handle;
  object->creation = encoded_.copy();
  object->needs = std::move(needs);
  handles.insert(type, handle, {object, id});
  if (parent != ObjectId::none) {
    children_[parent].insert(id);
    parents_[id] = parent;
  }
  if (type == VK_OBJECT_TYPE_COMMAND_BUFFER) {
    const auto& commands = command_buffers[id] = std::make_unique<CommandBuffer>(*this, id);
    all_command_buffers().insert(type, handle, {commands.get(), id});
  }
  if (capturer) capturer->write(record::EncodedCall{object->creation});
  return object;
}

void Device::track_destroyed(VkObjectType type, uint64_t object_handle) {
  const auto [object, id] = handles.find(type, object_handle);
  if (object == nullptr) return;
  if (const auto shared = duplicates_.find(id); shared != duplicates_.end()) {
    if (--shared->second == 0) duplicates_.erase(shared);
    return;
  }
  if (const auto parent = parents_.find(id); parent != parents_.end()) children_[parent->second].erase(id);
  destroy_children(id);
  end(*object);
}

void Device::destroy_children(ObjectId parent) {
  const auto children = children_.extract(parent);
  if (children.empty()) return;
  for (const ObjectId child : children.mapped()) end(*graph.find(child));
}

void Device::end(Object& object) {
  handles.erase(object.type, object.handle);
  parents_.erase(object.id);
  switch (object.type) {
    case VK_OBJECT_TYPE_COMMAND_BUFFER:
      all_command_buffers().erase(object.type, object.handle);
      command_buffers.erase(object.id);
      break;
    case VK_OBJECT_TYPE_DEVICE_MEMORY:
      progress.freed_addresses = progress.freed_addresses || graph.uses_addresses();
      mappings.erase(object.id);
      exports.erase(object.id);
      break;
    case VK_OBJECT_TYPE_BUFFER:
      if (capturer) capturer->destroyed(static_cast<Buffer&>(object));
      break;
    case VK_OBJECT_TYPE_SEMAPHORE: order.forget(object.id); break;
    case VK_OBJECT_TYPE_SWAPCHAIN_KHR: swapchain_images.erase(object.id); break;
    case VK_OBJECT_TYPE_PIPELINE: group_handles.erase(object.id); break;
    case VK_OBJECT_TYPE_IMAGE: acquired.erase(object.id); break;
    default: break;
  }
  graph.destroy(object);
}

void Device::track(CallRef call) {
  if (const Result<CallRef> decoded = with_ids(call, LiveFacts(*this))) {
    graph.update(*decoded);
    if (capturer) capturer->write(record::EncodedCall{encoded_.bytes()});
  }
}

void Device::journal(CallRef call) {
  if (capturer && with_ids(call, LiveFacts(*this))) capturer->write(record::EncodedCall{encoded_.bytes()});
}

void Device::follow_label(Queue& queue, CallRef call) {
  const std::optional<Label> label = label_in(call);
  if (!label) return;
  std::vector<std::string>& open = label->of_queue ? queue.labels.of_queue : queue.labels.of_commands;
  if (label->action == Label::Action::end && !open.empty()) open.pop_back();
  if (label->action != Label::Action::begin) return;
  if (open.size() == most_open_labels) open.erase(open.begin());
  open.emplace_back(label->name);
}

void Device::follow(const SubmittedBatch& batch, const std::function<void(CallRef, const Execution&)>& visit) {
  Execution execution(graph, batch.queue->family);
  for (const ObjectId id : batch.command_buffers) {
    const auto found = command_buffers.find(id);
    if (found != command_buffers.end()) follow(*found->second, *batch.queue, execution, visit, 0);
  }
}

void Device::follow(const CommandBuffer& commands, Queue& queue, Execution& execution,
                    const std::function<void(CallRef, const Execution&)>& visit, int depth) {
  if (capturer) capturer->journal_recording(commands);
  Arena arena;
  const auto follow_next = [&](WireReader& in) {
    arena.reset();
    const Result<CallRef> call = decode(in, arena);
    if (!call) return note("the program recorded a command with a null pointer that Vulkan forbids", true);
    execution.apply(*call);
    follow_label(queue, *call);
    if (visit) visit(*call, execution);
    const auto* execute = call->as<args::vkCmdExecuteCommands>();
    if (execute == nullptr || depth == deepest_secondary) return;
    for (VkCommandBuffer secondary : items(execute->pCommandBuffers, execute->commandBufferCount)) {
      const auto found = command_buffers.find(id_in(secondary));
      if (found != command_buffers.end()) follow(*found->second, queue, execution, visit, depth + 1);
    }
  };
  if (visit) {
    for (WireReader in(commands.calls.bytes()); !in.at_end();) follow_next(in);
    return;
  }
  for (const size_t offset : commands.followed) {
    WireReader in(commands.calls.bytes().subspan(offset));
    follow_next(in);
  }
}

}  // namespace gpuwhy::layer
