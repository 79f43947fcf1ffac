#pragma once

// What a layer that follows command buffers does in each call, and its record of those buffers.

#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "vulkan/codec/schema.h"

namespace gpuwhy::vulkan {

// A hook forwards the call itself, and a call with none goes straight on.
template <class Device, class CommandBuffer>
struct HookTable {
  using Host = void (*)(Device&, CallRef);
  using Command = void (*)(CommandBuffer&, CallRef);

  template <class Args, void (*Function)(Device&, Args&)>
  void add() {
    add({Args::call}, [](Device& device, CallRef call) { Function(device, call.get<Args>()); });
  }
  void add(std::initializer_list<Call> calls, Host hook) {
    for (const Call call : calls) hosts[static_cast<size_t>(call)] = hook;
  }

  std::array<Host, call_count> hosts{};
  std::array<Command, call_count> commands{};
};

// A hook that is one method of the command buffer.
template <auto Method, class CommandBuffer>
void hand_to(CommandBuffer& commands, CallRef call) {
  (commands.*Method)(call);
}

template <class CommandBuffer>
class CommandPools {
 public:
  // `suits_family` is whether the layer can add commands of its own on the pool's queues.
  void add(const args::vkCreateCommandPool& done, bool suits_family) {
    if (done.result != VK_SUCCESS) return;
    const std::scoped_lock lock(mutex_);
    pool_of(*done.pCommandPool).takes_commands =
        suits_family && (done.pCreateInfo->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) == 0;
  }

  template <class Device>
  void add_buffers(Device& device, const args::vkAllocateCommandBuffers& done) {
    if (done.result != VK_SUCCESS) return;
    const VkCommandBufferAllocateInfo& info = *done.pAllocateInfo;
    const bool is_secondary = info.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
    const std::scoped_lock lock(mutex_);
    Pool& pool = pool_of(info.commandPool);
    for (VkCommandBuffer handle : std::span(done.pCommandBuffers, info.commandBufferCount))
      pool.buffers.insert_or_assign(handle,
                                    std::make_unique<CommandBuffer>(device, handle, is_secondary, pool.takes_commands));
  }

  // These two come before their call, after which another thread may be given the same handles.
  void remove(VkCommandPool pool) {
    const std::scoped_lock lock(mutex_);
    pools_.erase(pool);
  }

  void remove_buffers(const args::vkFreeCommandBuffers& call) {
    const std::scoped_lock lock(mutex_);
    for (VkCommandBuffer handle : std::span(call.pCommandBuffers, call.commandBufferCount))
      pool_of(call.commandPool).buffers.erase(handle);
  }

 private:
  struct Pool {
    bool takes_commands = false;
    std::unordered_map<VkCommandBuffer, std::unique_ptr<CommandBuffer>> buffers;
  };

  // Not [], since clang-tidy 22 crashes on a template's subscript that is a handle.
  Pool& pool_of(VkCommandPool handle) { return pools_.try_emplace(handle).first->second; }

  std::mutex mutex_;
  std::unordered_map<VkCommandPool, Pool> pools_;
};

// For a device whose CommandPools are its `pools`. `forward` is the layer's own.
template <class Device, class CommandBuffer>
void add_buffer_hooks(HookTable<Device, CommandBuffer>& hooks) {
  hooks.add({Call::vkAllocateCommandBuffers}, [](Device& device, CallRef call) {
    forward(device, call);
    device.pools.add_buffers(device, call.get<args::vkAllocateCommandBuffers>());
  });
  hooks.add({Call::vkFreeCommandBuffers}, [](Device& device, CallRef call) {
    device.pools.remove_buffers(call.get<args::vkFreeCommandBuffers>());
    forward(device, call);
  });
}

}  // namespace gpuwhy::vulkan
