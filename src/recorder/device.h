#pragma once

#include <unordered_map>

#include "recorder/commands.h"
#include "recorder/objects.h"
#include "recorder/queues.h"
#include "recorder/signals.h"
#include "vulkan/layering/hooks.h"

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

  vulkan::CommandPools<CommandBuffer> pools;

  std::mutex mutex;  // guards all below
  std::unordered_map<VkRenderPass, PassPair> pass_pairs;
};

using Hooks = vulkan::HookTable<Device, CommandBuffer>;

// Passes a call on, and notes that it has been.
void forward(const Device& device, vulkan::CallRef call);

void add_command_hooks(Hooks& hooks);
void add_object_hooks(Hooks& hooks);
void add_pass_hooks(Hooks& hooks);
void add_queue_hooks(Hooks& hooks);

}  // namespace gpuwhy::recorder
