#pragma once

#include <unordered_map>

#include "timer/abilities.h"
#include "timer/hud.h"
#include "timer/queue.h"
#include "vulkan/layering/handle_table.h"
#include "vulkan/layering/hooks.h"

namespace gpuwhy::timer {

// The way down the chain for one VkDevice, whether or not it is timed.
struct Link {
  const vulkan::InstanceFunctions* instance = nullptr;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  PFN_vkGetDeviceProcAddr next_proc_address = nullptr;
  vulkan::DeviceFunctions next{};
  vulkan::Gpu gpu;
};

// All that the timer knows of one VkDevice.
struct Device {
  Device(const Link& down, Launcher& by, std::unique_ptr<Outlet> opened, DeviceCreation& creation);

  [[nodiscard]] Queue* queue(VkQueue handle) const;
  // Reports all work that has finished.
  void collect() const;

  [[nodiscard]] const ViewMasks* view_masks_of(VkRenderPass pass) const {
    return facts.find(VK_OBJECT_TYPE_RENDER_PASS, vulkan::handle_value(pass)).value;
  }
  template <class Region>
  [[nodiscard]] uint64_t bytes_in(VkImage image, std::span<const Region> regions) const {
    uint64_t texels = 0;
    for (const Region& one : regions) {
      const uint32_t layers = one.imageSubresource.layerCount;
      texels += uint64_t{one.imageExtent.width} * one.imageExtent.height * one.imageExtent.depth *
                (layers != VK_REMAINING_ARRAY_LAYERS ? layers : 1);
    }
    return texels * std::to_underlying(facts.find(VK_OBJECT_TYPE_IMAGE, vulkan::handle_value(image)).id) / 8;
  }

  const Link& link;
  const vulkan::DeviceFunctions& next;
  const vulkan::Gpu& gpu;
  Launcher& launcher;
  const feed::Board& board;
  const Abilities abilities;
  const std::unique_ptr<Outlet> outlet;
  const bool may_have_frames;
  const uint64_t created = feed::clock_ns();
  // What recording must know, without a lock: a render pass's view masks, and as its id an image's bits per texel.
  vulkan::HandleTable<const ViewMasks, 12> facts;
  std::atomic<bool> program_has_statistics;
  QueryStock stamps;
  QueryStock render_statistics;
  QueryStock compute_statistics;
  std::vector<std::unique_ptr<Queue>> queues;
  Hud hud;

  vulkan::CommandPools<CommandBuffer> pools;

  std::mutex mutex;  // guards all below
  std::unordered_multimap<VkRenderPass, ViewMasks> view_masks;
  std::unordered_map<VkSwapchainKHR, VkPresentModeKHR> present_modes;
  uint64_t last_frame_end = 0;
  uint64_t last_submit_end = 0;
  uint64_t pauses_at_frame = 0;
  uint64_t pauses_at_submit = 0;
  bool at_boundary = false;  // a frame boundary ended the last frame, and nothing has been submitted since
};

using Hooks = vulkan::HookTable<Device, CommandBuffer>;

// Passes a call on, and notes that it has been.
void forward(const Device& device, vulkan::CallRef call);
// The same, and gives the record of it, for the caller to add to and send.
feed::HostCall forward_timed(const Device& device, vulkan::CallRef call, feed::Activity activity);
// For calls that are many and mostly quick.
void send_if_slow(const Device& device, const feed::HostCall& timed);

// Each forwards its call, and reports the objects.
void create_object(Device& device, vulkan::CallRef call);
void destroy_object(Device& device, vulkan::CallRef call);

// The first gives every creating and destroying call a hook, which the others may replace.
void add_object_hooks(Hooks& hooks);
void add_command_hooks(Hooks& hooks);
void add_queue_hooks(Hooks& hooks);

}  // namespace gpuwhy::timer
