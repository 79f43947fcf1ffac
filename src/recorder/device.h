#pragma once

#include <unordered_map>

#include "recorder/commands.h"
#include "recorder/objects.h"
#include "recorder/queues.h"
#include "recorder/signals.h"

namespace gpuwhy::recorder {

// The way down the chain for one VkDevice, whether or not it could be given a record.
struct Link {
  PFN_vkGetDeviceProcAddr next_proc_address = nullptr;
  vulkan::DeviceFunctions next{};
  vulkan::Gpu gpu;
};

// All that the recorder knows of one VkDevice.
struct Device {
  Device(const Link& link, std::unique_ptr<RecordFile> file, const Abilities& offered)
      : next(link.next),
        gpu(link.gpu),
        abilities(offered),
        record(std::move(file)),
        crumbs(gpu, *record),
        objects(*record),
        queues(*this),
        witness(*record, crumbs, abilities.software) {}

  [[nodiscard]] flight::Tier tier() const { return record->facts().tier; }
  // Asks the driver what it knows, and freezes the record.
  void note_loss(std::string_view call);

  const vulkan::DeviceFunctions& next;
  const vulkan::Gpu& gpu;
  Abilities abilities;
  PFN_vkGetDeviceFaultInfoEXT get_fault = nullptr;
  std::unique_ptr<RecordFile> record;
  Crumbs crumbs;
  Objects objects;
  Queues queues;
  SignalWitness witness;

  struct Pool {
    bool takes_marks = false;
    std::unordered_map<VkCommandBuffer, std::unique_ptr<CommandBuffer>> buffers;
  };
  std::mutex mutex;  // guards all below
  std::unordered_map<VkCommandPool, Pool> pools;
  std::unordered_map<VkRenderPass, PassPair> pass_pairs;
};

// What the recorder does in each call. A hook forwards the call itself, and a call with none goes straight on.
struct Hooks {
  using Host = void (*)(Device&, vulkan::CallRef);
  using Command = void (*)(CommandBuffer&, vulkan::CallRef);

  template <class Args, void (*Function)(Device&, Args&)>
  void add() {
    add({Args::call}, [](Device& device, vulkan::CallRef call) { Function(device, call.get<Args>()); });
  }
  void add(std::initializer_list<vulkan::Call> calls, Host hook) {
    for (const vulkan::Call call : calls) hosts[static_cast<size_t>(call)] = hook;
  }

  std::array<Host, vulkan::call_count> hosts{};
  std::array<Command, vulkan::call_count> commands{};
};

// Passes a call on, and notes that it has been.
void forward(const Device& device, vulkan::CallRef call);

void add_command_hooks(Hooks& hooks);
void add_object_hooks(Hooks& hooks);
void add_pass_hooks(Hooks& hooks);
void add_queue_hooks(Hooks& hooks);

}  // namespace gpuwhy::recorder
