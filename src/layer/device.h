#pragma once

#include <vulkan/vk_layer.h>

#include <map>
#include <set>
#include <unordered_set>

#include "base/file_identity.h"
#include "base/hash.h"
#include "layer/instance.h"
#include "layer/progress.h"
#include "layer/submit_order.h"
#include "vulkan/codec/encode.h"
#include "vulkan/layering/handle_table.h"
#include "vulkan/state/check_records.h"
#include "vulkan/state/execution.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::layer {

using vulkan::CallRef;
using vulkan::ObjectId;

class Capturer;
struct Device;

// Markers that are open, outermost first.
struct OpenLabels {
  std::vector<std::string> of_queue;
  std::vector<std::string> of_commands;
};

struct Queue {
  VkQueue handle = VK_NULL_HANDLE;
  ObjectId id{};
  uint32_t family = 0;
  uint32_t index = 0;
  OpenLabels labels;
  // The program keeps its own threads off a queue, but knows nothing of our use of it. Taken before Device::mutex.
  std::timed_mutex mutex;
};

// What a command buffer holds. It is always kept, since a frame may submit what was recorded long before. Vulkan lets
// one thread at a time touch a command buffer, so this needs no lock.
struct CommandBuffer {
  Device& device;
  ObjectId id;
  uint64_t generation = 0;  // rises with each new recording
  WireWriter calls;
  WireWriter callstacks;                                  // only if they were asked for
  std::vector<size_t> followed;                           // where those calls start that change tracked state
  std::vector<std::shared_ptr<vulkan::Object>> retained;  // which the program may destroy once it has recorded
  std::vector<VkEvent> host_events;
  Arena scratch;
  std::vector<vulkan::record::LayerMessage> messages;

  static CommandBuffer* of(VkCommandBuffer handle);
  void restart();
};

// Memory that the program has mapped. We always map all of it, so `base` is its first byte.
struct Mapping {
  uint8_t* base = nullptr;
  ByteRange shown;        // to the program
  bool imported = false;  // from the program's own memory, and so reachable without mapping
};

// What the driver can put at the same device address again at replay, if we ask it to when the object is created.
struct Repeatable {
  bool buffers = false;
  bool structures = false;
};

// Answers the encoder from a device's live handles, without a lock.
class LiveFacts : public vulkan::Facts {
 public:
  enum class Keep : uint8_t { nothing, layouts, all };

  explicit LiveFacts(Device& device) : device_(device) {}
  LiveFacts(Device& device, Keep keep, std::vector<std::shared_ptr<vulkan::Object>>& kept)
      : device_(device), keep_(keep), kept_(&kept) {}

  ObjectId id_of(VkObjectType type, uint64_t handle) override;
  vulkan::SubpassUse subpass_use(VkRenderPass pass, uint32_t subpass) override;
  void unknown_structure(VkStructureType tag) override;

 private:
  Device& device_;
  Keep keep_ = Keep::nothing;
  std::vector<std::shared_ptr<vulkan::Object>>* kept_ = nullptr;
};

// All that the layer knows of one VkDevice.
struct Device {
  static Device& add(Instance& instance, VkPhysicalDevice physical, VkDevice handle, const VkDeviceCreateInfo& info,
                     PFN_vkGetDeviceProcAddr next_proc_address, PFN_vkSetDeviceLoaderData set_loader_data);
  // Of a device, or of one of its queues or command buffers.
  static Device& of(const void* dispatchable);
  static void remove(Device& device);

  explicit Device(Instance& owner);
  ~Device();

  // Passes a call to the next layer or the driver.
  void forward(CallRef call) const;
  // Whether this thread has forwarded a call since it last asked.
  static bool take_forwarded();

  [[nodiscard]] Queue* queue(VkQueue queue_handle) const;
  template <class T, class Handle>
  [[nodiscard]] T* live(Handle object) const {
    return static_cast<T*>(handles.find(T::object_type, vulkan::handle_value(object)).value);
  }
  template <class Handle>
  [[nodiscard]] ObjectId id_of(VkObjectType type, Handle object) const {
    return handles.find(type, vulkan::handle_value(object)).id;
  }
  // Remembers something that any capture of this device will lack. Needs no lock.
  void note(std::string text, bool prevents_replay);

  // The rest need `mutex`.

  // Tracks the one object that a successful call has created. It ends with its `parent`, if it has one.
  vulkan::Object* track_created(CallRef call, ObjectId parent = ObjectId::none);
  void track_destroyed(VkObjectType type, uint64_t object_handle);
  void destroy_children(ObjectId parent);
  // Applies a call of the host to the graph, and journals it while capturing.
  void track(CallRef call);
  // Only journals it.
  void journal(CallRef call);
  // Applies what a batch does to layouts, queries and labels. With `visit`, decodes every command and shows it.
  void follow(const SubmittedBatch& batch, const std::function<void(CallRef, const vulkan::Execution&)>& visit = {});
  void follow_label(Queue& queue, CallRef call);

  Instance& instance;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  PFN_vkGetDeviceProcAddr next_proc_address = nullptr;
  vulkan::DeviceFunctions next{};
  vulkan::Gpu gpu;  // with the queue that we borrow
  Bytes creation;
  Repeatable repeatable;
  std::vector<std::unique_ptr<Queue>> queues;
  vulkan::HandleTable<vulkan::Object, 16> handles;

  std::mutex notes_mutex;
  std::set<std::pair<std::string, bool>> notes;

  std::mutex mutex;  // guards all below
  vulkan::Graph graph;
  SubmitOrder order;
  std::unordered_map<ObjectId, std::unique_ptr<CommandBuffer>> command_buffers;
  std::unordered_map<ObjectId, Mapping> mappings;
  std::unordered_map<ObjectId, std::vector<ObjectId>> swapchain_images;  // by index
  std::unordered_set<ObjectId> acquired;                                 // swapchain images that we may touch
  std::map<ObjectId, std::map<uint32_t, Bytes>> group_handles;           // by pipeline and group
  std::multimap<ObjectId, FileIdentity> exports;                         // by memory
  std::map<Hash128, Bytes> shader_binaries;  // each that the program was given, and the call that created its shader
  std::unique_ptr<Capturer> capturer;        // while capturing
  Progress progress;

 private:
  void add_queues(const VkDeviceCreateInfo& info);
  void end(vulkan::Object& object);
  // Encodes a call into `encoded_`, and decodes it again with ids for handles.
  Result<CallRef> with_ids(CallRef call, LiveFacts facts);
  void follow(const CommandBuffer& commands, Queue& queue, vulkan::Execution& execution,
              const std::function<void(CallRef, const vulkan::Execution&)>& visit, int depth);

  uint64_t last_id_ = 0;
  std::unordered_map<ObjectId, std::unordered_set<ObjectId>> children_;
  std::unordered_map<ObjectId, ObjectId> parents_;
  std::unordered_map<ObjectId, uint32_t> duplicates_;  // a driver may give two equal objects one handle
  WireWriter encoded_;
  Arena decoded_;
};

}  // namespace gpuwhy::layer
